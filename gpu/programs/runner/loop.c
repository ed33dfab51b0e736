#include "gpu/programs/runner/loop.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "gpu/base/clock.h"
#include "gpu/exec/execution.h"
#include "gpu/programs/runner/launch.h"
#include "gpu/programs/runner/overrun.h"
#include "gpu/runner/loop.h"

struct prepared_launch {
    struct prepared_task base;
    struct kernel_call call;
};

static struct {
    struct driver *driver;
    struct device *device; /* made for the first loop, and kept */
    struct flight flights[2];

    struct runner_header header;
    struct loop_description *description;
    struct program program;
    struct execution *execution;
    struct gaps gaps;
    double *reported_ms; /* of each task */
    int in_flight;
    int oldest;
    bool has_ended_iteration; /* with the last flight, or its test */
} state;

static uint64_t as_read_only(uint64_t address)
{
    const struct area *areas = state.driver->areas;
    for (int i = STAGING_AREAS; i < state.driver->area_count; i++) {
        int twin = state.description->read_only_areas[i];
        if (twin && address - areas[i].address < areas[i].bytes)
            return areas[twin].address + (address - areas[i].address);
    }
    return address;
}

static bool enqueue_launch(struct prepared_task *base, const struct chunk_context *context,
                           struct error *error)
{
    struct kernel_call *call = &((struct prepared_launch *)base)->call;
    int64_t outer = state.description->outer_iteration;
    launch_set_iteration(base->task->trial->launch, outer < 0 ? context->iteration : outer);
    bool ok = launch_set_arguments(state.driver, call, context->values);
    for (int i = 0; i < call->launch->argument_count; i++) {
        if (call->launch->arguments[i].kind == PASS_INPUT)
            call->values[i].address = as_read_only(call->values[i].address);
    }
    return (ok && state.driver->functions->run(state.driver, call, UNTIMED)) ||
           error_adopt(error, &state.driver->reply.error);
}

static void destroy_launch(struct prepared_task *base)
{
    state.driver->functions->close(state.driver, &((struct prepared_launch *)base)->call, true);
    free(base);
}

static struct prepared_task *prepare_launch(struct device *device, const struct task *task,
                                            struct error *error)
{
    static const struct prepared_functions functions = {.enqueue = enqueue_launch,
                                                        .destroy = destroy_launch};
    const struct runner_launch *launch = task->trial->launch;
    struct prepared_launch *prepared = allocate_zeroed(sizeof *prepared, error);
    if (!prepared)
        return NULL;
    prepared->base = (struct prepared_task){&functions,
                                            device->backend,
                                            task,
                                            chunking_make(1, 1, 1, 1, 1),
                                            .varies = launch->iteration_arguments &&
                                                      state.description->outer_iteration < 0,
                                            .fetches = launch_fetches(launch)};
    prepared->call = (struct kernel_call){launch, state.header.modules[launch->module].slot};
    if (state.driver->functions->open(state.driver, &prepared->call)) {
        task->trial->occupancy = state.driver->reply.occupancy;
        return &prepared->base;
    }
    for (int i = 0; i < state.program.task_count; i++)
        state.driver->reply.loop.failed_task =
            state.program.tasks[i] == task ? i : state.driver->reply.loop.failed_task;
    free(prepared);
    return NULL;
}

static bool open_device(int index, struct error *error)
{
    char text[16];
    snprintf(text, sizeof text, "%d", index);
    static char cache_dir[PATH_MAX]; /* the device keeps it */
    snprintf(cache_dir, sizeof cache_dir, "%.*s", (int)state.description->cache_dir_bytes,
             state.description->cache_dir);
    struct device_options options = {index < 0 ? BACKEND_CPU : BACKEND_CUDA, text, cache_dir,
                                     .cpu_threads = 1};
    state.device = device_open(&options, error);
    if (!state.device)
        return false;
    state.device->prepare_launch = prepare_launch;
    return flight_init(&state.flights[0], state.device->backend, error) &&
           flight_init(&state.flights[1], state.device->backend, error);
}

static bool add_tasks(int begin, int end, struct error *error)
{
    for (int i = begin; i < end; i++) {
        if (!program_add_task(&state.program,
                              state.description->tasks[i - state.description->loop.begin], error))
            return false;
    }
    return true;
}

/* Its values have no buffers: their memory is the daemon's. Only an alarm's size matters. */
static bool build_program(struct error *error)
{
    const struct loop_description *given = state.description;
    struct program *program = &state.program;
    struct region loop = {REGION_LOOP, given->loop.iterations,
                          .publish_every = given->loop.publish_every,
                          .carries = given->loop.carries, .carry_count = given->loop.carry_count};
    struct region test = {REGION_TEST, .check_every = given->test.check_every,
                          .condition = given->test.condition};
    bool ok = program_open_region(program, (struct region){REGION_SEQUENCE}, error);
    for (int i = 0; ok && i < given->value_count; i++)
        ok = program_add_value(program, (struct value){sizeof(bool), .buffer = NO_BUFFER}, error) >=
             0;
    for (int i = 0; ok && i < given->alarm_count; i++)
        ok = program_add_output(program, &given->alarms[i], error);
    if (!ok || !program_open_region(program, loop, error) ||
        !add_tasks(given->loop.begin, given->test.begin, error))
        return false;
    if (test.check_every) {
        if (!program_open_region(program, test, error) ||
            !add_tasks(given->test.begin, given->loop.end, error))
            return false;
        program_close_region(program);
    }
    program_close_region(program);
    if (!program_seal(program, error))
        return false;
    for (int i = 0; i < given->alarm_count; i++)
        program->values[given->alarms[i].value].usage.first = -1; /* the daemon has set it */
    state.reported_ms =
        arena_allocate(&program->arena, (size_t)program->task_count * sizeof(double), error);
    return state.reported_ms;
}

