#include "gpu/runner/launch_task.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/base/median.h"
#include "gpu/runner/trial.h"

struct launch_task {
    struct prepared_task base;
    struct runners *runners;
    struct trial *trial;
    struct runner *runner;
    struct seat seat;
    struct block *staging[STAGING_AREAS]; /* held until our copies are over */
    bool is_staged;
    bool has_retried;
};

static void release_runner(struct launch_task *launch)
{
    runner_release(launch->runner, &launch->seat);
    launch->runner = NULL;
}

static void destroy(struct prepared_task *prepared)
{
    struct launch_task *launch = (struct launch_task *)prepared;
    release_runner(launch);
    for (int area = 0; area < STAGING_AREAS; area++)
        block_release(launch->staging[area]);
    free(launch);
}

static bool await_runner(struct launch_task *launch, const struct chunk_context *context,
                         struct error *error)
{
    const struct trial *trial = launch->trial;
    if (!launch->runner) {
        launch->seat = (struct seat){trial->can_be_batched ? trial->module->id : 0, context->lender,
                                     context->account->id};
        launch->runner = runner_claim(launch->runners, context->account, &launch->seat);
    }
    enum progress progress =
        !launch->runner ? PROGRESS_PENDING
        : launch->seat.has_joined
            ? PROGRESS_DONE
            : runner_prepare(launch->runner, &launch->seat, context->account, error);
    for (int area = 0; progress == PROGRESS_DONE && area < STAGING_AREAS; area++) {
        block_release(launch->staging[area]); /* of the last iteration */
        launch->staging[area] = block_retain(runner_staging(launch->runner, area));
    }
    return progress != PROGRESS_PENDING;
}

static bool send_launch(struct launch_task *launch, const struct chunk_context *context)
{
    const struct trial *trial = launch->trial;
    const struct layout *layout = &trial->all->layout;
    struct runner_area areas[RUNNER_MAX_AREAS];
    for (int i = STAGING_AREAS; i < layout->area_count; i++)
        areas[i] = (struct runner_area){context->blocks[layout->areas[i].value],
                                        layout->areas[i].is_writable};
    launch_set_iteration(trial->launch, context->iteration);
    const struct module *module = trial->module;
    return runner_send(
        launch->runner, &launch->seat,
        &(struct runner_request){trial->can_be_batched ? ORDER_BATCHED_LAUNCH : ORDER_LAUNCH,
                                 areas + STAGING_AREAS, layout->area_count - STAGING_AREAS, &module,
                                 1, trial->launch});
}

static void record(struct launch_task *launch, const struct runner_reply *reply,
                   struct outside_work *away)
{
    struct trial *trial = launch->trial;
    struct trials *all = trial->all;
    all->unfinished -= all->unfinished > 0;
    trial->has_succeeded = !error_is_set(&reply->error);
    if (trial->has_succeeded) {
        trial->occupancy = reply->occupancy;
        away->downloaded_bytes = trial->launch->echo_bytes;
        if (trial->echo)
            memcpy(trial->echo, reply->echo, (size_t)trial->launch->echo_bytes);
        int passes = trial->launch->passes;
        double *sorted = trial->passes_ms + passes;
        for (int pass = 0; pass < passes; pass++)
            away->kernel_ms += trial->passes_ms[pass] = sorted[pass] = reply->passes_ms[pass];
        trial->median_ms = median(sorted, passes);
        all->published = all->published ? all->published : trial;
    } else {
        trial_fail(trial, reply, reply->overrun.argument);
    }
    trial_take_output(trial, launch->runner);
}

static bool poll_launch(struct prepared_task *prepared, const struct chunk_context *context,
                        struct outside_work *away, struct error *error)
{
    struct launch_task *launch = (struct launch_task *)prepared;
    bool is_running = launch->is_staged && runner_owes_reply(launch->runner, &launch->seat);
    if (error_is_set(error) && !is_running) {
        release_runner(launch);
        return true;
    }
    if (!launch->is_staged)
        return await_runner(launch, context, error);
    if (!is_running) {
        enum progress progress =
            runner_prepare(launch->runner, &launch->seat, context->account, error);
        if (progress != PROGRESS_DONE || !send_launch(launch, context))
            return progress == PROGRESS_FAILED;
    }
    if (error_is_set(error))
        runner_abort(launch->runner, error);

    const struct runner_reply *reply = runner_finish(launch->runner, &launch->seat, &away->busy_ms);
    if (!reply)
        return false;
    if (runner_missed_launch(launch->runner) && !launch->has_retried) {
        launch->has_retried = true;
        return false;
    }
    record(launch, reply, away);
    if (launch->trial->can_be_batched)
        release_runner(launch);
    const struct trials *all = launch->trial->all;
    if (all->is_sweep ? !all->published && all->unfinished == 0 : !launch->trial->has_succeeded)
        error_adopt(error, &all->items[0].error);
    return true;
}

static char *staging_address(const struct launch_task *launch, int area)
{
    return launch->trial->can_be_batched ? launch->staging[AREA_SEATS]->address +
                                               seat_number(&launch->seat) * RUNNER_SEAT_BYTES
                                         : launch->staging[area]->address;
}

