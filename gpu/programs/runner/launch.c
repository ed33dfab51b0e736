#include "gpu/programs/runner/launch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "gpu/array/scalar.h"
#include "gpu/programs/runner/overrun.h"

static uint64_t address_of(const struct driver *driver, const struct runner_argument *argument,
                           char *const *values)
{
    return values ? (uintptr_t)values[argument->program_value]
                  : driver_address(driver, argument->place);
}

/* It waits for whatever computes the number. */
static bool fetch(struct driver *driver, const struct runner_argument *argument,
                  char *const *values, void *number)
{
    char element[DTYPE_MAX_SIZE] = "";
    if (!driver->functions->wait(driver) ||
        !driver->functions->download(driver, element, address_of(driver, argument, values),
                                     (size_t)argument->bytes))
        return false;
    struct scalar scalar = scalar_load(argument->dtype, element);
    if (!scalar_check_fit(scalar, argument->parameter_dtype, &driver->reply.error))
        return false;
    scalar_store(scalar, argument->parameter_dtype, number);
    return true;
}

static bool set_shape(struct driver *driver, struct kernel_call *call, char *const *values)
{
    const struct runner_launch *launch = call->launch;
    bool counts_threads = launch->threads[0] > 0;
    call->shape = launch->shape;
    if (counts_threads)
        memcpy(call->shape.grid, launch->threads, sizeof launch->threads);
    for (int i = LAUNCH_EXTENTS - 1; i >= 0; i--) {
        int64_t *extent = launch_extent(&call->shape, i);
        if (launch->extents[i].kind == PASS_COMPUTED &&
            !fetch(driver, &launch->extents[i], values, extent))
            return false;
        int64_t given = *extent;
        if (i < 3 && counts_threads && given > 0)
            *extent = (given - 1) / call->shape.block[i] + 1;
        if (*extent >= (i / 3 == 1) && *extent <= INT32_MAX)
            continue;
        const char *whose = i >= 3           ? "block's"
                            : counts_threads ? "number of threads along"
                                             : "grid's";
        return i == 6 ? fail(&driver->reply.error, ERROR_INVALID_LAUNCH,
                             "shared_bytes came to %" PRId64, given)
                      : fail(&driver->reply.error, ERROR_INVALID_LAUNCH,
                             "the %s %c came to %" PRId64, whose, "xyz"[i % 3], given);
    }
    return true;
}

bool launch_fetches(const struct runner_launch *launch)
{
    bool does = false;
    for (int i = 0; i < LAUNCH_EXTENTS; i++)
        does |= launch->extents[i].kind == PASS_COMPUTED;
    for (int i = 0; i < launch->argument_count; i++)
        does |= launch->arguments[i].kind == PASS_COMPUTED;
    return does;
}

void kernel_call_pack(struct kernel_call *call, void **parameters)
{
    const struct runner_launch *launch = call->launch;
    memcpy(call->structs, launch->structs, (size_t)launch->struct_bytes);
    for (int i = 0; i < launch->argument_count; i++) {
        const struct runner_argument *argument = &launch->arguments[i];
        unsigned char *packed = call->structs + argument->packed_offset;
        memcpy(packed, &call->values[i], (size_t)argument->packed_bytes);
        parameters[i] = argument->is_struct ? (void *)packed : &call->values[i];
    }
}

bool launch_set_arguments(struct driver *driver, struct kernel_call *call, char *const *values)
{
    bool ok = set_shape(driver, call, values);
    for (int i = 0; ok && i < call->launch->argument_count; i++) {
        const struct runner_argument *argument = &call->launch->arguments[i];
        size_t bytes = (size_t)argument->bytes;
        if (argument->kind == PASS_VALUE)
            memcpy(call->values[i].bytes, argument->value, sizeof argument->value);
        if (argument->kind == PASS_COMPUTED &&
            !fetch(driver, argument, values, call->values[i].bytes))
            return driver->reply.error.code == ERROR_DTYPE_MISMATCH &&
                   error_prefix(&driver->reply.error, "args[%d]: ", i);
        if (argument->kind == PASS_VALUE || argument->kind == PASS_COMPUTED ||
            argument->kind == PASS_TEXTURE)
            continue;
        uint64_t address = call->values[i].address = address_of(driver, argument, values);
        if (argument->kind == PASS_OUT && bytes > 0)
            ok = driver->functions->zero(driver, address, bytes);
        if (argument->kind != PASS_INOUT || bytes == 0)
            continue;
        uint64_t source = values ? (uintptr_t)values[argument->source_value]
                                 : driver_address(driver, argument->source);
        ok = source == address || driver->functions->copy(driver, address, source, bytes);
    }
    return ok;
}

