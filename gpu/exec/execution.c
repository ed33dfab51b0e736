#include "gpu/exec/execution.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/runner/remote.h"

/* In the units of formula_cost: some tens of microseconds on a GPU. */
#define BRIEF_COST 1e7
#define DOWNLOAD_ALIGNMENT 8

struct execution {
    struct arena arena; /* holds the execution itself */
    struct device *device;
    const struct program *program;
    int passes;
    struct account *account;

    struct step **steps;
    double slices_per_pass;
    double cost;

    struct block **blocks; /* one for each value */
    char **addresses;
    struct block *scratch; /* the steps run one after another, and share it */
    struct block *staged_literals;
    struct block *staged_result;

    /* The next slice to launch. */
    bool has_begun;
    int pass;
    int step;
    int64_t slice;

    double slices_landed;
    struct execution_times times;
};

bool flight_init(struct flight *flight, struct backend *backend, struct error *error)
{
    *flight = (struct flight){backend};
    for (int mark = 0; mark < MARK_COUNT; mark++) {
        flight->marks[mark] = backend->functions->event_create(backend, error);
        if (!flight->marks[mark])
            return false;
    }
    return true;
}

void flight_free(struct flight *flight)
{
    for (int mark = 0; mark < MARK_COUNT; mark++)
        backend_event_destroy(flight->backend, flight->marks[mark]);
}

static struct event *last_mark(const struct flight *flight)
{
    return flight->marks[flight->has_download ? MARK_DOWNLOAD_DONE : MARK_SLICE_DONE];
}

bool flight_has_arrived(const struct flight *flight)
{
    return flight->backend->functions->event_is_reached(flight->backend, last_mark(flight));
}

static bool create_steps(struct execution *execution, struct error *error)
{
    struct backend *backend = execution->device->backend;
    struct step **step = execution->steps;
    for (const struct task *task = execution->program->tasks; task; task = task->next, step++) {
        *step = task->kind == TASK_LAUNCH
                    ? remote_step_create(backend, execution->device->runners, task, error)
                    : backend->functions->step_create(backend, task, error);
        if (!*step)
            return false;
        execution->slices_per_pass += (double)(*step)->tiling.slices;
        double terms = (double)task->kept.elements * (double)task->reduced.elements;
        execution->cost += task->options.grid ? INFINITY : terms * (formula_cost(&task->body) + 1);
    }
    return true;
}

struct execution *execution_create(struct device *device, const struct program *program, int passes,
                                   struct error *error)
{
    struct arena arena = {0};
    size_t values = (size_t)program->value_count;
    struct execution draft = {
        .device = device,
        .program = program,
        .passes = passes,
        .steps = (struct step **)arena_allocate(
            &arena, (size_t)program->task_count * sizeof(void *), error),
        .blocks = (struct block **)arena_allocate(&arena, values * sizeof(void *), error),
        .addresses = (char **)arena_allocate(&arena, values * sizeof(void *), error),
        .times.passes_ms = arena_allocate(&arena, (size_t)passes * sizeof(double), error),
    };
    struct execution *execution = arena_copy(&arena, &draft, sizeof draft, error);
    if (!execution || error_is_set(error)) {
        arena_free(&arena);
        return NULL;
    }
    execution->arena = arena;
    if (create_steps(execution, error))
        return execution;
    execution_destroy(execution);
    return NULL;
}

static void release(struct block **block)
{
    block_release(*block);
    *block = NULL;
}

static void release_memory(struct execution *execution)
{
    for (int index = 0; index < execution->program->value_count; index++)
        release(&execution->blocks[index]);
    release(&execution->scratch);
    release(&execution->staged_literals);
    release(&execution->staged_result);
}

void execution_destroy(struct execution *execution)
{
    if (!execution)
        return;
    for (int i = 0; i < execution->program->task_count && execution->steps[i]; i++)
        execution->steps[i]->functions->destroy(execution->steps[i]);
    release_memory(execution);
    struct arena arena = execution->arena;
    arena_free(&arena);
}

static struct step *first_uncompiled(const struct execution *execution)
{
    for (int i = 0; i < execution->program->task_count; i++) {
        if (execution->steps[i]->needs_compile)
            return execution->steps[i];
    }
    return NULL;
}

bool execution_needs_compile(const struct execution *execution)
{
    return first_uncompiled(execution);
}

