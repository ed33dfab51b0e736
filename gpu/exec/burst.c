#include "gpu/exec/burst.h"

#include <math.h>

#include "gpu/base/hash.h"

#define BURST_MS 10.0
/* What the iterations of one leap may take when they run apart. */
#define MAX_LEAP_MS 60.0
#define MAX_BURST_CHUNKS 4096
/* Recording a chunk costs as much as launching it several times. */
#define RECORDED_CHUNKS 32
#define RERECORDED_CHUNKS 16
#define MIN_REPLAYS 8
/* A round of more chunks hides its round trip. A loop that ends sooner would not repay a recording.
 */
#define MAX_ROUND_CHUNKS 64
#define MIN_ROUNDS 4

static bool can_test_on_device(const struct bursts *bursts)
{
    const struct region *test = region_test(bursts->loop);
    if (!test)
        return false;
    double chunks = bursts->chunks * (bursts->repeats ? 1 : (double)test->check_every);
    for (int i = bursts->task_count; i < bursts->loop->end - bursts->loop->begin; i++)
        chunks +=
            bursts->tasks[i]->is_waiting ? INFINITY : (double)bursts->tasks[i]->chunking.chunks;
    return chunks <= MAX_ROUND_CHUNKS;
}

void bursts_init(struct bursts *bursts, struct reservation *memory, struct prepared_task **tasks,
                 const struct region *loop, int passes)
{
    *bursts = (struct bursts){memory, loop, tasks + loop->begin,
                              region_body_end(loop) - loop->begin, true};
    bool can_record = memory->device->backend->functions->record_begin && bursts->task_count > 0;
    for (int i = 0; i < bursts->task_count; i++) {
        can_record &= !bursts->tasks[i]->fetches;
        bursts->varies |= bursts->tasks[i]->varies;
        bursts->are_possible &= !bursts->tasks[i]->is_waiting;
        bursts->chunks += (double)bursts->tasks[i]->chunking.chunks;
    }
    bursts->repeats = bursts->task_count == 1 && task_repeats(bursts->tasks[0]->task);
    bursts->leap = bursts->task_count > 0 ? bursts->tasks[0]->leap : 0;
    bursts->can_test = can_record && !bursts->varies && can_test_on_device(bursts);
    if (!can_record || bursts->repeats || bursts->leap)
        return;

    const struct region *test = region_test(loop);
    int chunks = bursts->varies ? RERECORDED_CHUNKS : RECORDED_CHUNKS;
    int64_t most = (int64_t)fmin((double)divide_up(chunks, bursts->task_count),
                                 region_most_runs(loop) * passes / MIN_REPLAYS);
    int64_t stretch = test ? smaller(test->check_every, loop->iterations) : loop->iterations;
    /* With an even count, one recording serves for all. */
    bursts->recorded_iterations = stretch <= most ? stretch : most > 1 ? most - most % 2 : most;
}

void bursts_free(struct bursts *bursts)
{
    for (int i = 0; i < bursts->recording_count; i++) {
        struct backend *backend = bursts->memory->device->backend;
        backend->functions->recording_destroy(backend, bursts->recordings[i]);
    }
}

static uint64_t turns_after(const struct bursts *bursts, uint64_t turns, int64_t iterations)
{
    return iterations % 2 ? turns ^ turn_of(bursts->loop) : turns;
}

static uint64_t add_addresses(uint64_t hash, const struct reservation *memory,
                              const struct access *accesses, int count)
{
    for (const struct access *access = accesses; access < accesses + count; access++) {
        if (access->value != VALUE_COUNTER && memory->program->values[access->value].usage.carries)
            hash = hash_add(hash, (const void *)&memory->addresses[access->value], sizeof(char *));
    }
    return hash;
}

/* A hash of where the carried values that the loop touches are, after those turns. */
static uint64_t layout_at(const struct bursts *bursts, uint64_t turns)
{
    const struct region *test = region_test(bursts->loop);
    uint64_t hash = HASH_START;
    reservation_turn_to(bursts->memory, turns);
    for (int i = 0; i < bursts->loop->end - bursts->loop->begin; i++) {
        const struct task *task = bursts->tasks[i]->task;
        hash = add_addresses(hash, bursts->memory, task->reads, task->read_count);
        hash = add_addresses(hash, bursts->memory, task->writes, task->write_count);
    }
    return test ? add_addresses(hash, bursts->memory, &(struct access){test->condition}, 1) : hash;
}

