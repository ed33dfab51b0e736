/* Plans and launches kernels/rows.cuh. A slice is a range of tiles. */

#include "gpu/cuda/formula.h"
#include "gpu/cuda/source.h"
#include "gpu/cuda/tuning.h"

static int64_t columns_of(const struct task *task)
{
    return task->space.extents[task->space.rank - 1];
}

static int skew_of(const struct task *task)
{
    return task->placement ? (int)(task->placement->offset % WARP) : 0;
}

/* The most that a row's stretches are moved back, to line up with the output. */
static int most_skew(const struct task *task)
{
    int last = task->space.rank - 1;
    if (columns_of(task) < MIN_SKEWED_COLUMNS ||
        (task->placement && task->placement->strides[last] != 1))
        return 0;
    int64_t strides = 0;
    for (int axis = 0; axis < last; axis++)
        strides |= task->placement ? task->placement->strides[axis] : columns_of(task);
    return strides % WARP ? WARP - 1 : skew_of(task);
}

static int64_t tiles_across(const struct cuda_step *step)
{
    const struct task *task = step->step.task;
    return divide_up(columns_of(task) + most_skew(task), (int64_t)step->parts * WARP * step->lanes);
}

static bool launch_rows(struct cuda *cuda, const struct cuda_step *step,
                        const struct launch *launch, struct error *error)
{
    const struct task *task = step->step.task;
    struct formula_arguments arguments;
    formula_pack(&arguments, step, launch);
    formula_pack_divisor(arguments.header.tiles_across, tiles_across(step));
    arguments.header.rows = task->kept.elements / columns_of(task);
    arguments.header.skew = skew_of(task);
    arguments.header.skew_mask = most_skew(task) ? WARP - 1 : 0;
    return kernel_launch(step->kernel, 0, launch->tile.kept_end - launch->tile.kept_begin,
                         step->step.block, &arguments, launch->stream, error);
}

/* Whether map.cuh would have to find each element on its own. */
static bool defeats_packs(const struct cuda_step *step)
{
    const struct task *task = step->step.task;
    return formula_output_mode(step) != ACCESS_PACKED || formula_is_scattered(step) ||
           formula_looks_up(task);
}

bool cuda_plan_rows(struct cuda_step *step, const struct device_info *info)
{
    const struct task *task = step->step.task;
    if (task->options.grid || task->options.block || task->space.rank == 0 ||
        columns_of(task) < MIN_ROW_COLUMNS || !defeats_packs(step))
        return false;
    int64_t rows = task->kept.elements / columns_of(task);
    int64_t widest = larger(larger(formula_widest_input(task), dtype_size(task->dtype)), 4);
    int64_t lanes =
        smaller(ROW_BYTES / widest, power_down(ROW_MAX_LOADS / larger(task->input_count, 1)));
    step->launch = launch_rows;
    step->along_row = true;
    step->lanes = formula_copies(task, (int)smaller(lanes, power_up(columns_of(task)) / WARP));
    step->step.block = ROW_THREADS;
    step->kept_lanes = (int)smaller(ROW_DEPTH, power_down(rows));
    step->parts = ROW_THREADS / WARP / step->kept_lanes;
    double tile_terms = (double)ROW_THREADS * step->lanes;
    step->step.tiling = tiling_make(divide_up(rows, step->kept_lanes) * tiles_across(step), 1,
                                    formula_budget(step, info) / tile_terms, 1, 1);
    source_write_formula(step, "rows", ROW_THREADS);
    return true;
}
