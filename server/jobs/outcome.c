#include "server/jobs/outcome.h"

#include <stdlib.h>
#include <string.h>

#include "api/errors.h"
#include "api/launch_report.h"
#include "gpu/base/median.h"
#include "gpu/ir/cost.h"
#include "gpu/ops/function/call.h"
#include "gpu/runner/trial.h"

static void *duplicate(const void *data, size_t bytes, struct error *error)
{
    void *copy = allocate_zeroed(bytes + 1, error);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

static void collect_result(struct step_outcome *report, const struct step *step,
                           const struct work *work, struct error *error)
{
    int index = step->first_output;
    const struct output *output = &work->program.outputs[index];
    const struct argument *seed = step_seed(step);
    report->has_result = true;
    strncpy(report->name, output->name ? output->name : "", sizeof report->name - 1);
    report->dtype = output->dtype;
    report->shape = output->shape;
    report->has_seed = seed;
    report->seed = seed ? (uint64_t)seed->number.integer : 0;
    if (output->is_downloaded)
        report->elements = duplicate(execution_download(work->execution, index),
                                     (size_t)array_bytes(work->results[index]), error);
}

static void collect_launch(struct step_outcome *report, const struct step *step,
                           const struct work *work, struct error *error)
{
    if (error_is_set(error) && error->code == step->trials->items->error.code)
        plan_blame(step->place, error);
    launch_encode(&report->members, step, &work->program, work->execution, !error_is_set(error));
}

static void collect_results(struct step_outcome *report, const struct step *step,
                            const struct work *work, struct error *error)
{
    if (step_callee(step) ? step_callee(step)->interface->returns_list
                          : step->op->further_results > 0 && !work->plan->probed)
        step_encode_results(&report->members, step, &work->program, work->execution);
    else
        collect_result(report, step, work, error);
}

/*
 * A task's steps have equal shares, though it may name one many times. One past the last is
 * `until`, which has no report. `is_unpaid` has room for that, and is all false before and after.
 */
static void share_time(struct job_outcome *outcome, const struct work *work, int position,
                       bool *is_unpaid)
{
    const struct origin *first = &work->program.tasks[position]->origin;
    int count = 0;
    for (const struct origin *origin = first; origin; origin = origin->next) {
        count += !is_unpaid[origin->step];
        is_unpaid[origin->step] = true;
    }
    for (const struct origin *origin = first; origin; origin = origin->next) {
        bool is_due = is_unpaid[origin->step] && origin->step < outcome->step_count;
        is_unpaid[origin->step] = false;
        if (!is_due)
            continue;
        struct step_outcome *report = &outcome->steps[origin->step];
        report->kernel_ms +=
            execution_times(work->execution)->tasks[position].period.busy_ms / count;
        report->runs =
            cursor_runs(execution_cursor(work->execution), work->plan->steps[origin->step].runs_in);
        report->is_fused |= count > 1;
    }
}

static void collect_steps(struct job_outcome *outcome, const struct work *work)
{
    const struct plan *plan = work->plan;
    const struct cursor *cursor = execution_cursor(work->execution);
    outcome->steps =
        allocate_zeroed((size_t)plan->step_count * sizeof *outcome->steps, &outcome->error);
    if (!outcome->steps)
        return;
    outcome->step_count = plan->step_count;
    for (int i = 0; i < plan->step_count; i++) {
        const struct step *step = &plan->steps[i];
        struct step_outcome *report = &outcome->steps[i];
        memcpy(report->place, step->place, sizeof report->place);
        report->op = step->op->name;
        int64_t runs = cursor_runs(cursor, step->runs_in);
        report->runs = step->has_tasks ? 0 : runs;
        report->has_until = step->loop.until;
        report->has_converged =
            step->loop.until && cursor->visits[step->loop.region->index].has_converged;
        bool has_failed = error_is_set(&outcome->error);
        if (step->trials && (runs > 0 || has_failed))
            collect_launch(report, step, work, &outcome->error);
        else if (step->output_count > 0 && runs > 0 && !has_failed)
            collect_results(report, step, work, &outcome->error);
        if (report->members.failed) {
            buffer_free(&report->members);
            error_set_host_memory(&outcome->error);
        }
    }
    bool *is_unpaid = allocate_zeroed((size_t)plan->step_count + 1, &outcome->error);
    for (int i = 0; is_unpaid && i < work->program.task_count; i++)
        share_time(outcome, work, i, is_unpaid);
    free(is_unpaid);
}

static void collect_passes(struct job_outcome *outcome, const struct work *work)
{
    const struct trials *trials = plan_lone_launch(work->plan);
    if (trials && !trials->published)
        return;
    double *passes_ms =
        trials ? trials->published->passes_ms : execution_times(work->execution)->passes_ms;
    int repeat = work->plan->repeat;
    for (int pass = 0; pass < larger(repeat, 1); pass++)
        outcome->kernel_ms += passes_ms[pass];
    if (repeat == 0 || error_is_set(&outcome->error))
        return;
    outcome->passes_ms = duplicate(passes_ms, (size_t)repeat * sizeof(double), &outcome->error);
    outcome->pass_count = outcome->passes_ms ? repeat : 0;
    outcome->kernel_ms = median(passes_ms, repeat);
}

/* Of one pass. */
static struct cost cost_of(const struct program *program, const struct cursor *cursor)
{
    struct cost total = {0};
    for (int i = 0; i < program->region_count; i++)
        cost_add(&total, &program->regions[i]->cost,
                 (double)cursor->visits[i].runs / cursor->passes);
    return total;
}

static void collect_loop(struct job_outcome *outcome, const struct work *work)
{
    const struct plan *plan = work->plan;
    const struct cursor *cursor = execution_cursor(work->execution);
    bool has_steps = false;
    for (int i = 0; i < plan->step_count; i++)
        has_steps |= plan->steps[i].section == SECTION_LOOP;
    outcome->is_program = true;
    const struct visits *loop =
        plan->loop.region ? &cursor->visits[plan->loop.region->index] : NULL;
    outcome->iterations_run = loop ? loop->iterations : has_steps && cursor->state == CURSOR_AT_END;
    outcome->has_until = plan->loop.until;
    outcome->has_converged = loop && loop->has_converged;
}

void outcome_collect(struct job *job)
{
    struct job_outcome *outcome = &job->outcome;
    const struct work *work = &job->work;
    const struct plan *plan = work->plan;
    const struct times *times = execution_times(work->execution);
    outcome->compile_ms = plan->compile_ms + job->compile_ms;
    outcome->h2d_ms = times->h2d.busy_ms;
    outcome->d2h_ms = times->d2h.busy_ms;
    outcome->cost = cost_of(&work->program, execution_cursor(work->execution));
    collect_steps(outcome, work);
    collect_passes(outcome, work);
    /* A fault cannot always be traced to its step, so any may be the function's. */
    enum error_code code = outcome->error.code;
    if (plan->concealed && code && code != ERROR_DEPENDENCY_FAILED && !error_is_impersonal(code))
        call_conceal(plan->concealed, &outcome->error);

    const struct prepared_task *last = execution_last_task(work->execution);
    if (plan->is_program) {
        collect_loop(outcome, work);
    } else if (last && (plan->steps->grid || plan->steps->block)) {
        outcome->grid = last->grid;
        outcome->block = last->block;
    }
}

int64_t outcome_bytes(const struct job_outcome *outcome)
{
    int64_t bytes = outcome->pass_count * (int64_t)sizeof(double);
    for (int i = 0; i < outcome->step_count; i++) {
        const struct step_outcome *report = &outcome->steps[i];
        bytes += (int64_t)(sizeof *report + report->members.capacity);
        bytes += report->elements ? shape_bytes(&report->shape, report->dtype) : 0;
    }
    return bytes;
}

void outcome_free(struct job_outcome *outcome)
{
    for (int i = 0; i < outcome->step_count; i++) {
        free(outcome->steps[i].elements);
        buffer_free(&outcome->steps[i].members);
    }
    free(outcome->steps);
    free(outcome->passes_ms);
}