/* A recording of rounds has another key than one of iterations. */
static uint64_t key_at(const struct bursts *bursts, uint64_t turns, bool has_tests)
{
    return layout_at(bursts, turns) + has_tests;
}

static struct recording *recording_for(const struct bursts *bursts, uint64_t key)
{
    for (int i = 0; i < bursts->recording_count; i++) {
        if (bursts->keys[i] == key)
            return bursts->recordings[i];
    }
    return NULL;
}

static bool keep(struct bursts *bursts, uint64_t key, struct recording *recording)
{
    bursts->keys[bursts->recording_count] = key;
    bursts->recordings[bursts->recording_count] = recording;
    bursts->recording_count += recording != NULL;
    return recording;
}

static bool enqueue_tasks(const struct bursts *bursts, int begin, int end,
                          struct chunk_context *context, struct error *error)
{
    for (struct prepared_task **prepared = bursts->tasks + begin; prepared < bursts->tasks + end;
         prepared++) {
        for (int64_t chunk = 0; chunk < (*prepared)->chunking.chunks; chunk++) {
            context->chunk = chunk_at(&(*prepared)->chunking, chunk);
            if (!(*prepared)->functions->enqueue(*prepared, context, error))
                return false;
        }
    }
    return true;
}

/* Only such a loop counts `iteration`. */
static bool is_outermost(const struct bursts *bursts)
{
    return !region_loop(bursts->loop->parent);
}

static bool enqueue_iterations(struct bursts *bursts, uint64_t turns, int64_t count,
                               struct stream *stream, struct error *error)
{
    struct chunk_context context = reservation_context(bursts->memory, stream);
    context.iteration = bursts->first_iteration;
    context.repeats = bursts->repeats ? count - 1 : 0;
    count -= context.repeats;
    /* The last iteration runs as tasks, which leave all that a test or a later step may read. */
    for (; bursts->leap && count > bursts->leap; count -= bursts->leap) {
        reservation_turn_to(bursts->memory, turns);
        if (!bursts->tasks[0]->functions->leap(bursts->tasks[0], &context, error))
            return false;
    }
    for (int64_t iteration = 0; iteration < count;
         iteration++, context.iteration += is_outermost(bursts)) {
        reservation_turn_to(bursts->memory, turns_after(bursts, turns, iteration));
        if (!enqueue_tasks(bursts, 0, bursts->task_count, &context, error))
            return false;
    }
    return true;
}

/* After a failure, the iterations are enqueued one by one, which also finds any real fault. */
static void record(struct bursts *bursts, uint64_t turns, struct stream *stream)
{
    struct backend *backend = bursts->memory->device->backend;
    int64_t count = bursts->recorded_iterations;
    uint64_t key = key_at(bursts, turns, false);
    if (count == 0 || (!bursts->varies && recording_for(bursts, key)))
        return;
    bursts->recorded_iterations = 0;
    if (bursts->recording_count == MAX_RECORDINGS ||
        !backend->functions->record_begin(backend, stream))
        return;
    bool ok = enqueue_iterations(bursts, turns, count, stream, &(struct error){0});
    struct recording *like = bursts->varies && bursts->recording_count > 0
                                 ? bursts->recordings[--bursts->recording_count]
                                 : NULL;
    if (keep(bursts, key, backend->functions->record_end(backend, stream, like)) && ok)
        bursts->recorded_iterations = count;
}

struct rounds {
    struct bursts *bursts;
    uint64_t turns;
    struct stream *stream;
};

static const bool *enqueue_round(void *context, int round)
{
    const struct rounds *rounds = context;
    struct bursts *bursts = rounds->bursts;
    const struct region *test = region_test(bursts->loop);
    uint64_t turns = turns_after(bursts, rounds->turns, round * test->check_every);
    struct chunk_context chunk = reservation_context(bursts->memory, rounds->stream);
    struct error ignored = {0};
    bool ok = enqueue_iterations(bursts, turns, test->check_every, rounds->stream, &ignored);
    reservation_turn_to(bursts->memory, turns_after(bursts, turns, test->check_every - 1));
    ok = ok && enqueue_tasks(bursts, bursts->task_count, test->end - bursts->loop->begin, &chunk,
                             &ignored);
    return ok ? (const bool *)bursts->memory->addresses[test->condition] : NULL;
}

