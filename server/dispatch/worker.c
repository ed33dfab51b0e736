#include "server/dispatch/worker.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "gpu/base/clock.h"
#include "gpu/base/spin.h"
#include "server/dispatch/after.h"
#include "server/jobs/outcome.h"
#include "server/jobs/snapshot.h"
#include "server/storage/room.h"

/* Room for this many brief chunks, or for two full ones: enough to hide the launches. */
#define MAX_FLIGHTS 32
#define FULL_CHUNK_LOAD (MAX_FLIGHTS / 2)

/* Waking takes longer than a small job, so spin briefly. Then nap for a share of the wait. */
#define IDLE_SPIN_MS 0.1
#define BUSY_SPIN_MS 0.5
#define NAP_SHARE 0.05
#define LONGEST_NAP_MS 0.5
#define IDLE_NAP_MS 3.6e6

/* Publishing a job takes about as long as launching it, which matters only for a job this short. */
#define SMALL_JOB_MS 0.1

/* So that one long verification, or one large array, holds up no other. */
#define VERIFIERS 4
#define LOADERS 4

/* Each keeps a thread and the device busy for nothing. With so many, a cancel has to wait. */
#define MAX_ABANDONED 4

struct slot {
    struct flight flight;
    struct job *job;
    int load;
};

struct worker {
    struct device *device;
    struct queue *queue;
    struct storage *storage;
    struct activities *activities;
    struct metrics *metrics;
    struct pool *publisher;
    struct pool *verifier;
    struct pool *loader;
    struct stream *stream;
    bool has_thread;
    pthread_t thread;

    struct slot ring[MAX_FLIGHTS];
    int oldest;
    int count;
    int load;
    TAILQ_HEAD(, job) parked; /* in the order that they began to wait */
    struct job
        *abandoned[MAX_ABANDONED]; /* that have ended, yet a library still has their memory */
    int abandoned_count;
    const struct workspace *served; /* that had the last turn; NULL if none could take it */
};

static void begin_range(struct backend *backend, struct job *job)
{
    if (!backend->functions->range_begin)
        return;
    const char *label = job->report.label;
    struct buffer name = {0};
    buffer_printf(&name, "%s %s%s%s", job->report.op, job->report.id, label ? " " : "",
                  label ? label : "");
    job->work.range = backend->functions->range_begin(backend, name.failed ? "" : name.data);
    buffer_free(&name);
}

static void end_range(struct backend *backend, const struct job *job)
{
    if (backend->functions->range_end && job->work.has_started)
        backend->functions->range_end(backend, job->work.range);
}

/* All this comes before the waiters wake, so that they find the job counted and its memory gone. */
static void finish(struct worker *worker, struct job *job)
{
    end_range(worker->device->backend, job);
    if (job_is_worth_recording(job))
        activities_add(worker->activities, activity_of_job(job));
    metrics_count_job(worker->metrics, job);
    job_drop_work(job);
    queue_finish(worker->queue, job);
}

static bool may_verify_on(void *job, struct error *error)
{
    return job_may_go_on(job, error);
}

/* Runs in the verifier's thread. The result is published by now, whatever happens here. */
static void verify_and_finish(void *context, void *subject)
{
    struct worker *worker = context;
    struct job *job = subject;
    struct job_outcome *outcome = &job->outcome;
    outcome->has_verdict = true;
    outcome->verdict.options = job->work.plan->verify;
    const struct program *program = &job->work.program;
    struct array *result = job->work.results[program->result];
    if (program->residual)
        verify_residual(*(const double *)execution_download(job->work.execution, program->residual),
                        result->dtype, &outcome->verdict);
    else
        verify(worker->device, program, result, (struct permission){may_verify_on, job},
               &outcome->verdict, &outcome->verify_error);
    finish(worker, job);
}

/* An input's producer may fail after the job has started behind it on the stream. */
static bool inputs_are_sound(const struct work *work, struct error *error)
{
    for (int i = 0; i < work->input_count; i++) {
        if (work->inputs[i]->state != ARRAY_FAILED)
            continue;
        const struct value *value = work->program.values;
        while (value->array != work->inputs[i])
            value++;
        return fail(error, ERROR_DEPENDENCY_FAILED,
                    "the job that was to produce \"%s\" did not succeed", value->name);
    }
    return true;
}