bool execution_compile_next(struct execution *execution, struct error *error)
{
    struct step *step = first_uncompiled(execution);
    struct error first = {0};
    bool ok = step->functions->compile(step, &first);
    if (first.code == ERROR_OUT_OF_MEMORY) {
        /* Modules and libraries take their memory from the driver, which cannot see our cache. */
        allocator_trim(execution->device->memory, 0);
        ok = step->functions->compile(step, error);
    }
    step->needs_compile = !ok;
    return ok || error_adopt(error, &first);
}

/* Where an output's download lies among the others. */
static int64_t download_offset(const struct program *program, int output)
{
    int64_t offset = 0;
    for (int i = 0; i < output; i++) {
        if (program->outputs[i].is_downloaded)
            offset +=
                round_up(program->values[program->outputs[i].value].bytes, DOWNLOAD_ALIGNMENT);
    }
    return offset;
}

static bool acquire_unless_empty(struct block **block, struct allocator *allocator, int64_t bytes,
                                 struct account *account, struct error *error)
{
    *block = bytes ? allocator_acquire(allocator, bytes, account, error) : NULL;
    return *block || !bytes;
}

static bool acquire_memory(struct execution *execution, struct account *account,
                           struct error *error)
{
    const struct program *program = execution->program;
    struct device *device = execution->device;
    for (int index = 0; index < program->value_count; index++) {
        const struct value *value = &program->values[index];
        execution->blocks[index] =
            value->array ? block_retain(value->array->block)
                         : allocator_acquire(device->memory, value->bytes, account, error);
        if (!execution->blocks[index])
            return false;
        execution->addresses[index] = execution->blocks[index]->address;
    }
    int64_t scratch_bytes = 0;
    for (int i = 0; i < program->task_count; i++)
        scratch_bytes = larger(scratch_bytes, execution->steps[i]->scratch_bytes);
    int64_t literal_bytes = program_literal_bytes(program);
    int64_t download_bytes = download_offset(program, program->output_count);
    return acquire_unless_empty(&execution->scratch, device->memory, scratch_bytes, account,
                                error) &&
           acquire_unless_empty(&execution->staged_literals, device->pinned, literal_bytes, NULL,
                                error) &&
           acquire_unless_empty(&execution->staged_result, device->pinned, download_bytes, NULL,
                                error);
}

bool execution_reserve(struct execution *execution, struct account *account, struct error *error)
{
    execution->account = account;
    if (acquire_memory(execution, account, error))
        return true;
    release_memory(execution);
    return false;
}

static bool mark(struct flight *flight, enum flight_mark which, struct stream *stream,
                 struct error *error)
{
    return flight->backend->functions->event_record(flight->backend, flight->marks[which], stream,
                                                    error);
}

static bool scrub(struct execution *execution, struct stream *stream, struct error *error)
{
    for (int index = 0; index < execution->program->value_count; index++) {
        if (!execution->program->values[index].array &&
            !block_scrub(execution->blocks[index], stream, error))
            return false;
    }
    return !execution->scratch || block_scrub(execution->scratch, stream, error);
}

static bool upload(struct execution *execution, struct stream *stream, struct error *error)
{
    struct backend *backend = execution->device->backend;
    char *staged = execution->staged_literals->address;
    for (int index = 0; index < execution->program->value_count; index++) {
        const struct value *value = &execution->program->values[index];
        if (!value->literal || value->bytes == 0)
            continue;
        memcpy(staged, value->literal, (size_t)value->bytes);
        if (!backend->functions->copy(backend, stream, execution->addresses[index], staged,
                                      value->bytes, error))
            return false;
        execution->device->uploaded_bytes += value->bytes;
        staged += value->bytes;
    }
    return true;
}

static bool download(struct execution *execution, struct stream *stream, struct error *error)
{
    struct backend *backend = execution->device->backend;
    const struct program *program = execution->program;
    for (int i = 0; i < program->output_count; i++) {
        int value = program->outputs[i].value;
        int64_t bytes = program->outputs[i].is_downloaded ? program->values[value].bytes : 0;
        char *staged = execution->staged_result->address + download_offset(program, i);
        execution->device->downloaded_bytes += bytes;
        if (bytes > 0 && !backend->functions->copy(backend, stream, staged,
                                                   execution->addresses[value], bytes, error))
            return false;
    }
    return true;
}

static struct launch next_slice(const struct execution *execution, struct stream *stream)
{
    return (struct launch){
        .stream = stream,
        .tile = tiling_tile(&execution->steps[execution->step]->tiling, execution->slice),
        .values = execution->addresses,
        .blocks = execution->blocks,
        .scratch = execution->scratch ? execution->scratch->address : NULL,
        .account = execution->account,
    };
}

