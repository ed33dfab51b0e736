/* Plans and launches kernels/bitonic.cuh. A slice is a range of rows. */

#include <inttypes.h>

#include "gpu/cuda/kernels/arguments.h"
#include "gpu/cuda/source.h"
#include "gpu/cuda/tuning.h"

/* What the network's longest rows cost, with their padding. */
#define FLOPS_PER_ELEMENT 3000

static bool launch_bitonic(struct cuda *cuda, const struct cuda_step *step,
                           const struct launch *launch, struct error *error)
{
    const struct task *task = step->step.task;
    int64_t skipped = launch->tile.kept_begin * task->reduced.elements;
    struct bitonic_arguments arguments = {
        .output = cuda_output(task, launch) + skipped * dtype_size(task->dtype),
        .input = cuda_input(task->inputs, launch) + skipped * dtype_size(task->inputs->dtype),
        .rows = launch->tile.kept_end - launch->tile.kept_begin,
        .length = (int32_t)task->reduced.elements,
        .length_bits = log2_up(task->reduced.elements),
        .gives_indices = task->gives_indices,
    };
    return kernel_launch(step->kernel, 0,
                         divide_up(arguments.rows, BITONIC_TILE >> arguments.length_bits),
                         BITONIC_THREADS, &arguments, launch->stream, error);
}

bool cuda_plan_bitonic(struct cuda_step *step, const struct device_info *info)
{
    const struct task *task = step->step.task;
    if (task->reduced.elements > BITONIC_TILE)
        return false;
    double elements = SLICE_SECONDS * info->peak_flops_per_s[UNIT_FLOAT32] / FLOPS_PER_ELEMENT;
    step->launch = launch_bitonic;
    step->step.tiling = tiling_make(task->kept.elements, 1,
                                    elements / (double)task->reduced.elements, BITONIC_TILE, 1);
    struct key_format format = task_key_format(task);
    buffer_printf(&step->source.text,
                  "#define KEY_SIGN %#" PRIx64 "\n#define KEY_INFINITY %#" PRIx64 "\n", format.sign,
                  format.infinity);
    source_write_typed(step, "bitonic", format.bytes);
    return true;
}
