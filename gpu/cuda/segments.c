/* Plans and launches kernels/segments.cuh. A slice is a range of rows. */

#include "gpu/cuda/formula.h"
#include "gpu/cuda/source.h"
#include "gpu/cuda/tuning.h"

static bool launch_segments(struct cuda *cuda, const struct cuda_step *step,
                            const struct launch *launch, struct error *error)
{
    struct formula_arguments arguments;
    formula_pack(&arguments, step, launch);
    formula_pack_divisor(arguments.header.tiles_across, step->step.task->reduced.elements);
    int64_t warps = divide_up(launch->tile.kept_end - launch->tile.kept_begin, step->kept_lanes);
    return kernel_launch(step->kernel, 0, divide_up(warps, SEGMENT_THREADS / WARP), SEGMENT_THREADS,
                         &arguments, launch->stream, error);
}

bool cuda_plan_segments(struct cuda_step *step, const struct device_info *info)
{
    const struct task *task = step->step.task;
    int64_t length = task->reduced.elements;
    bool fills_a_tile = length >= MIN_FULL_TILE && length == power_up(length);
    if (task->kept.elements < MIN_SEGMENTS || length > MAX_SEGMENT_LENGTH || fills_a_tile)
        return false;
    step->launch = launch_segments;
    step->lanes = 1;
    step->unroll =
        formula_copies(task, (int)larger(SEGMENT_UNROLL / power_up(task->input_count), 1));
    step->kept_lanes = (int)larger(SEGMENT_WARP_TERMS / length, 1);
    double rows = formula_budget(step, info) / 2 / (double)length;
    step->step.tiling = tiling_make(task->kept.elements, 1, rows, 1, 1);
    source_write_formula(step, "segments", SEGMENT_THREADS);
    return true;
}
