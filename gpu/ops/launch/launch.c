#include <assert.h>

#include "gpu/ops/launch/binding.h"

#define MAX_SHOWN_ELEMENTS 256

/* The job's settings under the row's. A row's grid replaces the job's threads, and the reverse. */
static void merge_settings(const struct argument *arguments, int row, struct argument *settings)
{
    const struct list *sweep = &arguments[LAUNCH_SWEEP].list;
    const struct argument *overrides =
        sweep->count ? ((const struct sweep_row *)sweep->items)[row].overrides : arguments;
    bool has_extent = overrides[LAUNCH_GRID].is_given || overrides[LAUNCH_THREADS].is_given;
    for (int i = LAUNCH_GRID; i < LAUNCH_PARAMETER_COUNT; i++) {
        bool is_overridden =
            i == LAUNCH_GRID || i == LAUNCH_THREADS ? has_extent : overrides[i].is_given;
        settings[i] = is_overridden ? overrides[i] : arguments[i];
    }
}

/* Only the user knows what the kernel does. By default, it touches each array once. */
static struct cost kernel_cost(const struct binding *binding)
{
    const struct argument *arguments = binding->call->arguments;
    struct cost cost = {0};
    double traffic = 0;
    enum arithmetic_unit unit = UNIT_FLOAT32;
    for (const struct bound_argument *argument = binding->arguments;
         argument < binding->arguments + binding->count; argument++) {
        if (!argument->array)
            continue;
        double bytes = (double)shape_bytes(&argument->array->shape, argument->array->dtype);
        traffic += argument->passing.kind == PASS_INOUT ? 2 * bytes : bytes;
        unit = argument->array->dtype == DTYPE_FLOAT64 ? UNIT_FLOAT64 : unit;
    }
    cost.bytes = arguments[LAUNCH_BYTES].is_given ? arguments[LAUNCH_BYTES].amount : traffic;
    cost.flops[unit] = arguments[LAUNCH_FLOPS].amount;
    return cost;
}

static void touch(struct task *task, int value, bool is_write)
{
    if (is_write)
        task->writes[task->write_count++] = (struct access){value};
    else
        task->reads[task->read_count++] = (struct access){value};
}

/* A sweep counts as one launch. */
static bool add_task(const struct binding *binding, struct trial *trial)
{
    struct builder *builder = binding->builder;
    const struct layout *layout = &binding->trials->layout;
    struct access accesses[2][2 * RUNNER_MAX_AREAS + LAUNCH_MAX_ARGUMENTS + 2];
    struct task task = {TASK_LAUNCH, builder->options,   accesses[0],
                        accesses[1], .kept.elements = 1, .trial = trial};
    for (int i = STAGING_AREAS; i < layout->area_count; i++)
        touch(&task, layout->areas[i].value,
              layout->areas[i].is_writable || i == binding->overflow_areas[AREA_STAGED_INPUTS]);
    for (int i = 0; i < layout->staged_copy_count; i++)
        touch(&task, layout->staged_copies[i].value, layout->staged_copies[i].is_output);
    for (int i = 0; i < layout->kept_output_count; i++)
        touch(&task, layout->kept_outputs[i].kept, true);
    /* The layout leaves out the old value of what is updated in place, and arrays that are empty.
     */
    for (int i = 0; i < binding->count; i++) {
        const struct bound_argument *argument = &binding->arguments[i];
        const struct runner_argument *passing = &argument->passing;
        if (passing->kind == PASS_INOUT && (argument->is_in_place || passing->bytes == 0))
            touch(&task, passing->source_value, false);
        if (argument->array && passing->bytes == 0)
            touch(&task, passing->program_value, launch_is_output(argument));
    }
    if (binding->trials->picks_best)
        touch(&task, layout->time_value, true);
    if (binding->texture_array_value)
        touch(&task, binding->texture_array_value - 1, true);
    struct cost cost = binding->trials->unfinished++ ? (struct cost){0} : kernel_cost(binding);
    task.stated_cost = arena_copy(&builder->program->arena, &cost, sizeof cost, builder->error);
    return task.stated_cost && program_add_task(builder->program, &task, builder->error);
}

