/* Plans and launches kernels/transpose.cuh. */

#include "gpu/cuda/kernels/arguments.h"
#include "gpu/cuda/source.h"
#include "gpu/cuda/tuning.h"

static bool launch_transpose(struct cuda *cuda, const struct cuda_step *step,
                             const struct launch *launch, struct error *error)
{
    const struct task *task = step->step.task;
    int rank = task->space.rank;
    struct transpose_arguments arguments = {
        .output = cuda_output(task, launch),
        .input = cuda_input(task->inputs, launch),
        .rows = task->space.extents[rank - 2],
        .columns = task->space.extents[rank - 1],
        .batch_stride = task->inputs->strides[0], /* multiplied by 0 if there is no batch */
        .column_stride = task->inputs->strides[rank - 1],
        .first_tile = launch->tile.kept_begin,
    };
    return kernel_launch(step->kernel, 0, launch->tile.kept_end - launch->tile.kept_begin,
                         TRANSPOSE_THREADS, &arguments, launch->stream, error);
}

bool cuda_plan_transpose(struct cuda_step *step, const struct device_info *info)
{
    const struct task *task = step->step.task;
    int rank = task->space.rank;
    bool is_copy = !task->placement && task->body.length == 1 && task->input_count == 1 &&
                   task->inputs->value != VALUE_COUNTER;
    if (!is_copy || rank < 2 || rank > 3 || task->inputs->strides[rank - 2] != 1)
        return false;
    int64_t rows = task->space.extents[rank - 2];
    int64_t columns = task->space.extents[rank - 1];
    if (rows < MIN_TILED_ROWS || columns < MIN_TILED_COLUMNS)
        return false;

    int64_t tiles = task->kept.elements / (rows * columns) * divide_up(rows, TRANSPOSE_TILE) *
                    divide_up(columns, TRANSPOSE_TILE);
    double tile_bytes =
        2.0 * TRANSPOSE_TILE * TRANSPOSE_TILE * (double)larger(dtype_size(task->dtype), 4);
    step->launch = launch_transpose;
    step->step.tiling =
        tiling_make(tiles, 1, SLICE_SECONDS * info->peak_bytes_per_s / tile_bytes, 1, 1);
    source_write_typed(step, "transpose", dtype_size(task->dtype));
    return true;
}