/* Sets the job's error if it should not go on. */
static bool is_alive(struct job *job)
{
    struct error *error = &job->outcome.error;
    return !error_is_set(error) && job_may_go_on(job, error) &&
           inputs_are_sound(&job->work, error) && after_holds(&job->work, error);
}

/* Runs in the worker's thread or the publisher's, one job at a time and in order. */
static void publish(void *context, void *subject)
{
    struct worker *worker = context;
    struct job *job = subject;
    struct work *work = &job->work;
    bool succeeded = !error_is_set(&job->outcome.error);
    bool verifies = succeeded && work->plan->verifies && !plan_lone_launch(work->plan);
    if (succeeded) {
        job->progress = 1;
        queue_note_outputs(worker->queue, job);
    }
    job->is_ending = !verifies;
    job_settle(job, succeeded ? ARRAY_READY : ARRAY_FAILED);
    if (verifies)
        pool_add(worker->verifier, &job->pool_item, work->workspace, job);
    else
        finish(worker, job);
}

static bool has_more_to_enqueue(const struct worker *worker)
{
    int64_t counts[JOB_STATUS_COUNT];
    queue_count(worker->queue, counts);
    return counts[JOB_QUEUED] > 0;
}

/* The next launch must know of a failure, and may want a large job's memory. */
static bool should_hand_over(const struct worker *worker, const struct job *job)
{
    return !error_is_set(&job->outcome.error) && !job->work.is_trailing &&
           job->outcome.kernel_ms < SMALL_JOB_MS &&
           (!pool_is_idle(worker->publisher) || has_more_to_enqueue(worker));
}

static void settle(struct worker *worker, struct job *job)
{
    assert(job->work.has_left && !job->work.is_parked);
    outcome_collect(job);
    if (should_hand_over(worker, job)) {
        pool_add(worker->publisher, &job->pool_item, worker, job);
        return;
    }
    pool_await_idle(worker->publisher);
    publish(worker, job);
}

static void settle_if_done(struct worker *worker, struct job *job)
{
    if (!job->work.has_left || job->work.flights > 0 || job->work.is_parked)
        return;
    is_alive(job);
    settle(worker, job);
}

static void settle_ahead_of_landing(struct worker *worker, struct job *job)
{
    job_hold_work(job_retain(job));
    job->work.is_trailing = true;
    job_set_arriving(job, true);
    settle(worker, job);
}

/* Only the death of the context can fail it, and that ends the daemon. */
static void land_trailing(struct job *job, struct flight *flight)
{
    execution_land(job->work.execution, flight, &(double){0}, &(struct error){0});
    job_set_arriving(job, false);
    job_drop_work(job);
    job_release(job);
}

static void charge(struct job *job, double busy_ms)
{
    job->work.workspace->busy_ns += (int64_t)(busy_ms * 1e6);
}

static void land_oldest(struct worker *worker)
{
    assert(worker->count > 0);
    struct slot *slot = &worker->ring[worker->oldest];
    struct job *job = slot->job;
    worker->oldest = (worker->oldest + 1) % MAX_FLIGHTS;
    worker->count--;
    worker->load -= slot->load;
    if (job->work.is_trailing) {
        land_trailing(job, &slot->flight);
        return;
    }

    double busy_ms = 0;
    execution_land(job->work.execution, &slot->flight, &busy_ms, &job->outcome.error);
    charge(job, busy_ms);
    if (slot->flight.cargo == CARGO_SNAPSHOT) {
        pool_await_idle(worker->publisher); /* the jobs before it come first */
        if (is_alive(job)) {
            queue_note_outputs(worker->queue, job);
            snapshot_publish(job);
        }
        snapshot_release(&job->work);
    }
    job->progress = execution_progress(job->work.execution);
    job->work.flights--;
    settle_if_done(worker, job);
}

