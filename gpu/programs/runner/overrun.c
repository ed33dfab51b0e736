#include "gpu/programs/runner/overrun.h"

/* Of what is left of an area after an array that has it to itself. */
#define MAX_GAP_BYTES (2 * MIB)

_Static_assert(MAX_GAPS == 2 * LAUNCH_MAX_ARGUMENTS, "every argument may be an output");

static bool is_output(const struct runner_argument *argument)
{
    return argument->kind == PASS_OUT || argument->kind == PASS_INOUT;
}

void overrun_list_gaps(const struct driver *driver, const struct runner_launch *launch,
                       struct gaps *gaps)
{
    gaps->count = 0;
    for (const struct runner_argument *argument = launch->arguments;
         argument < launch->arguments + launch->argument_count; argument++) {
        if (!is_output(argument))
            continue;
        int64_t offset = argument->place.offset;
        int64_t rest =
            (int64_t)driver->areas[argument->place.area].bytes - offset - argument->bytes;
        uint64_t start = driver_address(driver, argument->place);
        uint64_t end = start + (uint64_t)argument->bytes;
        gaps->items[gaps->count++] =
            (struct gap){start - (uint64_t)smaller(offset, RUNNER_GAP_BYTES), start};
        gaps->items[gaps->count++] = (struct gap){
            end, end + (uint64_t)smaller(rest, offset ? RUNNER_GAP_BYTES : MAX_GAP_BYTES)};
    }
}

/* Sets the reply's overrun if the gap was written. False if it cannot be read. */
static bool measure(struct driver *driver, struct gap gap, int argument, bool is_after)
{
    static unsigned char bytes[MAX_GAP_BYTES];
    int64_t length = (int64_t)(gap.end - gap.begin);
    if (length > 0 && !driver->functions->download(driver, bytes, gap.begin, (size_t)length))
        return false;
    for (int64_t distance = length; distance > 0; distance--) {
        uint64_t index = (uint64_t)(is_after ? distance - 1 : length - distance);
        if (bytes[index] == POISON_AT(gap.begin + index))
            continue;
        driver->reply.overrun = (struct overrun){argument, is_after ? distance : -distance,
                                                 length - distance < LAUNCH_MAX_VALUE_BYTES};
        return true;
    }
    return true;
}

/* A long overrun goes on into the gap before the next array, so those after arrays come first. */
bool overrun_rule_out(struct driver *driver, const struct runner_launch *launch,
                      const struct gaps *gaps)
{
    for (int is_after = 1; driver->mailbox->has_overrun && is_after >= 0; is_after--) {
        const struct gap *gap = gaps->items + is_after;
        for (int i = 0; i < launch->argument_count; i++) {
            if (!is_output(&launch->arguments[i]))
                continue;
            if (driver->reply.overrun.bytes == 0 && !measure(driver, *gap, i, is_after))
                return false;
            gap += 2;
        }
    }
    return !driver->mailbox->has_overrun ||
           fail(&driver->reply.error, ERROR_KERNEL_FAULT, "the kernel wrote outside an array");
}
