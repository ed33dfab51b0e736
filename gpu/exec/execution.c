#include "gpu/exec/execution.h"

#include <math.h>

#include "gpu/base/clock.h"
#include "gpu/exec/aside.h"
#include "gpu/exec/burst.h"
#include "gpu/exec/delegation.h"
#include "gpu/runner/launch_task.h"
#include "gpu/runner/trial.h"

/* In the units of formula_cost: some tens of microseconds on a GPU. */
#define BRIEF_COST 1e7
/* For one job. Each takes a few hundred megabytes of the host's memory. */
#define COMPILE_THREADS 4

struct execution {
    struct arena arena; /* holds the execution itself */
    const struct program *program;
    struct reservation memory;
    struct prepared_task **tasks;
    struct bursts *bursts;              /* for each region */
    int compiled;                       /* the tasks before this one need no compile */
    struct delegation **delegations;    /* for each region; NULL unless it goes to a runner */
    struct delegation *last_delegation; /* that had a move */
    struct array *const *copies;        /* for snapshots */
    int launch_count;
    struct trial *last_launch;
    int alarm_count;
    int flights_unchecked; /* since the alarms were downloaded */

    struct cursor cursor;
    int64_t chunk; /* the next of the cursor's task */
    bool has_begun;
    bool awaits_condition;
    /* For a burst's tests; or for a snapshot's alarms, which later ones would overwrite. */
    bool awaits_landing;
    bool is_enqueued;
    bool has_results;

    double most_chunks;   /* in a pass */
    double chunks_landed; /* in the pass of the last flight to land */
    int landed_pass;
    struct times times;
};

static bool prepare_tasks(struct execution *execution, struct error *error)
{
    struct device *device = execution->memory.device;
    for (int i = 0; i < execution->program->task_count; i++) {
        const struct task *task = execution->program->tasks[i];
        struct prepared_task *prepared = execution->tasks[i] =
            task->kind != TASK_LAUNCH
                ? device->backend->functions->prepare(device->backend, task, error)
            : device->prepare_launch
                ? device->prepare_launch(device, task, error)
                : launch_task_prepare(device->backend, device->runners, task, error);
        if (prepared && prepared->runs_aside)
            prepared = execution->tasks[i] = aside_prepare(prepared, error);
        if (!prepared)
            return false;
        execution->launch_count += task->kind == TASK_LAUNCH;
        execution->last_launch = task->kind == TASK_LAUNCH ? task->trial : execution->last_launch;
        execution->most_chunks +=
            (double)prepared->chunking.chunks * region_most_runs(task->region);
    }
    return true;
}

static bool keeps_nothing(const struct program *program)
{
    bool does = true;
    for (int i = 0; i < program->output_count; i++)
        does &= !program_holds_output(program, i) ||
                (program->outputs[i].echo && !program->outputs[i].is_kept);
    return does;
}

static void skip_compiled(struct execution *execution)
{
    while (execution_needs_compile(execution) &&
           !execution->tasks[execution->compiled]->needs_compile)
        execution->compiled++;
}

struct execution *execution_create(struct device *device, const struct program *program, int passes,
                                   struct error *error)
{
    struct arena arena = {0};
    size_t regions = (size_t)program->region_count;
    size_t tasks = (size_t)program->task_count;
    struct execution draft = {
        .program = program,
        .bursts = arena_allocate(&arena, regions * sizeof(struct bursts), error),
        .delegations =
            (struct delegation **)arena_allocate(&arena, regions * sizeof(void *), error),
        .cursor = {program, passes, arena_allocate(&arena, regions * sizeof(struct visits), error)},
        .tasks = (struct prepared_task **)arena_allocate(&arena, tasks * sizeof(void *), error),
        .times.passes_ms = arena_allocate(&arena, (size_t)passes * sizeof(double), error),
        .times.tasks = arena_allocate(&arena, tasks * sizeof(struct task_time), error),
    };
    struct execution *execution = arena_copy(&arena, &draft, sizeof draft, error);
    if (!execution || !reservation_init(&execution->memory, device, program, &arena, error)) {
        arena_free(&arena);
        return NULL;
    }
    execution->arena = arena;
    prepare_tasks(execution, error);
    for (size_t i = 0; i < regions && !error_is_set(error); i++) {
        if (!region_is_plain_loop(program->regions[i]))
            continue;
        bursts_init(&execution->bursts[i], &execution->memory, execution->tasks,
                    program->regions[i], passes);
        execution->delegations[i] =
            delegation_create(program->regions[i], &execution->memory, &execution->cursor,
                              &execution->times, execution->tasks, &execution->arena, error);
    }
    if (error_is_set(error)) {
        execution_destroy(execution);
        return NULL;
    }
    for (int i = 0; i < program->output_count; i++)
        execution->alarm_count += program->outputs[i].alarm != NULL;
    if (execution->last_launch)
        execution->last_launch->needs_only_echoes = tasks == 1 && keeps_nothing(program);
    skip_compiled(execution);
    cursor_start(&execution->cursor);
    return execution;
}

