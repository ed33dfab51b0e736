/* Plans and launches kernels/histogram.cuh. */

#include "gpu/cuda/formula.h"
#include "gpu/cuda/memory.h"
#include "gpu/cuda/source.h"
#include "gpu/cuda/tuning.h"

/* Keeps a block's counts within 32 bits, and a slice short even if all terms crowd one bin. */
#define MAX_TERMS_PER_SLICE 0x1p31
#define MAX_UNSHARED_TERMS_PER_SLICE 0x1p26

static bool launch_histogram(struct cuda *cuda, const struct cuda_step *step,
                             const struct launch *launch, struct error *error)
{
    const struct bins *bins = &step->step.task->bins;
    struct formula_arguments arguments;
    formula_pack(&arguments, step, launch);
    arguments.header.edges = launch->values[bins->edges];
    arguments.header.bins = bins->count;
    arguments.header.are_even = bins->are_even;
    int64_t bytes = launch->tile.round == 0 ? bins->count * (int64_t)sizeof(int64_t) : 0;
    return cuda_clear(cuda, launch->stream, arguments.header.output, bytes, error) &&
           kernel_launch(step->kernel, 0, step->step.grid, REDUCE_THREADS, &arguments,
                         launch->stream, error);
}

void cuda_plan_histogram(struct cuda_step *step, const struct device_info *info)
{
    const struct task *task = step->step.task;
    step->launch = launch_histogram;
    step->lanes =
        formula_copies(task, (int)smaller(PACK_BYTES / larger(formula_widest_input(task), 1), 8));
    step->unroll = formula_unroll(step);
    double most =
        task->bins.count > SHARED_BINS ? MAX_UNSHARED_TERMS_PER_SLICE : MAX_TERMS_PER_SLICE;
    step->step.tiling = tiling_make(1, task->reduced.elements,
                                    fmin(formula_budget(step, info), most), 1, PACK_BYTES);
    int64_t resident =
        (int64_t)info->multiprocessors * info->max_threads_per_multiprocessor / REDUCE_THREADS;
    int64_t block_terms = (int64_t)REDUCE_THREADS * step->lanes * step->unroll;
    step->step.grid = smaller(divide_up(step->step.tiling.reduced_per_slice, block_terms),
                              resident * HISTOGRAM_WAVES);
    source_write_formula(step, "histogram", REDUCE_THREADS);
}
