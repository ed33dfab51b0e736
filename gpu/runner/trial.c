#include "gpu/runner/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/runner/runners.h"

bool trial_is_plain(const struct trial *trial)
{
    const struct module *module = trial->module;
    const struct runner_launch *launch = trial->launch;
    bool is = !module->has_state && launch->constant_count == 0 && !trial->all->layout.has_pitches;
    for (int i = 0; i < launch->argument_count; i++)
        is &= launch->arguments[i].kind != PASS_TEXTURE;
    return is && !memmem(module->cubin, module->cubin_bytes, "vprintf", strlen("vprintf"));
}

const void *trial_echo_of(const struct trial *trial, int value)
{
    for (int i = 0; trial->can_be_batched && i < trial->launch->argument_count; i++) {
        const struct runner_argument *argument = &trial->launch->arguments[i];
        if (argument->is_echoed && argument->program_value == value)
            return trial->echo + argument->echo_offset;
    }
    return NULL;
}

void trial_take_output(struct trial *trial, struct runner *runner)
{
    trial->is_printed_cut |= !runner_take_output(runner, &trial->printed);
    if (trial->printed.length > RUNNER_MAX_OUTPUT_BYTES) {
        trial->printed.length = RUNNER_MAX_OUTPUT_BYTES;
        trial->printed.data[trial->printed.length] = '\0';
        trial->is_printed_cut = true;
    }
}

void trial_fail(struct trial *trial, const struct runner_reply *reply, int argument)
{
    const struct overrun *overrun = &reply->overrun;
    trial->has_succeeded = false;
    trial->median_ms = INFINITY;
    if (overrun->bytes == 0 || (unsigned)argument >= (unsigned)trial->launch->argument_count) {
        bool hints = reply->is_illegal_address && trial->all->layout.has_inputs;
        error_set(&trial->error, reply->error.code, "%s%s", reply->error.message,
                  hints ? ". Check its indices; and since inputs are read-only, pass an array that "
                          "it writes as {\"inout\":name}"
                        : "");
        return;
    }
    int size = dtype_size(trial->launch->arguments[argument].dtype);
    int64_t elements = divide_up(llabs(overrun->bytes), size);
    const char *label = trial->all->layout.labels[argument];
    error_set(&trial->error, ERROR_KERNEL_FAULT,
              "the kernel wrote %s%" PRId64 " element%s %s of %s; check its indices",
              overrun->is_at_edge ? "at least " : "", elements, elements == 1 ? "" : "s",
              overrun->bytes > 0 ? "past the end" : "before the start",
              label ? label : trial_label(trial->entry, argument).text);
}

struct label trial_label(const struct user_entry *entry, int index)
{
    const struct user_parameter *parameter = &entry->parameters[index];
    struct label label;
    snprintf(label.text, sizeof label.text, "args[%d] (%.80s%s%.60s)", index, parameter->spelling,
             parameter->name ? " " : "", parameter->name ? parameter->name : "");
    return label;
}