void execution_destroy(struct execution *execution)
{
    if (!execution)
        return;
    for (int i = 0; i < execution->program->region_count; i++) {
        delegation_destroy(execution->delegations[i]);
        bursts_free(&execution->bursts[i]);
    }
    for (int i = 0; i < execution->program->task_count && execution->tasks[i]; i++)
        execution->tasks[i]->functions->destroy(execution->tasks[i]);
    reservation_release(&execution->memory);
    struct arena arena = execution->arena;
    arena_free(&arena);
}

bool execution_needs_compile(const struct execution *execution)
{
    return execution->compiled < execution->program->task_count;
}

void execution_compile_together(struct execution *execution, struct permission permission)
{
#pragma omp parallel for schedule(dynamic) num_threads(COMPILE_THREADS)
    for (int i = execution->compiled; i < execution->program->task_count; i++) {
        struct prepared_task *prepared = execution->tasks[i];
        struct error error = {0};
        if (prepared->needs_compile && !prepared->shares_compile &&
            permission_holds(permission, &error))
            prepared->needs_compile = !prepared->functions->compile(prepared, &error);
    }
    skip_compiled(execution);
}

bool execution_compile_next(struct execution *execution, struct error *error)
{
    struct prepared_task *prepared = execution->tasks[execution->compiled];
    struct error first = {0};
    bool ok = prepared->functions->compile(prepared, &first);
    if (first.code == ERROR_OUT_OF_MEMORY) {
        /* Modules and libraries take their memory from the driver, which cannot see our cache. */
        allocator_trim(execution->memory.device->memory, 0);
        ok = prepared->functions->compile(prepared, error);
    }
    prepared->needs_compile = !ok;
    skip_compiled(execution);
    return ok || error_adopt(error, &first);
}

int64_t execution_scratch_bytes(const struct execution *execution)
{
    int64_t scratch_bytes = 0;
    for (int i = 0; i < execution->program->task_count; i++)
        scratch_bytes = larger(scratch_bytes, execution->tasks[i]->scratch_bytes);
    return scratch_bytes;
}

/* Only if that leaves room for the snapshots, which take theirs later. */
static bool reserve_to_leap(struct reservation *memory, int64_t scratch_bytes,
                            struct account *account)
{
    struct error ignored = {0};
    int64_t later = 2 * program_snapshot_bytes(memory->program);
    if (reservation_acquire(memory, scratch_bytes, account, &ignored) &&
        (later == 0 || allocator_has_room(memory->device->memory, later, account, &ignored)))
        return true;
    reservation_release(memory);
    return false;
}

/* A loop that lacks the memory to leap runs as tasks. */
bool execution_reserve(struct execution *execution, struct account *account, struct error *error)
{
    const struct program *program = execution->program;
    int64_t needed = execution_scratch_bytes(execution);
    int64_t wanted = needed;
    for (int i = 0; i < program->task_count; i++)
        wanted = larger(wanted, execution->tasks[i]->leap_scratch_bytes);
    if (wanted > needed && reserve_to_leap(&execution->memory, wanted, account))
        return true;
    if (!reservation_acquire(&execution->memory, needed, account, error))
        return false;
    for (int i = 0; i < program->region_count; i++) {
        struct bursts *bursts = &execution->bursts[i];
        if (bursts->leap && bursts->tasks[0]->leap_scratch_bytes > needed)
            bursts->leap = 0;
    }
    return true;
}

