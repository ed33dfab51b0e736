/* Plans and launches kernels/map.cuh. */

#include "gpu/cuda/formula.h"
#include "gpu/cuda/source.h"
#include "gpu/cuda/tuning.h"

static int64_t grid_for(const struct cuda_step *step, int64_t elements)
{
    const struct task *task = step->step.task;
    int64_t needed = smaller(divide_up(elements, step->step.block * step->lanes), INT32_MAX);
    if (task->options.grid)
        return formula_user_grid(task, needed);
    if (formula_cost(&task->body) < MIN_COSTLY_FORMULA)
        return needed;
    return divide_up(needed, clamp(needed / MIN_COSTLY_GRID, 1, COSTLY_PACKS));
}

static bool launch_map(struct cuda *cuda, const struct cuda_step *step, const struct launch *launch,
                       struct error *error)
{
    struct formula_arguments arguments;
    formula_pack(&arguments, step, launch);
    int64_t grid = grid_for(step, launch->tile.kept_end - launch->tile.kept_begin);
    return kernel_launch(step->kernel, 0, grid, step->step.block, &arguments, launch->stream,
                         error);
}

void cuda_plan_map(struct cuda_step *step, const struct device_info *info)
{
    const struct task *task = step->step.task;
    if (cuda_plan_transpose(step, info))
        return;
    int widest = (int)larger(formula_widest_input(task), dtype_size(task->dtype));
    step->launch = launch_map;
    step->along_kept = true;
    step->lanes = formula_copies(task, PACK_BYTES / widest);
    if (cuda_plan_rows(step, info))
        return;
    step->step.tiling =
        tiling_make(task->kept.elements, 1, formula_budget(step, info), PACK_BYTES, 1);
    step->step.block = task->options.block ? task->options.block : MAP_THREADS;
    step->step.grid = grid_for(step, step->step.tiling.kept_per_slice);
    source_write_formula(step, "map",
                         step->step.block > MAP_THREADS ? MAX_BLOCK_THREADS : MAP_THREADS);
}