static bool oldest_has_arrived(const struct worker *worker)
{
    return worker->count > 0 && flight_has_arrived(&worker->ring[worker->oldest].flight);
}

static bool has_kernel_to_kill(const struct worker *worker)
{
    const struct job *job = TAILQ_FIRST(&worker->parked);
    while (job && !(job->work.has_started && job->work.has_left))
        job = TAILQ_NEXT(job, work.parked_link);
    return job;
}

static bool abandon(struct worker *worker, struct job *job)
{
    if (!execution_waits_aside(job->work.execution) || worker->abandoned_count == MAX_ABANDONED)
        return false;
    job_hold_work(job_retain(job));
    worker->abandoned[worker->abandoned_count++] = job;
    return true;
}

static void poll_abandoned(struct worker *worker)
{
    for (int i = worker->abandoned_count - 1; i >= 0; i--) {
        struct job *job = worker->abandoned[i];
        double busy_ms = 0;
        if (!execution_poll(job->work.execution, &busy_ms, &(struct error){ERROR_CANCELLED}))
            continue;
        charge(job, busy_ms);
        worker->abandoned[i] = worker->abandoned[--worker->abandoned_count];
        job_drop_work(job);
        job_release(job);
    }
}

/* A parked job that should stop stays parked until its kernel has. */
static bool wait_is_over(struct worker *worker, struct job *job)
{
    /* More may yet join its batch. */
    if (job->work.is_batched && job->work.workspace == worker->served)
        return false;
    bool is_dead = !is_alive(job);
    if (!job->work.has_started)
        return is_dead || !has_kernel_to_kill(worker);
    double busy_ms = 0;
    if (job->work.flights > 0)
        return false;
    if (!execution_poll(job->work.execution, &busy_ms, &job->outcome.error))
        return is_dead && abandon(worker, job);
    charge(job, busy_ms);
    return true;
}

static void poll_parked(struct worker *worker)
{
    poll_abandoned(worker);
    struct job *next = NULL;
    for (struct job *job = TAILQ_FIRST(&worker->parked); job; job = next) {
        next = TAILQ_NEXT(job, work.parked_link);
        if (!wait_is_over(worker, job))
            continue;
        TAILQ_REMOVE(&worker->parked, job, work.parked_link);
        job->work.is_parked = job->work.is_batched = false;
        queue_set_runnable(worker->queue, job, true);
        settle_if_done(worker, job);
    }
}

/* Its line waits with it, but for jobs that can join its batch. The other lines go on. */
static void park(struct worker *worker, struct job *job)
{
    assert(!job->work.is_parked);
    queue_set_runnable(worker->queue, job, false);
    TAILQ_INSERT_TAIL(&worker->parked, job, work.parked_link);
    job->work.is_parked = true;
    job->work.is_batched = execution_is_batched(job->work.execution);
}

/* What a runner would take that the job has yet to start. */
static int64_t runner_bytes(const struct worker *worker, const struct work *work)
{
    return work->plan->device
               ? runners_bytes_to_start(worker->device->runners, &work->workspace->account)
               : 0;
}

static bool reserve(void *context, struct error *error)
{
    struct work *work = context;
    return execution_reserve(work->execution, &work->workspace->account, error);
}

static void find_room_to_start(struct worker *worker, struct job *job, struct error *error)
{
    struct work *work = &job->work;
    struct need need = {work->workspace,
                        {job_is_wanted, job},
                        work->inputs,
                        work->input_count,
                        reserve,
                        work,
                        program_own_bytes(&work->program)};
    work->has_memory = room_find(worker->storage, &need, error);
    /* Even without that room, it may get another workspace's runner. */
    int64_t bytes = work->has_memory ? runner_bytes(worker, work) : 0;
    if (bytes > 0)
        room_clear(worker->storage, work->workspace, bytes, need.permission, &(struct error){0});
}