bool execution_is_waiting(const struct execution *execution)
{
    return execution->program->task_count > 0 && execution->steps[execution->step]->is_waiting;
}

bool execution_poll(struct execution *execution, struct error *error)
{
    struct step *step = execution->steps[execution->step];
    struct launch launch = next_slice(execution, NULL);
    step->is_waiting = !step->functions->poll(step, &launch, error);
    return !step->is_waiting;
}

static bool launch_slice(struct execution *execution, struct stream *stream, struct error *error)
{
    struct step *step = execution->steps[execution->step];
    struct launch launch = next_slice(execution, stream);
    if (++execution->slice == step->tiling.slices) {
        execution->slice = 0;
        execution->step = (execution->step + 1) % execution->program->task_count;
        execution->pass += execution->step == 0;
    }
    return step->functions->launch(step, &launch, error);
}

static bool launch_flight(struct execution *execution, struct stream *stream, struct flight *flight,
                          struct error *error)
{
    bool is_first = !execution->has_begun;
    execution->has_begun = true;
    if (is_first && !scrub(execution, stream, error))
        return false;

    flight->has_upload = is_first && execution->staged_literals;
    if (flight->has_upload &&
        !(mark(flight, MARK_UPLOAD, stream, error) && upload(execution, stream, error)))
        return false;

    flight->pass = execution->pass;
    flight->has_slice = execution->program->task_count > 0;
    if (!mark(flight, MARK_SLICE, stream, error) ||
        (flight->has_slice && !launch_slice(execution, stream, error)) ||
        !mark(flight, MARK_SLICE_DONE, stream, error))
        return false;

    flight->has_download = execution_is_launched(execution) && execution->staged_result;
    return !flight->has_download ||
           (download(execution, stream, error) && mark(flight, MARK_DOWNLOAD_DONE, stream, error));
}

bool execution_launch(struct execution *execution, struct stream *stream, struct flight *flight,
                      struct error *error)
{
    if (launch_flight(execution, stream, flight, error))
        return true;
    /* What did get queued must not outlive the memory. */
    flight->backend->functions->stream_wait(flight->backend, stream, error);
    return false;
}

bool execution_is_launched(const struct execution *execution)
{
    return execution->program->task_count ? execution->pass == execution->passes
                                          : execution->has_begun;
}

/* From one mark to the next. */
static double span_ms(const struct flight *flight, enum flight_mark from)
{
    return flight->backend->functions->event_elapsed_ms(flight->backend, flight->marks[from],
                                                        flight->marks[from + 1]);
}

bool execution_land(struct execution *execution, const struct flight *flight, double *busy_ms,
                    struct error *error)
{
    if (!flight->backend->functions->event_wait(flight->backend, last_mark(flight), error))
        return false;
    struct execution_times *times = &execution->times;
    if (flight->has_upload)
        times->h2d_ms = span_ms(flight, MARK_UPLOAD);
    if (flight->has_download)
        times->d2h_ms = span_ms(flight, MARK_SLICE_DONE);
    *busy_ms = flight->has_slice ? span_ms(flight, MARK_SLICE) : 0;
    times->passes_ms[flight->pass] += *busy_ms;
    execution->slices_landed++;
    return true;
}

bool execution_is_decided(const struct execution *execution)
{
    const struct task *last = execution->program->last_task;
    return last && last->kind == TASK_LAUNCH && execution_is_launched(execution) &&
           !execution->staged_result;
}

bool execution_is_brief(const struct execution *execution)
{
    return execution->cost <= BRIEF_COST;
}

double execution_progress(const struct execution *execution)
{
    double slices = execution->slices_per_pass * execution->passes;
    return execution->slices_landed / (slices > 1 ? slices : 1);
}

const struct execution_times *execution_times(const struct execution *execution)
{
    return &execution->times;
}

const struct step *execution_last_step(const struct execution *execution)
{
    int count = execution->program->task_count;
    return count ? execution->steps[count - 1] : NULL;
}

struct block *execution_result(const struct execution *execution, int output)
{
    return execution->blocks[execution->program->outputs[output].value];
}

const void *execution_download(const struct execution *execution, int output)
{
    const struct block *staged = execution->staged_result;
    return staged ? staged->address + download_offset(execution->program, output) : NULL;
}