static struct prepared_task *next_task(const struct execution *execution)
{
    return execution->cursor.state == CURSOR_AT_TASK ? execution->tasks[execution->cursor.task]
                                                     : NULL;
}

/* NULL unless one has the next move. Its last comes after the cursor has left its loop. */
static struct delegation *next_delegation(const struct execution *execution)
{
    if (delegation_is_next(execution->last_delegation))
        return execution->last_delegation;
    struct delegation *own = execution->delegations[execution->cursor.region->index];
    return delegation_is_next(own) ? own : NULL;
}

static struct chunk_context next_chunk(const struct execution *execution, struct stream *stream)
{
    struct chunk_context context = reservation_context(&execution->memory, stream);
    context.chunk = chunk_at(&next_task(execution)->chunking, execution->chunk);
    context.iteration = cursor_iteration(&execution->cursor);
    return context;
}

bool execution_is_waiting(const struct execution *execution)
{
    if (next_delegation(execution))
        return delegation_is_waiting(next_delegation(execution));
    return execution->awaits_condition || execution->awaits_landing ||
           (next_task(execution) && next_task(execution)->is_waiting);
}

bool execution_poll(struct execution *execution, double *busy_ms, struct error *error)
{
    struct cursor *cursor = &execution->cursor;
    /* A burst of rounds may have ended at the start of its loop, with carries yet to trade. */
    if (next_delegation(execution) && !execution->awaits_landing) {
        execution->last_delegation = next_delegation(execution);
        double chunks = execution->bursts[cursor->region->index].chunks;
        int64_t iterations = 0;
        bool is_over = delegation_poll(execution->last_delegation, busy_ms, &iterations, error);
        execution->chunks_landed += (double)iterations * chunks;
        return is_over;
    }
    if (execution->awaits_condition || execution->awaits_landing) {
        if (execution->awaits_condition && !error_is_set(error))
            cursor_pass_verdict(cursor, reservation_condition(&execution->memory));
        execution->awaits_condition = execution->awaits_landing = false;
        reservation_turn_to(&execution->memory, cursor->turns);
        return true;
    }
    struct prepared_task *prepared = next_task(execution);
    struct chunk_context context = next_chunk(execution, NULL);
    struct outside_work away = {0};
    prepared->is_waiting = !prepared->functions->poll(prepared, &context, &away, error);
    if (away.kernel_ms > 0)
        times_add_task(&execution->times, cursor->pass, cursor->task,
                       clock_now_ms() - away.kernel_ms, away.kernel_ms);
    *busy_ms = away.busy_ms;
    execution->memory.device->downloaded_bytes += away.downloaded_bytes;
    return !prepared->is_waiting;
}

bool execution_waits_aside(const struct execution *execution)
{
    return next_task(execution) && next_task(execution)->runs_aside;
}

bool execution_can_be_batched(const struct execution *execution)
{
    return execution->launch_count == 1 && execution->last_launch->can_be_batched &&
           execution->cursor.passes == 1 && execution->program->loop_count == 0;
}

bool execution_is_batched(const struct execution *execution)
{
    return execution_can_be_batched(execution) && next_task(execution) &&
           launch_task_is_staged(next_task(execution));
}

bool execution_is_at_snapshot(const struct execution *execution)
{
    return execution->cursor.state == CURSOR_AT_SNAPSHOT && !next_delegation(execution);
}

void execution_aim_snapshots(struct execution *execution, struct array *const *copies)
{
    execution->copies = copies;
}

void execution_resume_at(struct execution *execution, int64_t iteration)
{
    execution->cursor.visits[execution->program->loops[0]->index].iterations = iteration;
}

static bool is_brief(const struct task *task)
{
    bool is_opaque = task->options.grid || task->kind == TASK_SORT || task->kind == TASK_LIBRARY;
    return !is_opaque && task_terms(task) * (formula_cost(&task->body) + 1) <= BRIEF_COST;
}