static bool copy_staged(const struct launch_task *launch, const struct chunk_context *context,
                        bool is_output, struct error *error)
{
    struct backend *backend = launch->base.backend;
    const struct layout *layout = &launch->trial->all->layout;
    for (const struct staged_copy *copy = layout->staged_copies;
         copy < layout->staged_copies + layout->staged_copy_count; copy++) {
        if (copy->is_output != is_output)
            continue;
        int area = copy->place.area;
        char *base = area < STAGING_AREAS ? staging_address(launch, area)
                                          : context->values[layout->areas[area].value];
        struct rows there = {base + copy->place.offset, copy->pitch_bytes};
        struct rows here = {context->values[copy->value], copy->row_bytes};
        if (!backend->functions->copy_rows(backend, context->stream, is_output ? here : there,
                                           is_output ? there : here, copy->rows, copy->row_bytes,
                                           error))
            return false;
    }
    return true;
}

/* All that is mapped around the inputs, before they are copied in. The runner sees to the outputs.
 */
static bool poison_inputs(const struct launch_task *launch, const struct chunk_context *context,
                          struct error *error)
{
    struct backend *backend = launch->base.backend;
    const struct layout *layout = &launch->trial->all->layout;
    if (launch->trial->can_be_batched)
        return backend->functions->fill(backend, context->stream,
                                        &(struct mapping){MEMORY_DEVICE, RUNNER_SEAT_BYTES,
                                                          staging_address(launch, AREA_SEATS)},
                                        RUNNER_INPUT_POISON, error);
    for (int area = 0; area < layout->area_count; area++) {
        if (area == AREA_STAGED_OUTPUTS || area == AREA_SEATS || layout->areas[area].is_writable)
            continue;
        const struct block *block = area < STAGING_AREAS
                                        ? launch->staging[area]
                                        : context->blocks[layout->areas[area].value];
        if (!runner_poison_input(backend, block, layout->areas[area].used_bytes, context->stream,
                                 error))
            return false;
    }
    return true;
}

static bool copy_echoes(const struct launch_task *launch, const struct chunk_context *context,
                        struct error *error)
{
    struct backend *backend = launch->base.backend;
    const struct trial *trial = launch->trial;
    for (const struct runner_argument *argument = trial->launch->arguments;
         argument < trial->launch->arguments + trial->launch->argument_count; argument++) {
        if (argument->is_echoed && argument->bytes > 0 &&
            !backend->functions->copy(backend, context->stream,
                                      context->values[argument->program_value],
                                      trial->echo + argument->echo_offset, argument->bytes, error))
            return false;
    }
    return true;
}

static bool keep_outputs(const struct launch_task *launch, const struct chunk_context *context,
                         struct error *error)
{
    struct backend *backend = launch->base.backend;
    const struct layout *layout = &launch->trial->all->layout;
    for (const struct kept_output *item = layout->kept_outputs;
         item < layout->kept_outputs + layout->kept_output_count; item++) {
        if (!backend->functions->copy(backend, context->stream, context->values[item->kept],
                                      context->values[item->value], item->bytes, error))
            return false;
    }
    return true;
}

static bool enqueue_launch(struct prepared_task *prepared, const struct chunk_context *context,
                           struct error *error)
{
    struct launch_task *launch = (struct launch_task *)prepared;
    const struct trial *trial = launch->trial;
    if (!launch->is_staged) {
        launch->is_staged = prepared->is_waiting = true;
        return (launch->seat.has_joined ||
                runner_scrub(launch->runner, context->lender, context->stream, error)) &&
               poison_inputs(launch, context, error) && copy_staged(launch, context, false, error);
    }
    /* The next launch's copies queue behind ours, so it may have the runner at once. */
    release_runner(launch);
    launch->is_staged = launch->has_retried = false;
    prepared->is_waiting = true;
    struct backend *backend = prepared->backend;
    if (trial->all->picks_best &&
        !backend->functions->copy(backend, context->stream,
                                  context->values[trial->all->layout.time_value], &trial->median_ms,
                                  sizeof trial->median_ms, error))
        return false;
    if (trial->can_be_batched)
        return trial->needs_only_echoes || copy_echoes(launch, context, error);
    return !trial->has_succeeded ||
           (copy_staged(launch, context, true, error) &&
            (trial->all->published != trial || keep_outputs(launch, context, error)));
}

static const struct prepared_functions functions = {
    .poll = poll_launch, .enqueue = enqueue_launch, .destroy = destroy};

struct prepared_task *launch_task_prepare(struct backend *backend, struct runners *runners,
                                          const struct task *task, struct error *error)
{
    struct launch_task *launch = allocate_zeroed(sizeof *launch, error);
    if (!launch)
        return NULL;
    launch->base = (struct prepared_task){&functions, backend, task, chunking_make(1, 2, 1, 1, 1),
                                          .is_waiting = true};
    launch->runners = runners;
    launch->trial = task->trial;
    return &launch->base;
}

bool launch_task_is_staged(const struct prepared_task *prepared)
{
    return prepared->functions == &functions && ((const struct launch_task *)prepared)->is_staged;
}
