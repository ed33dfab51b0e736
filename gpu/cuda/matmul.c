/* Plans matrix products: floats go to cuBLAS, and integers to kernels/matmul.cuh. */

#include "gpu/cuda/blas.h"
#include "gpu/cuda/kernels/arguments.h"
#include "gpu/cuda/source.h"
#include "gpu/cuda/tuning.h"

/* Tiles of one slice, at the least: enough to fill any GPU several times. */
#define MIN_TILES_PER_SLICE 2048
#define MIN_DEPTH_PER_SLICE 64

/* cuBLAS is fastest on whole products, so it gets longer slices, and bands of many rows. */
#define BLAS_SLICE_SECONDS (2.5 * SLICE_SECONDS)
#define MIN_BAND_ROWS 1024

static struct matmul_factor factor(const struct task *task, const struct launch *launch, int index)
{
    const struct access *input = &task->inputs[index];
    int outer = index == 0 ? MATMUL_ROWS : MATMUL_COLUMNS;
    return (struct matmul_factor){cuda_input(input, launch), input->strides[MATMUL_BATCH],
                                  input->strides[outer], input->strides[MATMUL_DEPTH],
                                  task->space.extents[outer]};
}

static bool launch_integers(struct cuda *cuda, const struct cuda_step *step,
                            const struct launch *launch, struct error *error)
{
    const struct task *task = step->step.task;
    const struct tile *tile = &launch->tile;
    struct matmul_arguments arguments = {
        .output = cuda_output(task, launch),
        .a = factor(task, launch, 0),
        .b = factor(task, launch, 1),
        .depth_begin = tile->reduced_begin,
        .depth_end = tile->reduced_end,
        .first_tile = tile->kept_begin,
    };
    return kernel_launch(step->kernel, 0, tile->kept_end - tile->kept_begin, MATMUL_THREADS,
                         &arguments, launch->stream, error);
}

static void plan_integers(struct cuda_step *step, const struct device_info *info)
{
    const struct task *task = step->step.task;
    const int64_t *extents = task->space.extents;
    int size = dtype_size(task->dtype);
    int64_t side = MATMUL_TILE(size);
    int64_t tiles = extents[MATMUL_BATCH] * divide_up(extents[MATMUL_ROWS], side) *
                    divide_up(extents[MATMUL_COLUMNS], side);

    /* An integer multiply-add takes as long as four flops, and a 64-bit one four times that. */
    double flops_per_step = (double)(side * side) * (size == 8 ? 16 : 4);
    double busy = fmin((double)tiles / info->multiprocessors, 1);
    double steps = SLICE_SECONDS * info->peak_flops_per_s[UNIT_FLOAT32] * busy / flops_per_step;
    /* However shallow a tile is, it has to be written. */
    steps *= fmin((double)extents[MATMUL_DEPTH] / MIN_DEPTH_PER_SLICE, 1);

    step->launch = launch_integers;
    step->step.tiling =
        tiling_make(tiles, extents[MATMUL_DEPTH], steps, MIN_TILES_PER_SLICE, MIN_DEPTH_PER_SLICE);
    source_write_typed(step, "matmul", size);
}

/* A slice is some members of a batch, or some rows of a lone product. */
static bool launch_floats(struct cuda *cuda, const struct cuda_step *step,
                          const struct launch *launch, struct error *error)
{
    const struct task *task = step->step.task;
    struct blas_product product = {
        .dtype = task->dtype,
        .output = cuda_output(task, launch),
        .a = factor(task, launch, 0),
        .b = factor(task, launch, 1),
        .depth = task->space.extents[MATMUL_DEPTH],
        .batch = 1,
    };
    int64_t skipped = launch->tile.kept_begin * dtype_size(task->dtype);
    int64_t count = launch->tile.kept_end - launch->tile.kept_begin;
    if (task->space.extents[MATMUL_BATCH] > 1) {
        product.output += skipped * product.a.outer * product.b.outer;
        product.a.elements += skipped * product.a.batch_stride;
        product.b.elements += skipped * product.b.batch_stride;
        product.batch = count;
    } else {
        product.output += skipped * product.b.outer;
        product.a.elements += skipped * product.a.outer_stride;
        product.a.outer = count;
    }
    return blas_multiply(cuda->blas, &product, launch->stream, error);
}

static void plan_floats(struct cuda_step *step, const struct device_info *info)
{
    const struct task *task = step->step.task;
    const int64_t *extents = task->space.extents;
    bool is_batch = extents[MATMUL_BATCH] > 1;
    int64_t units = extents[is_batch ? MATMUL_BATCH : MATMUL_ROWS];
    double flops = 2 * (double)task->kept.elements * (double)task->reduced.elements;
    double rate = info->peak_flops_per_s[task_unit(task->dtype, true)];
    if (rate == 0)
        rate = info->peak_flops_per_s[task_unit(task->dtype, false)];

    step->launch = launch_floats;
    step->step.tiling = tiling_make(units, 1, BLAS_SLICE_SECONDS * rate / flops * (double)units,
                                    is_batch ? 1 : MIN_BAND_ROWS, 1);
}

void cuda_plan_matmul(struct cuda_step *step, const struct device_info *info)
{
    (dtype_is_float(step->step.task->dtype) ? plan_floats : plan_integers)(step, info);
}