/* A trial that is at fault gets its error, and no task. */
static bool add_trial(const struct binding *binding, const struct comparison *comparison, int row)
{
    const struct plan *plan = binding->call->plan;
    struct program *program = binding->builder->program;
    struct error *error = binding->builder->error;
    struct trial *trial = &binding->trials->items[row];
    if (!trial->entry)
        return true;
    int passes = plan->is_program ? 1 : (int)larger(plan->repeat, 1);
    trial->launch = arena_allocate(&program->arena, sizeof *trial->launch, error);
    trial->passes_ms = arena_allocate(&program->arena, 2 * (size_t)passes * sizeof(double), error);
    if (!trial->launch || !trial->passes_ms)
        return false;
    trial->launch->passes = passes;
    trial->launch->syncs_grid = trial->entry->syncs_grid;

    struct argument settings[LAUNCH_PARAMETER_COUNT];
    merge_settings(binding->settings, row, settings);
    if (!launch_check_signature(binding, trial) ||
        !launch_choose_shape(binding, settings, &plan->device->backend->info, trial))
        return true;
    return add_task(binding, trial) && launch_compare(binding, comparison, row);
}

/*
 * A download would wait for the GPU to switch back to the daemon's context, so the runner sends a
 * small output itself where it can. NULL where it cannot.
 */
static const void *request_echo(const struct binding *binding,
                                const struct bound_argument *argument)
{
    struct trial *trial = binding->trials->items;
    if (binding->trials->is_sweep)
        return NULL;
    struct runner_argument *passing = &trial->launch->arguments[argument - binding->arguments];
    if (passing->is_echoed)
        return trial->echo + passing->echo_offset;
    if (argument->given->is_pitched || passing->dtype == DTYPE_BOOL ||
        passing->bytes > RUNNER_ECHO_BYTES - trial->launch->echo_bytes)
        return NULL;
    if (!trial->echo)
        trial->echo = arena_allocate(&binding->builder->program->arena, RUNNER_ECHO_BYTES,
                                     &(struct error){0});
    if (!trial->echo)
        return NULL;
    passing->is_echoed = true;
    passing->echo_offset = (int)trial->launch->echo_bytes;
    trial->launch->echo_bytes += round_up(passing->bytes, sizeof(double));
    return trial->echo + passing->echo_offset;
}

/* A batch's launches take turns with one place for their outputs, so they must all be echoed. */
static void offer_for_batches(const struct binding *binding)
{
    struct trial *trial = binding->trials->items;
    const struct runner_launch *launch = trial->launch;
    bool can = !binding->trials->is_sweep && !region_loop(binding->builder->program->open) &&
               binding->trials->layout.area_count == STAGING_AREAS &&
               binding->staged_bytes[AREA_STAGED_INPUTS] <= RUNNER_SEAT_BYTES &&
               launch->passes == 1 && trial_is_plain(trial);
    for (int i = 0; can && i < binding->count; i++)
        can = !launch_is_output(&binding->arguments[i]) ||
              request_echo(binding, &binding->arguments[i]);
    trial->can_be_batched = can;
}

static bool add_outputs(const struct binding *binding, const struct comparison *comparison)
{
    struct builder *builder = binding->builder;
    for (const struct bound_argument *argument = binding->arguments;
         argument < binding->arguments + binding->count; argument++) {
        if (!launch_is_output(argument))
            continue;
        const char *name = argument->given->operand.name;
        struct expr *result = launch_read_output(builder, argument, argument->kept);
        const struct syntax *part = argument->given->expression;
        struct scope *names = binding->call->names;
        result = part ? names->update(names, part, result) : result;
        bool is_shown = result && shape_items(&result->shape) <= MAX_SHOWN_ELEMENTS;
        bool is_whole_job = !part && !binding->call->plan->is_program;
        const void *echo = is_shown && is_whole_job ? request_echo(binding, argument) : NULL;
        struct output output = {name, .is_downloaded = is_shown, .echo = echo};
        if (!lower_result(builder, result, output))
            return false;
    }
    return !comparison->figures ||
           lower_result(builder, comparison->figures, (struct output){.is_downloaded = true});
}

static const char *find_output(const struct list *list, int *n)
{
    const struct launch_argument *arguments = list->items;
    const char *name = NULL;
    for (int i = 0; !name && i < list->count; i++) {
        bool is_output = arguments[i].role == ROLE_OUT || arguments[i].role == ROLE_INOUT;
        name = is_output && (*n)-- == 0 ? arguments[i].operand.name
                                        : find_output(&arguments[i].members, n);
    }
    return name;
}

