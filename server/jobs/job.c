#include "server/jobs/job.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/base/clock.h"
#include "gpu/base/lock.h"
#include "gpu/base/packed_text.h"
#include "gpu/runner/trial.h"
#include "server/jobs/outcome.h"
#include "server/jobs/snapshot.h"

/* So little is bounded well enough by the number of jobs. */
#define UNCOUNTED_BYTES (256 * KIB)

struct job *job_create(struct workspace *workspace, struct plan *plan, struct error *error)
{
    size_t texts = text_size(workspace->name) + text_size(plan->label) + text_size(plan->function);
    struct job *job = allocate_zeroed(sizeof *job + texts, error);
    if (!job) {
        plan_destroy(plan);
        return NULL;
    }
    job->references = 1;
    /* A launch was compiled first, and that is part of its time. */
    job->created_ms = clock_now_ms() - plan->compile_ms;
    job->work.holders = 1;
    job->work.workspace = workspace_retain(workspace);
    job->work.plan = plan;
    pthread_mutex_init(&job->waiting, NULL);
    clock_condition_init(&job->finished);

    char *next = job->texts;
    job->report.op = plan_op_name(plan);
    job->report.workspace = keep_text(&next, workspace->name);
    job->report.label = keep_text(&next, plan->label);
    job->report.function = keep_text(&next, plan->function);
    job->report.function_version = plan->function_version;
    job->report.created_at = clock_calendar_s() - plan->compile_ms / 1e3;
    job->report.started_ms = -1;
    job->report.takes_snapshots = plan->loop.publish_every;
    return job;
}

struct job *job_retain(struct job *job)
{
    assert(job->references > 0);
    job->references++;
    return job;
}

void job_release(struct job *job)
{
    if (!job || --job->references > 0)
        return;
    pthread_cond_destroy(&job->finished);
    pthread_mutex_destroy(&job->waiting);
    outcome_free(&job->outcome);
    buffer_free(&job->summary);
    buffer_free(&job->durability.outputs);
    free(job);
}

void job_hold_work(struct job *job)
{
    assert(job->work.holders > 0);
    job->work.holders++;
}

static void release_run(struct work *work)
{
    snapshot_release(work);
    execution_destroy(work->execution);
    for (int i = 0; work->results && i < work->program.output_count; i++)
        array_release(work->results[i]);
    work->execution = NULL;
    work->results = work->copies = NULL;
}

void work_unbind(struct work *work)
{
    release_run(work);
    program_free(&work->program);
}

void job_drop_work(struct job *job)
{
    assert(job->work.holders > 0);
    struct work *work = &job->work;
    if (--work->holders > 0)
        return;
    if (work->has_memory)
        arrays_unpin(work->inputs, work->input_count);
    if (work->has_started)
        arrays_unpin(work->results, work->program.output_count);
    release_run(work);
    for (int i = 0; i < work->predecessor_count; i++)
        job_release(work->predecessors[i]);
    struct plan_reuse *reuse = work->plan->reuse;
    if (reuse && work->has_started && !error_is_set(&job->outcome.error)) {
        reuse->program = work->program;
        reuse->offer(reuse);
    } else {
        program_free(&work->program);
        plan_destroy(work->plan);
    }
    workspace_release(work->workspace);
}

int64_t work_host_bytes(const struct work *work)
{
    const struct program *program = &work->program;
    int64_t literals = program_literal_bytes(program);
    int64_t rest =
        (int64_t)program->arena.bytes + larger((int64_t)work->plan->arena.bytes - literals, 0);
    for (int i = 0; i < program->output_count; i++)
        rest += program->outputs[i].is_downloaded ? array_bytes(work->results[i]) : 0;
    /* Launches mostly share a small module. */
    for (int i = 0; i < program->task_count; i++) {
        const struct task *task = program->tasks[i];
        int64_t code = task->kind == TASK_LAUNCH ? (int64_t)task->trial->module->cubin_bytes : 0;
        rest += code > MIB ? code : 0;
    }
    return literals + (rest > UNCOUNTED_BYTES ? rest : 0);
}

int64_t job_bytes(const struct job *job)
{
    return outcome_bytes(&job->outcome) +
           (int64_t)(job->summary.capacity + job->durability.outputs.capacity);
}

bool job_owns_key(const struct job *job)
{
    return job->key.is_set && !(job->is_stopped && job->stop.code == ERROR_STORAGE_FULL);
}

/* A page that follows an array glances many times a second, which would crowd out other jobs. */
bool job_is_worth_recording(const struct job *job)
{
    return !job->is_glance || job_ending(job) == JOB_FAILED;
}

bool job_await(struct job *job, double deadline_ms)
{
    pthread_mutex_lock(&job->waiting);
    while (!job->is_finished && clock_wait_until(&job->finished, &job->waiting, deadline_ms))
        continue;
    pthread_mutex_unlock(&job->waiting);
    return job->is_finished;
}

void job_wake_waiters(struct job *job)
{
    /* A waiter that has found it unfinished is asleep by the time that we have had the lock. */
    pthread_mutex_lock(&job->waiting);
    pthread_mutex_unlock(&job->waiting);
    pthread_cond_broadcast(&job->finished);
}

bool job_may_go_on(const struct job *job, struct error *error)
{
    if (job->is_stopped)
        return error_adopt(error, &job->stop);
    double timeout_ms = job->work.plan->timeout_ms;
    return !job->work.has_started ||
           clock_now_ms() - job->created_ms - job->report.started_ms <= timeout_ms ||
           fail(error, ERROR_TIMED_OUT, "the job ran past its timeout_ms of %.15g", timeout_ms);
}

bool job_is_wanted(void *context, struct error *error)
{
    const struct job *job = context;
    return !job->is_stopped || error_adopt(error, &job->stop);
}

enum job_status job_ending(const struct job *job)
{
    switch (job->outcome.error.code) {
    case ERROR_NONE:
        return JOB_SUCCEEDED;
    case ERROR_CANCELLED:
        return JOB_CANCELLED;
    case ERROR_TIMED_OUT:
        return JOB_TIMED_OUT;
    default:
        return JOB_FAILED;
    }
}

void job_settle_locked(struct job *job, enum array_state state)
{
    struct work *work = &job->work;
    for (int i = 0; i < work->program.output_count; i++) {
        work->results[i]->state = state;
        if (work->program.outputs[i].is_kept)
            catalog_settle(&work->workspace->catalog, work->program.outputs[i].name,
                           work->results[i]);
    }
    pthread_cond_broadcast(&work->workspace->settled);
}

void job_settle(struct job *job, enum array_state state)
{
    lock_eagerly(&job->work.workspace->lock);
    job_settle_locked(job, state);
    pthread_mutex_unlock(&job->work.workspace->lock);
}

void job_set_arriving(struct job *job, bool is_arriving)
{
    struct work *work = &job->work;
    pthread_mutex_lock(&work->workspace->lock);
    for (int i = 0; i < work->program.output_count; i++)
        work->results[i]->is_arriving = is_arriving;
    pthread_cond_broadcast(&work->workspace->settled);
    pthread_mutex_unlock(&work->workspace->lock);
}
