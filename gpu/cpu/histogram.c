/* Counts terms into bins. Scratch: each thread's frame, then its own counts, if it has any. */

#include <string.h>

#include "gpu/cpu/prepared.h"
#include "gpu/ir/binning.h"

/* In the units of formula_cost: counting a term, and each step of the search for its bin. */
#define BINNING_COST 20
#define SEARCH_STEP_COST 10
#define UNCACHED_STEP_COST 100
/* More bins than this do not stay in a core's cache, and the threads share one set of counts. */
#define CACHED_BINS_LOG2 14

static bool shares_counts(const struct bins *bins)
{
    return log2_up(bins->count) > CACHED_BINS_LOG2;
}

#define DEFINE_COUNTING(T)                                                                \
    DEFINE_BINNING(T##_bins, T)                                                           \
    static void count_##T(const struct bins *given, const void *edges, const void *terms, \
                          int count, int64_t *counts)                                     \
    {                                                                                     \
        struct T##_bins bins = T##_bins_start(edges, given->count, given->are_even);      \
        for (int i = 0; i < count; i++) {                                                 \
            int bin = T##_bins_find(bins, edges, ((const T *)terms)[i]);                  \
            if (bin >= 0 && shares_counts(given))                                         \
                __atomic_fetch_add(&counts[bin], 1, __ATOMIC_RELAXED);                    \
            else if (bin >= 0)                                                            \
                counts[bin]++;                                                            \
        }                                                                                 \
    }
DEFINE_COUNTING(float)
DEFINE_COUNTING(double)
DEFINE_COUNTING(int64_t)
DEFINE_COUNTING(uint64_t)

static void (*const counters[DTYPE_COUNT])(const struct bins *, const void *, const void *, int,
                                           int64_t *) = {
    [DTYPE_FLOAT32] = count_float,
    [DTYPE_FLOAT64] = count_double,
    [DTYPE_INT64] = count_int64_t,
    [DTYPE_UINT64] = count_uint64_t,
};

static void run_histogram(const struct cpu_task *prepared, const struct chunk_context *context)
{
    const struct task *task = prepared->base.task;
    const struct chunk *chunk = &context->chunk;
    size_t bytes = (size_t)task->bins.count * sizeof(int64_t);
    int64_t *output = (int64_t *)cpu_output(task, context, 0);
    if (chunk->round == 0)
        memset(output, 0, bytes);
    int block = routine_block(prepared->body);
#pragma omp parallel num_threads(prepared->threads)
    {
        char *frame = cpu_thread_scratch(prepared, context);
        int64_t *counts = shares_counts(&task->bins)
                              ? output
                              : memset(frame + routine_frame_bytes(prepared->body), 0, bytes);
        routine_start(prepared->body, frame);
#pragma omp for schedule(static) nowait
        for (int64_t first = chunk->reduced_begin; first < chunk->reduced_end; first += block) {
            struct run run = {false, 0, first, (int)smaller(block, chunk->reduced_end - first)};
            const void *terms = routine_run(prepared->body, frame, context->values, &run, NULL);
            counters[formula_dtype(&task->body)](&task->bins, context->values[task_edges(task)],
                                                 terms, run.count, counts);
        }
#pragma omp critical
        for (int bin = 0; counts != output && bin < task->bins.count; bin++)
            output[bin] += counts[bin];
    }
}

/* Many even bins may be too narrow for arithmetic to find, and are then searched as well. */
static double binning_cost(const struct bins *bins)
{
    int steps = bins->are_even && !shares_counts(bins) ? 0 : log2_up(bins->count);
    return BINNING_COST + SEARCH_STEP_COST * steps +
           UNCACHED_STEP_COST * (double)larger(steps - CACHED_BINS_LOG2, 0);
}

bool cpu_histogram_prepare(struct cpu_task *prepared, struct error *error)
{
    const struct task *task = prepared->base.task;
    prepared->body = routine_create(task, &task->body, error);
    if (!prepared->body)
        return false;
    double cost = routine_cost(prepared->body) + binning_cost(&task->bins);
    cpu_choose_threads(prepared, cost);
    prepared->run = run_histogram;
    int64_t own_bins = shares_counts(&task->bins) ? 0 : task->bins.count;
    prepared->thread_bytes =
        routine_frame_bytes(prepared->body) + round_up(own_bins * (int64_t)sizeof(int64_t), 64);
    prepared->base.chunking =
        chunking_make(1, task->reduced.elements, CPU_CHUNK_COST / cost, 1, BLOCK_ELEMENTS);
    prepared->base.scratch_bytes = prepared->threads * prepared->thread_bytes;
    return true;
}