static const char *output_name(const struct step *step, int n)
{
    const char *name = find_output(&step->arguments[LAUNCH_ARGS].list, &n);
    return name ? name : find_output(&step->arguments[LAUNCH_VARIABLES].list, &n);
}

static bool build_launch(const struct call *call)
{
    struct error *error = call->builder->error;
    struct trials *trials = call->step->trials;
    call->builder->options.is_uncounted = true;
    /* A function that has run may be bound again, for other shapes. */
    *trials = (struct trials){trials->is_sweep, trials->picks_best, trials->count, trials->items};
    trials->items->echo = NULL;
    struct binding binding = {call, call->builder, trials, trials->items};
    while (!binding.model->entry)
        binding.model++;
    struct comparison comparison;
    if (!launch_lay_out(&binding) || !launch_bind_expectations(&binding, &comparison))
        return false;
    if (call->plan->verifies && !comparison.figures)
        return fail_blaming(
            error, "verify", ERROR_INVALID_REQUEST,
            "a user's kernel cannot run on the CPU; give \"expect\" to check its outputs");
    for (int row = 0; row < trials->count; row++) {
        if (!add_trial(&binding, &comparison, row))
            return false;
    }
    if (trials->unfinished == 0)
        return error_adopt(error, &trials->items[0].error);
    offer_for_batches(&binding);
    if (!launch_demand_match(&binding, &comparison) || !add_outputs(&binding, &comparison))
        return false;
    const struct backend *backend = call->plan->device->backend;
    if (backend->info.why_no_launches)
        return fail(error, ERROR_NEEDS_GPU, "this daemon cannot launch users' kernels, because %s",
                    backend->info.why_no_launches);
    return backend->functions->share ||
           fail(error, ERROR_NEEDS_GPU,
                "the kernel compiles and its arguments suit it, but this daemon has no GPU to run "
                "it on");
}

static_assert(LAUNCH_PARAMETER_COUNT <= OP_MAX_PARAMETERS, "a step has room for its arguments");

const struct op op_launch = {
    "launch",
    "Runs your own CUDA kernel, in a process of its own.",
    (const struct parameter[LAUNCH_PARAMETER_COUNT + 1]){
        {"kernel", PARAMETER_TEXT, OPTIONAL, "The name of a registered kernel."},
        {"source", PARAMETER_TEXT, OPTIONAL, "CUDA source, in place of kernel."},
        {"files", PARAMETER_FILES, OPTIONAL, "Headers that source may include, by name."},
        {"entry", PARAMETER_TEXT, OPTIONAL, "Which __global__ function, if there are several."},
        {"args", PARAMETER_ARGUMENTS, OPTIONAL, "One argument for each of its parameters."},
        {"constants", PARAMETER_VARIABLES, OPTIONAL, "Operands for __constant__ variables."},
        {"variables", PARAMETER_ARGUMENTS, OPTIONAL, "Arrays to tie __device__ variables to."},
        {"expect", PARAMETER_EXPECTATIONS, OPTIONAL, "Expressions that outputs should equal."},
        {"sweep", PARAMETER_SWEEP, OPTIONAL, "Rows that each override the last five parameters."},
        {"flops", PARAMETER_AMOUNT, OPTIONAL, "The kernel's arithmetic, for perf."},
        {"bytes", PARAMETER_AMOUNT, OPTIONAL, "Its memory traffic; by default, its arrays' sizes."},
        {"defines", PARAMETER_DEFINES, OPTIONAL, "Macros, by name."},
        {"grid", PARAMETER_DIMENSIONS, OPTIONAL, "Blocks along x, y and z."},
        {"threads", PARAMETER_DIMENSIONS, OPTIONAL, "Threads to cover, in place of grid."},
        {"block", PARAMETER_DIMENSIONS, OPTIONAL,
         "Threads in a block; 256 by default with threads."},
        {"shared_bytes", PARAMETER_DIMENSIONS, OPTIONAL, "Dynamic shared memory for each block."},
    },
    "{\"op\":\"launch\",\"source\":\"__global__ void twice(const float *a, float *b) "
    "{ b[threadIdx.x] = 2 * a[threadIdx.x]; }\",\"grid\":1,\"block\":3,"
    "\"args\":[[1,2,3],{\"out\":\"b\",\"shape\":[3]}]}",
    .build_outputs = build_launch,
    .output_name = output_name,
};
