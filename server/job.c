#include "server/job.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "gpu/core/clock.h"

static size_t text_size(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *keep_text(char **next, const char *text)
{
    if (!text)
        return NULL;
    const char *kept = *next;
    *next = mempcpy(*next, text, text_size(text));
    return kept;
}

struct job *job_create(struct workspace *workspace, struct plan *plan, struct error *error)
{
    size_t texts = text_size(workspace->name) + text_size(plan->label) + text_size(plan->out);
    struct job *job = allocate_zeroed(sizeof *job + texts, error);
    if (!job) {
        plan_destroy(plan);
        return NULL;
    }
    job->references = 1;
    job->created_ms = clock_now_ms();
    job->work.holders = 1;
    job->work.workspace = workspace_retain(workspace);
    job->work.plan = plan;
    clock_condition_init(&job->finished);

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char *next = job->texts;
    job->report.op = plan->op->name;
    job->report.workspace = keep_text(&next, workspace->name);
    job->report.label = keep_text(&next, plan->label);
    job->report.out = keep_text(&next, plan->out);
    job->report.created_at = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
    job->report.started_ms = -1;
    return job;
}

struct job *job_retain(struct job *job)
{
    job->references++;
    return job;
}

void job_release(struct job *job)
{
    if (!job || --job->references > 0)
        return;
    pthread_cond_destroy(&job->finished);
    free(job->outcome.passes_ms);
    free(job->outcome.elements);
    free(job);
}

void job_hold_work(struct job *job)
{
    job->work.holders++;
}

void job_drop_work(struct job *job)
{
    struct work *work = &job->work;
    if (--work->holders > 0)
        return;
    execution_destroy(work->execution);
    array_release(work->result);
    program_free(&work->program);
    plan_destroy(work->plan);
    workspace_release(work->workspace);
}

bool job_may_go_on(const struct job *job, struct error *error)
{
    if (job->is_stopped)
        return error_adopt(error, &job->stop);
    double timeout_ms = job->work.plan->timeout_ms;
    return clock_now_ms() - job->created_ms - job->report.started_ms <= timeout_ms ||
           fail(error, ERROR_TIMED_OUT, "the job ran past its timeout_ms of %.15g", timeout_ms);
}

static void *duplicate(const void *data, size_t bytes, struct error *error)
{
    void *copy = allocate_zeroed(bytes + 1, error);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Reorders them. */
static double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static void collect_result(struct job_outcome *outcome, const struct work *work)
{
    const struct plan *plan = work->plan;
    outcome->dtype = work->program.dtype;
    outcome->shape = work->program.shape;
    outcome->cost = work->program.cost;
    if (job_returns_elements(work))
        outcome->elements = duplicate(execution_download(work->execution),
                                      (size_t)array_bytes(work->result), &outcome->error);

    const struct scalar *seed = plan_seed(plan);
    outcome->has_seed = seed;
    outcome->seed = seed ? (uint64_t)seed->integer : 0;

    const struct step *step = execution_last_step(work->execution);
    if (step && (plan->grid || plan->block)) {
        outcome->grid = step->grid;
        outcome->block = step->block;
    }
}

void job_collect(struct job *job)
{
    struct job_outcome *outcome = &job->outcome;
    const struct execution_times *times = execution_times(job->work.execution);
    int repeat = job->work.plan->repeat;
    outcome->compile_ms = job->compile_ms;
    outcome->h2d_ms = times->h2d_ms;
    outcome->d2h_ms = times->d2h_ms;
    for (int pass = 0; pass < larger(repeat, 1); pass++)
        outcome->kernel_ms += times->passes_ms[pass];
    if (error_is_set(&outcome->error))
        return;

    if (repeat) {
        outcome->pass_count = repeat;
        outcome->passes_ms =
            duplicate(times->passes_ms, (size_t)repeat * sizeof(double), &outcome->error);
        outcome->kernel_ms = median(times->passes_ms, repeat);
    }
    collect_result(outcome, &job->work);
}

int64_t job_bytes(const struct job *job)
{
    const struct job_outcome *outcome = &job->outcome;
    int64_t elements = outcome->elements ? shape_elements(&outcome->shape) : 0;
    return elements * dtype_size(outcome->dtype) + outcome->pass_count * (int64_t)sizeof(double);
}