static bool enqueue_chunk(struct execution *execution, struct stream *stream, struct flight *flight,
                          struct error *error)
{
    struct cursor *cursor = &execution->cursor;
    struct prepared_task *prepared = next_task(execution);
    struct chunk_context context = next_chunk(execution, stream);
    flight->task = cursor->task;
    flight->is_brief = is_brief(prepared->task);
    if (++execution->chunk == prepared->chunking.chunks) {
        flight->iterations = cursor->region->kind == REGION_LOOP &&
                             cursor->task + 1 == region_body_end(cursor->region);
        execution->chunk = 0;
        cursor_pass_task(cursor);
    }
    return prepared->functions->enqueue(prepared, &context, error);
}

static bool enqueue_cargo(struct execution *execution, struct stream *stream, struct flight *flight,
                          struct error *error)
{
    struct cursor *cursor = &execution->cursor;
    uint64_t turns = cursor->turns;
    if (next_delegation(execution))
        return delegation_enqueue(next_delegation(execution), stream, error);
    if (flight->cargo == CARGO_SNAPSHOT) {
        cursor_pass_snapshot(cursor);
        return !execution->copies ||
               reservation_copy_outputs(&execution->memory, execution->copies, stream, error);
    }
    if (flight->cargo != CARGO_BURST)
        return flight->cargo == CARGO_NONE || enqueue_chunk(execution, stream, flight, error);
    if (!flight->has_tests)
        cursor_pass_iterations(cursor, flight->iterations);
    return bursts_enqueue(&execution->bursts[flight->region->index], turns, flight->iterations,
                          stream, error);
}

/* Each alarm is a copy of its own, so in a loop they are fetched no more than one to a flight. */
static bool are_alarms_due(struct execution *execution, const struct flight *flight)
{
    if (execution->alarm_count == 0 || flight->is_last || !region_loop(flight->region))
        return false;
    bool is_full = flight->cargo == CARGO_BURST || flight->cargo == CARGO_SNAPSHOT;
    bool is_due = is_full || (++execution->flights_unchecked >= execution->alarm_count &&
                              (flight->iterations > 0 || execution->awaits_condition));
    execution->flights_unchecked =
        is_due ? 0 : (int)smaller(execution->flights_unchecked, execution->alarm_count);
    return is_due;
}

static bool enqueue_download(struct execution *execution, struct stream *stream,
                             struct flight *flight, struct error *error)
{
    const struct reservation *memory = &execution->memory;
    execution->awaits_condition = execution->cursor.state == CURSOR_AT_VERDICT;
    execution->is_enqueued = flight->is_last = execution->cursor.state == CURSOR_AT_END;
    flight->has_alarms = are_alarms_due(execution, flight);
    execution->awaits_landing =
        flight->has_tests || (flight->has_alarms && flight->cargo == CARGO_SNAPSHOT);
    flight->has_download = execution->awaits_condition || flight->has_alarms ||
                           (flight->is_last && memory->staged_results);
    if (!flight->has_download)
        return true;
    return (!execution->awaits_condition ||
            reservation_download_condition(memory, execution->cursor.region, stream, error)) &&
           (!(flight->is_last || flight->has_alarms) ||
            reservation_download_outputs(memory, flight->has_alarms ? flight->region : NULL, stream,
                                         error)) &&
           flight_mark(flight, MARK_DOWNLOAD_DONE, stream, error);
}

static bool enqueue_flight(struct execution *execution, struct stream *stream,
                           struct flight *flight, struct error *error)
{
    struct reservation *memory = &execution->memory;
    bool is_first = !execution->has_begun;
    execution->has_begun = true;
    if (is_first && !reservation_scrub(memory, stream, error))
        return false;

