/* Plans and launches kernels/scan.cuh. A slice is a range of tiles. */

#include "gpu/cuda/formula.h"
#include "gpu/cuda/memory.h"
#include "gpu/cuda/source.h"
#include "gpu/cuda/tuning.h"

/* The tree of a row's tiles has no more levels than a block has warps. */
#define MAX_LEVELS (SCAN_THREADS / WARP)

static int64_t tiles_across(const struct cuda_step *step)
{
    return divide_up(step->step.task->reduced.elements,
                     step->step.block * step->lanes * step->unroll);
}

static int64_t row_states(const struct cuda_step *step)
{
    int64_t tiles = tiles_across(step);
    return tiles > 1 ? tiles + tiles / (WARP - 1) + MAX_LEVELS : 0;
}

static bool launch_scan(struct cuda *cuda, const struct cuda_step *step,
                        const struct launch *launch, struct error *error)
{
    struct formula_arguments arguments;
    formula_pack(&arguments, step, launch);
    formula_pack_divisor(arguments.header.tiles_across, tiles_across(step));
    arguments.header.reduced_end = step->step.task->reduced.elements;
    arguments.header.row_states = row_states(step);
    bool is_first = launch->tile.kept_begin == 0;
    return (!is_first ||
            cuda_clear(cuda, launch->stream, launch->scratch, step->step.scratch_bytes, error)) &&
           kernel_launch(step->kernel, 0, launch->tile.kept_end - launch->tile.kept_begin,
                         step->step.block, &arguments, launch->stream, error);
}

void cuda_plan_scan(struct cuda_step *step, const struct device_info *info)
{
    const struct task *task = step->step.task;
    if (cuda_plan_walk(step, info) || cuda_plan_segments(step, info))
        return;
    int widest = (int)larger(formula_widest_input(task), dtype_size(task->dtype));
    step->launch = launch_scan;
    step->lanes = formula_copies(task, (int)smaller(PACK_BYTES / widest, 4));
    int64_t length = power_up(task->reduced.elements);
    int64_t term_bytes =
        larger(dtype_size(formula_dtype(&task->body)), 4) * power_up(task->input_count);
    int terms = formula_copies(
        task, (int)larger(smaller(SCAN_BYTES / term_bytes, length / WARP), step->lanes));
    step->unroll = terms / step->lanes;
    step->step.block = clamp(length / terms, WARP, SCAN_THREADS);
    step->step.tiling =
        tiling_make(task->kept.elements * tiles_across(step), 1,
                    formula_budget(step, info) / (double)(2 * step->step.block * terms), 1, 1);
    step->step.scratch_bytes =
        task->kept.elements * row_states(step) * (int64_t)sizeof(struct scan_state);
    source_write_formula(step, "scan", (int)step->step.block);
}