bool loop_open(struct driver *driver, const struct runner_header *header, char *description,
               int index)
{
    struct error *error = &driver->reply.error;
    state.driver = driver;
    state.header = *header;
    state.description = loop_read(description);
    driver->reply.loop = (struct loop_progress){.failed_task = -1};
    if ((!state.device && !open_device(index, error)) || !build_program(error))
        return false;
    state.execution = execution_create(state.device, &state.program, 1, error);
    while (state.execution && execution_needs_compile(state.execution) &&
           execution_compile_next(state.execution, error))
        continue;
    if (error_is_set(error) || !execution_reserve(state.execution, NULL, error))
        return false;
    execution_resume_at(state.execution, state.description->first_iteration);
    char **addresses = execution_addresses(state.execution);
    for (int i = 0; i < state.program.value_count; i++)
        addresses[i] = (char *)driver_address(driver, state.description->places[i]);
    overrun_list_gaps(driver, &state.description->guarded, &state.gaps);
    return driver->functions->poison(driver, &state.gaps);
}

void loop_close(void)
{
    execution_destroy(state.execution);
    program_free(&state.program);
    munmap(state.description, (size_t)state.header.loop_bytes);
    /* Nobody is charged for this memory, so only the least that a small scratch takes stays. */
    if (allocator_usage(state.device->memory).cached_bytes > MEMORY_GRANULE)
        allocator_trim(state.device->memory, 0);
}

/* The driver names a kernel's fault better than the backend does. What else fails here is an alarm.
 */
static bool land_oldest(void)
{
    struct runner_reply *reply = &state.driver->reply;
    struct error error = {0};
    struct flight *flight = &state.flights[state.oldest];
    state.oldest ^= 1;
    state.in_flight--;
    if (execution_land(state.execution, flight, &(double){0}, &error))
        return true;
    reply->loop.has_alarm = state.driver->functions->wait(state.driver);
    return error_adopt(&reply->error, &error);
}

static bool land_all(void)
{
    bool ok = true;
    while (ok && state.in_flight > 0)
        ok = land_oldest();
    return ok;
}

static bool inspect(void)
{
    struct driver *driver = state.driver;
    return driver->functions->inspect(driver, &state.gaps) && driver->functions->wait(driver) &&
           overrun_rule_out(driver, &state.description->guarded, &state.gaps) && land_all();
}

/*
 * The first iteration is checked after each launch, so that the usual faults are blamed on the
 * right one. Later, only a burst has another flight queued behind it, so that no long kernel does.
 */
static bool advance(void)
{
    struct driver *driver = state.driver;
    const struct cursor *cursor = execution_cursor(state.execution);
    struct flight *flight = &state.flights[state.oldest ^ state.in_flight];
    bool is_checked = cursor_iteration(cursor) == 0 && cursor->state == CURSOR_AT_TASK &&
                      state.program.tasks[cursor->task]->kind == TASK_LAUNCH;
    struct error error = {0};
    driver->reply.loop.failed_task = is_checked ? cursor->task : -1;
    if (!execution_enqueue(state.execution, driver->stream, flight, &error)) {
        if (!error_is_set(&driver->reply.error))
            driver->functions->wait(driver);
        return error_adopt(&driver->reply.error, &error);
    }
    state.in_flight++;
    state.has_ended_iteration = flight->iterations > 0 || execution_is_waiting(state.execution);
    if (is_checked && !inspect())
        return false;
    driver->reply.loop.failed_task = -1;
    if (flight->cargo == CARGO_BURST && !execution_is_waiting(state.execution))
        return state.in_flight < 2 || land_oldest();
    if (!land_all())
        return false;
    if (execution_is_waiting(state.execution))
        execution_poll(state.execution, &(double){0}, &error);
    return true;
}

int loop_take_turn(struct driver *driver, bool must_yield)
{
    struct runner_reply *reply = &driver->reply;
    const struct cursor *cursor = execution_cursor(state.execution);
    const struct visits *visits = &cursor->visits[state.program.loops[0]->index];
    double until_ms = clock_now_ms() + RUNNER_TURN_MS;
    do {
        if (!advance())
            return 0;
        reply->loop.is_over =
            execution_is_enqueued(state.execution) || execution_is_at_snapshot(state.execution) ||
            (must_yield && state.has_ended_iteration && cursor_free_iterations(cursor) > 0);
    } while (!reply->loop.is_over && (clock_now_ms() < until_ms || cursor->state == CURSOR_AT_END));
    if (!inspect())
        return 0;

    reply->loop.iterations = visits->iterations - (cursor->region->kind == REGION_TEST);
    reply->loop.has_converged = visits->has_converged;
    int count = state.program.task_count;
    for (int i = 0; i < count; i++) {
        const struct task *task = state.program.tasks[i];
        double total_ms = execution_times(state.execution)->tasks[i].period.busy_ms;
        reply->passes_ms[i] = (float)(total_ms - state.reported_ms[i]);
        reply->passes_ms[count + i] = task->kind == TASK_LAUNCH ? (float)task->trial->occupancy : 0;
        state.reported_ms[i] = total_ms;
    }
    return 2 * count;
}
