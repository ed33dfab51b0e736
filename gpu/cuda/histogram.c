/* Plans and launches kernels/histogram.cuh. */

#include "gpu/cuda/formula.h"
#include "gpu/cuda/memory.h"
#include "gpu/cuda/source.h"
#include "gpu/cuda/tuning.h"

/* Keeps a block's counts within 32 bits, and a chunk short even if all terms crowd one bin. */
#define MAX_TERMS_PER_CHUNK 0x1p31
#define MAX_UNSHARED_TERMS_PER_CHUNK 0x1p26

static bool enqueue_histogram(struct cuda *cuda, const struct cuda_task *prepared,
                              const struct chunk_context *context, struct error *error)
{
    const struct bins *bins = &prepared->base.task->bins;
    struct formula_arguments arguments;
    formula_pack(&arguments, prepared, context);
    arguments.header.edges = context->values[task_edges(prepared->base.task)];
    arguments.header.bins = bins->count;
    arguments.header.are_even = bins->are_even;
    int64_t bytes = context->chunk.round == 0 ? bins->count * (int64_t)sizeof(int64_t) : 0;
    return cuda_clear(cuda, context->stream, arguments.header.output, bytes, error) &&
           kernel_launch(prepared->kernel, 0, prepared->base.grid, REDUCE_THREADS, &arguments,
                         context->stream, error);
}

void cuda_plan_histogram(struct cuda_task *prepared, const struct device_info *info)
{
    const struct task *task = prepared->base.task;
    prepared->enqueue = enqueue_histogram;
    prepared->lanes =
        formula_copies(task, (int)smaller(PACK_BYTES / larger(formula_widest_input(task), 1), 8));
    prepared->unroll = formula_unroll(prepared);
    int64_t windows = divide_up(task->bins.count, WINDOW_BINS);
    prepared->parts = windows <= MAX_HISTOGRAM_WINDOWS ? (int)windows : 0;
    windows = larger(prepared->parts, 1);
    double most = prepared->parts ? MAX_TERMS_PER_CHUNK : MAX_UNSHARED_TERMS_PER_CHUNK;
    prepared->base.chunking =
        chunking_make(1, task->reduced.elements,
                      fmin(formula_budget(prepared, info) / (double)windows, most), 1, PACK_BYTES);
    int64_t resident =
        (int64_t)info->multiprocessors * info->max_threads_per_multiprocessor / REDUCE_THREADS;
    int64_t block_terms = (int64_t)REDUCE_THREADS * prepared->lanes * prepared->unroll;
    prepared->base.grid =
        windows * smaller(divide_up(prepared->base.chunking.reduced_per_chunk, block_terms),
                          larger(resident * HISTOGRAM_WAVES / windows, 1));
    source_write_formula(prepared, "histogram", REDUCE_THREADS);
}