    flight->pass = (int)smaller(execution->cursor.pass, execution->cursor.passes - 1);
    const struct region *region = flight->region = execution->cursor.region;
    bool is_delegated = next_delegation(execution);
    flight->iterations =
        !is_delegated && execution->chunk == 0 && region == execution->times.timed_loop
            ? bursts_prepare(&execution->bursts[region->index], &execution->cursor,
                             &execution->times, stream)
            : 0;
    flight->cargo = flight->iterations > 0                  ? CARGO_BURST
                    : next_task(execution) && !is_delegated ? CARGO_CHUNK
                    : execution_is_at_snapshot(execution)   ? CARGO_SNAPSHOT
                                                            : CARGO_NONE;
    flight->has_tests = flight->cargo == CARGO_BURST && execution->bursts[region->index].rounds > 0;
    flight->is_brief = flight->cargo == CARGO_NONE;
    flight->enqueued_ms = clock_now_ms();
    flight->has_upload = is_first && memory->staged_literals;
    if (flight->has_upload && !(flight_mark(flight, MARK_UPLOAD, stream, error) &&
                                reservation_upload(memory, stream, error)))
        return false;
    if (!flight_mark(flight, MARK_WORK, stream, error) ||
        !enqueue_cargo(execution, stream, flight, error) ||
        !flight_mark(flight, MARK_WORK_DONE, stream, error))
        return false;
    reservation_turn_to(memory, execution->cursor.turns);
    return enqueue_download(execution, stream, flight, error);
}

bool execution_enqueue(struct execution *execution, struct stream *stream, struct flight *flight,
                       struct error *error)
{
    if (enqueue_flight(execution, stream, flight, error))
        return true;
    /* What did get queued must not outlive the memory. */
    flight->backend->functions->stream_wait(flight->backend, stream, error);
    return false;
}

bool execution_is_enqueued(const struct execution *execution)
{
    return execution->is_enqueued;
}

bool execution_land(struct execution *execution, struct flight *flight, double *busy_ms,
                    struct error *error)
{
    if (!flight_await(flight, error))
        return false;
    if (flight->has_tests)
        flight->iterations =
            bursts_land_rounds(&execution->bursts[flight->region->index], &execution->cursor);
    execution->has_results = flight->is_last;
    /* A launch's own chunks only stage its arrays. */
    bool is_only_copies =
        flight->cargo == CARGO_CHUNK && execution->tasks[flight->task]->functions->poll;
    *busy_ms = times_add_flight(&execution->times, flight, is_only_copies,
                                &execution->memory.device->idle_since_ms);
    if (flight->pass != execution->landed_pass)
        execution->chunks_landed = 0;
    execution->landed_pass = flight->pass;
    execution->chunks_landed +=
        flight->cargo == CARGO_BURST
            ? (double)flight->iterations * execution->bursts[flight->region->index].chunks
            : flight->cargo == CARGO_CHUNK;
    return !(flight->is_last || flight->has_alarms) ||
           reservation_check_alarms(&execution->memory, flight->has_alarms ? flight->region : NULL,
                                    error);
}

bool execution_has_results(const struct execution *execution)
{
    return execution->has_results;
}

bool execution_is_decided(const struct execution *execution)
{
    const struct prepared_task *last = execution_last_task(execution);
    return last && last->task->kind == TASK_LAUNCH && execution->is_enqueued &&
           !execution->memory.staged_results;
}

double execution_progress(const struct execution *execution)
{
    return (execution->landed_pass + execution->chunks_landed / fmax(execution->most_chunks, 1)) /
           execution->cursor.passes;
}

char **execution_addresses(struct execution *execution)
{
    return execution->memory.addresses;
}

struct device *execution_device(const struct execution *execution)
{
    return execution->memory.device;
}

const struct times *execution_times(const struct execution *execution)
{
    return &execution->times;
}

const struct cursor *execution_cursor(const struct execution *execution)
{
    return &execution->cursor;
}

const struct prepared_task *execution_last_task(const struct execution *execution)
{
    int count = execution->program->task_count;
    return count ? execution->tasks[count - 1] : NULL;
}

struct block *execution_result(const struct execution *execution, int output)
{
    return execution->memory.blocks[execution->program->outputs[output].value];
}

const void *execution_download(const struct execution *execution, int output)
{
    const void *echo = execution->program->outputs[output].echo;
    return echo ? echo : reservation_output(&execution->memory, output);
}