/* Runs in a loader's thread, which holds the job and its work. */
static void find_room(void *context, void *subject)
{
    struct worker *worker = context;
    struct job *job = subject;
    struct work *work = &job->work;
    struct need snapshot = {work->workspace,
                            {job_is_wanted, job},
                            .take = snapshot_reserve,
                            .context = work,
                            .bytes = program_snapshot_bytes(&work->program)};
    struct error error = {0};
    if (work->has_memory)
        room_find(worker->storage, &snapshot, &error);
    else
        find_room_to_start(worker, job, &error);
    queue_hand_back(worker->queue, job, &error);
}

static void await_room(struct worker *worker, struct job *job)
{
    queue_set_runnable(worker->queue, job, false);
    job_hold_work(job_retain(job));
    pool_add(worker->loader, &job->pool_item, job->work.workspace, job);
}

static bool reserve_at_once(struct worker *worker, struct work *work)
{
    if (runner_bytes(worker, work) > 0)
        return false;
    work->has_memory =
        arrays_pin(work->inputs, work->input_count) && reserve(work, &(struct error){0});
    if (!work->has_memory)
        arrays_unpin(work->inputs, work->input_count);
    return work->has_memory;
}

/* False if the job has to wait. Those that are about to end may free what it needs. */
static bool take_memory(struct worker *worker, struct job *job)
{
    if (job->work.has_memory || reserve_at_once(worker, &job->work))
        return true;
    job->work.may_start_early = false;
    if (job->work.is_early)
        return false;
    while (worker->count > 0)
        land_oldest(worker);
    pool_await_idle(worker->publisher);
    if (!is_alive(job))
        return false;
    if (reserve_at_once(worker, &job->work))
        return true;
    if (has_kernel_to_kill(worker))
        park(worker, job);
    else
        await_room(worker, job);
    return false;
}

/* False if the job has to wait. */
static bool prepare_snapshot(struct worker *worker, struct job *job)
{
    struct work *work = &job->work;
    if (work->snapshot_iterations == cursor_iteration(execution_cursor(work->execution)))
        return true;
    while (work->snapshot_iterations)
        land_oldest(worker);
    if (is_alive(job) && snapshot_reserve(work, &(struct error){0}))
        return true;
    while (work->flights > 0)
        land_oldest(worker);
    if (is_alive(job))
        await_room(worker, job);
    return false;
}

static void start_job(struct worker *worker, struct job *job)
{
    assert(job->work.has_memory && !job->work.has_started);
    arrays_pin(job->work.results, job->work.program.output_count);
    queue_start(worker->queue, job);
    job->work.has_started = true;
    begin_range(worker->device->backend, job);
}

static bool launch(struct worker *worker, struct job *job)
{
    assert(worker->count < MAX_FLIGHTS);
    struct work *work = &job->work;
    struct slot *slot = &worker->ring[(worker->oldest + worker->count) % MAX_FLIGHTS];
    if (!execution_enqueue(work->execution, worker->stream, &slot->flight, &job->outcome.error))
        return false;
    slot->job = job;
    slot->load = slot->flight.is_brief ? 1 : FULL_CHUNK_LOAD;
    worker->count++;
    worker->load += slot->load;
    work->flights++;
    /* Until now, a loop's results could have ended up in either of two blocks. */
    for (int i = 0; slot->flight.is_last && i < work->program.output_count; i++) {
        if (program_holds_output(&work->program, i))
            work->results[i]->block = block_retain(execution_result(work->execution, i));
    }
    return true;
}

/* False if the job has nothing more to enqueue. */
static bool advance(struct worker *worker, struct job *job)
{
    struct work *work = &job->work;
    if (!is_alive(job))
        return false;
    if (!work->has_started) {
        if (!take_memory(worker, job))
            return !error_is_set(&job->outcome.error);
        start_job(worker, job);
    }
    if (execution_is_at_snapshot(work->execution) && !prepare_snapshot(worker, job))
        return !error_is_set(&job->outcome.error);
    if (!execution_is_waiting(work->execution))
        return launch(worker, job) && !execution_is_enqueued(work->execution);
    park(worker, job);
    return true;
}