/* The test may cost far more than the iterations before it. */
static double round_ms(const struct bursts *bursts, const struct times *times)
{
    double ms = times->iteration_ms * (double)region_test(bursts->loop)->check_every;
    for (int i = bursts->task_count; i < bursts->loop->end - bursts->loop->begin; i++) {
        const struct task_time *time = &times->tasks[bursts->loop->begin + i];
        ms += time->chunked_ms / (double)larger(time->chunks, 1) *
              (double)bursts->tasks[i]->chunking.chunks;
    }
    return ms;
}

/* How many the next burst should take, or 0. With an even count, one recording serves for all. */
static int32_t prepare_rounds(struct bursts *bursts, const struct cursor *cursor,
                              const struct times *times, struct stream *stream)
{
    const struct region *test = region_test(bursts->loop);
    int32_t count =
        (int32_t)fmin((double)cursor_free_rounds(cursor), BURST_MS / round_ms(bursts, times));
    if (count < MIN_ROUNDS || cursor_runs(cursor, test) < MIN_ROUNDS)
        return 0;
    struct backend *backend = bursts->memory->device->backend;
    uint64_t next = turns_after(bursts, cursor->turns, test->check_every);
    uint64_t key = key_at(bursts, cursor->turns, true);
    struct self_testing_loop loop = {enqueue_round, &(struct rounds){bursts, cursor->turns, stream},
                                     key != key_at(bursts, next, true)};
    bursts->can_test = recording_for(bursts, key) ||
                       (bursts->recording_count < MAX_RECORDINGS &&
                        keep(bursts, key, backend->functions->record_loop(backend, stream, &loop)));
    return bursts->can_test ? count - count % 2 : 0;
}

int64_t bursts_prepare(struct bursts *bursts, const struct cursor *cursor,
                       const struct times *times, struct stream *stream)
{
    double iteration_ms = times->iteration_ms;
    int64_t free = cursor_free_iterations(cursor);
    if (!bursts->are_possible || free == 0 || !(iteration_ms <= BURST_MS))
        return 0;
    bursts->first_iteration = cursor_iteration(cursor);
    bursts->rounds = bursts->can_test ? prepare_rounds(bursts, cursor, times, stream) : 0;
    if (bursts->rounds > 0)
        return bursts->rounds * free;
    int64_t count = (int64_t)fmin(BURST_MS / iteration_ms,
                                  (double)divide_up(MAX_BURST_CHUNKS, bursts->task_count));
    if (bursts->leap && bursts->leap * iteration_ms <= MAX_LEAP_MS)
        count = 1 + round_up(count, bursts->leap);
    int64_t unit = bursts->recorded_iterations;
    bool may_test_soon =
        bursts->can_test && cursor_runs(cursor, region_test(bursts->loop)) < MIN_ROUNDS;
    if (unit == 0 || smaller(count, free) < unit || may_test_soon)
        return smaller(count, free);
    for (int i = 0; i < 2 && !bursts->varies; i++)
        record(bursts, turns_after(bursts, cursor->turns, i * unit), stream);
    return smaller(count - count % unit, free);
}

bool bursts_enqueue(struct bursts *bursts, uint64_t turns, int64_t count, struct stream *stream,
                    struct error *error)
{
    struct backend *backend = bursts->memory->device->backend;
    if (bursts->rounds > 0) {
        struct loop_tally *tally = reservation_tally(bursts->memory);
        *tally = (struct loop_tally){bursts->rounds};
        return backend->functions->replay_loop(
            backend, recording_for(bursts, key_at(bursts, turns, true)), stream, tally, error);
    }
    int64_t unit = bursts->recorded_iterations;
    for (; unit > 0 && count >= unit; turns = turns_after(bursts, turns, unit), count -= unit) {
        if (bursts->varies)
            record(bursts, turns, stream);
        struct recording *recording = recording_for(bursts, key_at(bursts, turns, false));
        if (!recording || bursts->recorded_iterations == 0)
            break;
        if (!backend->functions->replay(backend, recording, stream, error))
            return false;
        bursts->first_iteration += is_outermost(bursts) * unit;
    }
    return enqueue_iterations(bursts, turns, count, stream, error);
}

int64_t bursts_land_rounds(const struct bursts *bursts, struct cursor *cursor)
{
    const struct loop_tally *tally = reservation_tally(bursts->memory);
    int64_t count = (bursts->rounds - tally->rounds_left) * region_test(bursts->loop)->check_every;
    cursor_skip_iterations(cursor, count, tally->has_converged);
    return count;
}