static bool copy_variables(struct driver *driver, const struct kernel_call *call, bool is_back)
{
    for (int i = 0; i < call->launch->constant_count; i++) {
        const struct runner_constant *variable = &call->launch->constants[i];
        uint64_t array = driver_address(driver, variable->source);
        uint64_t own = 0;
        if (variable->bytes > 0 && (variable->is_output || !is_back) &&
            !(driver->functions->find_variable(driver, call->module_slot, variable->symbol, &own) &&
              driver->functions->copy(driver, is_back ? array : own, is_back ? own : array,
                                      (size_t)variable->bytes)))
            return false;
    }
    return true;
}

static bool echo_outputs(struct driver *driver, const struct runner_launch *launch, char *echo)
{
    for (const struct runner_argument *argument = launch->arguments;
         argument < launch->arguments + launch->argument_count; argument++) {
        if (argument->is_echoed && argument->bytes > 0 &&
            !driver->functions->copy(driver, (uintptr_t)(echo + argument->echo_offset),
                                     driver_address(driver, argument->place),
                                     (size_t)argument->bytes))
            return false;
    }
    return true;
}

/* Later kernels can reach the mailbox, and may be another author's. */
static void take_echo(struct driver *driver, int mark)
{
    memcpy(driver->reply.echo, driver->mailbox->echoes[mark], RUNNER_ECHO_BYTES);
    memset(driver->mailbox->echoes[mark], 0, RUNNER_ECHO_BYTES);
}

/* Under so many marks from the first on. The echo has the first's place in the mailbox. */
static bool queue_passes(struct driver *driver, struct kernel_call *call, int mark, int count)
{
    struct gaps gaps;
    overrun_list_gaps(driver, call->launch, &gaps);
    bool ok = driver->functions->poison(driver, &gaps);
    for (int i = 0; ok && i < count; i++)
        ok = launch_set_arguments(driver, call, NULL) && copy_variables(driver, call, false) &&
             driver->functions->run(driver, call, mark + i) && copy_variables(driver, call, true);
    return ok && driver->functions->inspect(driver, &gaps) &&
           echo_outputs(driver, call->launch, driver->mailbox->echoes[mark]);
}

/* The launch is the last that was queued, or that failed to be. */
static bool await_passes(struct driver *driver, const struct runner_launch *launch)
{
    /* The driver writes out what the kernel printed. */
    bool ok = driver->functions->wait(driver) && !error_is_set(&driver->reply.error);
    fflush(stdout);
    struct gaps gaps;
    overrun_list_gaps(driver, launch, &gaps);
    return ok && overrun_rule_out(driver, launch, &gaps);
}

static bool run_passes(struct driver *driver, struct kernel_call *call, int first, int count)
{
    queue_passes(driver, call, 0, count);
    bool ok = await_passes(driver, call->launch);
    for (int i = 0; ok && i < count; i++)
        ok = driver->functions->read_time(driver, i, &driver->reply.passes_ms[first + i]);
    return ok;
}

/* Only the first pass may print. Failed assertions go to standard error, and are always kept. */
static bool run_later_passes(struct driver *driver, struct kernel_call *call)
{
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    close(nowhere);
    bool ok = true;
    for (int first = 1; ok && first < call->launch->passes; first += BATCH)
        ok = run_passes(driver, call, first, (int)smaller(BATCH, call->launch->passes - first));
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return ok;
}

bool launch_run(struct driver *driver, const struct runner_header *header,
                const struct runner_launch *launch)
{
    struct kernel_call call = {launch, header->modules->slot};
    if (!driver->functions->open(driver, &call) || !run_passes(driver, &call, 0, 1) ||
        (launch->passes > 1 && !run_later_passes(driver, &call)))
        return false;
    take_echo(driver, 0);
    driver->functions->close(driver, &call, header->keeps_module);
    return true;
}

static float occupancies[BATCH];

bool launch_queue(struct driver *driver, const struct runner_header *header,
                  const struct runner_launch *launch, int mark)
{
    struct kernel_call call = {launch, header->modules->slot};
    struct area inputs = driver->areas[AREA_STAGED_INPUTS];
    driver->areas[AREA_STAGED_INPUTS].address =
        driver_address(driver, (struct place){AREA_SEATS, header->seat * RUNNER_SEAT_BYTES});
    bool ok = driver->functions->open(driver, &call) && queue_passes(driver, &call, mark, 1);
    driver->areas[AREA_STAGED_INPUTS] = inputs;
    occupancies[mark] = driver->reply.occupancy;
    return ok;
}

void launch_await(struct driver *driver, const struct runner_header *header,
                  const struct runner_launch *launch)
{
    if (await_passes(driver, launch))
        driver->functions->close(driver, &(struct kernel_call){launch, header->modules->slot},
                                 true);
}

bool launch_collect(struct driver *driver, int mark)
{
    driver->reply.occupancy = occupancies[mark];
    take_echo(driver, mark);
    return !error_is_set(&driver->reply.error) &&
           driver->functions->read_time(driver, mark, driver->reply.passes_ms);
}