static void take_turn(struct worker *worker, struct job *job)
{
    if (advance(worker, job))
        return;
    queue_leave(worker->queue, job);
    job->work.has_left = true;
    /* Not ahead of another job, nor when the publisher could save the worker some time. */
    if (!error_is_set(&job->outcome.error) && execution_is_decided(job->work.execution) &&
        worker->count == 1 && !has_more_to_enqueue(worker)) {
        settle_ahead_of_landing(worker, job);
        return;
    }
    /* Now, since the jobs behind it may finish while its kernel is still being killed. */
    if (error_is_set(&job->outcome.error)) {
        job->is_ending = true;
        job_settle(job, ARRAY_FAILED);
    }
    settle_if_done(worker, job);
}

static bool is_busy(const struct worker *worker)
{
    return worker->count > 0 || worker->abandoned_count > 0 || !TAILQ_EMPTY(&worker->parked);
}

/* Returns when there is news or something to land, or when an abandoned call has ended. */
static void rest(struct worker *worker, uint64_t news)
{
    double since_ms = clock_now_ms();
    int abandoned_count = worker->abandoned_count;
    poll_parked(worker);
    while (queue_news(worker->queue) == news && !oldest_has_arrived(worker) &&
           worker->abandoned_count == abandoned_count) {
        double now_ms = clock_now_ms();
        double nap_ms = fmin((now_ms - since_ms) * NAP_SHARE, LONGEST_NAP_MS);
        if (now_ms - since_ms >= (is_busy(worker) ? BUSY_SPIN_MS : IDLE_SPIN_MS) || !spin_once())
            queue_await_news(worker->queue, news,
                             now_ms + (is_busy(worker) ? nap_ms : IDLE_NAP_MS));
        poll_parked(worker);
    }
}

static void *run(void *argument)
{
    struct worker *worker = argument;
    for (;;) {
        uint64_t news = queue_news(worker->queue);
        bool is_closed = queue_is_closed(worker->queue);
        while (oldest_has_arrived(worker))
            land_oldest(worker);
        poll_parked(worker);
        struct job *job = queue_next(worker->queue, worker->load < MAX_FLIGHTS);
        worker->served = job ? job->work.workspace : NULL;
        if (job)
            take_turn(worker, job);
        else if (is_closed && !is_busy(worker))
            return NULL;
        else
            rest(worker, news);
    }
}

static bool start(struct worker *worker, struct error *error)
{
    struct backend *backend = worker->device->backend;
    for (int i = 0; i < MAX_FLIGHTS; i++) {
        if (!flight_init(&worker->ring[i].flight, backend, error))
            return false;
    }
    worker->stream = backend->functions->stream_create(backend, error);
    worker->publisher = pool_create("publisher", 1, publish, worker, error);
    worker->verifier = pool_create("verifier", VERIFIERS, verify_and_finish, worker, error);
    worker->loader = pool_create("loader", LOADERS, find_room, worker, error);
    if (!worker->stream || !worker->publisher || !worker->verifier || !worker->loader)
        return false;
    worker->has_thread = pthread_create(&worker->thread, NULL, run, worker) == 0;
    if (!worker->has_thread)
        return fail(error, ERROR_INTERNAL, "cannot start the worker thread");
    pthread_setname_np(worker->thread, "worker");
    return true;
}

struct worker *worker_start(struct device *device, struct queue *queue, struct storage *storage,
                            struct activities *activities, struct metrics *metrics,
                            struct error *error)
{
    struct worker *worker = allocate_zeroed(sizeof *worker, error);
    if (!worker)
        return NULL;
    worker->device = device;
    worker->queue = queue;
    worker->storage = storage;
    worker->activities = activities;
    worker->metrics = metrics;
    TAILQ_INIT(&worker->parked);
    if (start(worker, error))
        return worker;
    worker_stop(worker);
    return NULL;
}

void worker_stop(struct worker *worker)
{
    if (!worker)
        return;
    if (worker->has_thread)
        pthread_join(worker->thread, NULL);
    pool_destroy(worker->publisher);
    pool_destroy(worker->verifier);
    pool_destroy(worker->loader);
    backend_stream_destroy(worker->device->backend, worker->stream);
    for (int i = 0; i < MAX_FLIGHTS; i++)
        flight_free(&worker->ring[i].flight);
    free(worker);
}
