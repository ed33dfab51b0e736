/*
 * Adds to output[n] how many of body(inputs at r) fall in bin n. The generated source defines,
 * after inputs.cuh: body, term_type, LANES, UNROLL and MAX_THREADS.
 *
 * Each block counts one window of the bins in shared memory, and adds its counts at its end. So the
 * terms are read once for each of `parts` windows. With no parts, they are counted in the output.
 */

#include "gpu/cuda/kernels/terms.cuh"
#include "gpu/ir/binning.h"

DEFINE_BINNING(binning, term_type)

/* Counts the terms that fall in so many bins from the first on. */
template <class Count>
PORTABLE void count_terms(const arguments &launch, const term_type *edges, int first, int count,
                          Count *counts)
{
    const binning bins =
        binning_start((const term_type *)launch.edges, launch.bins, launch.are_even);
    const int windows = max(launch.parts, 1);
    for_each_term(launch, 0, (int64_t)(blockIdx.x / windows) * blockDim.x + threadIdx.x,
                  (int64_t)(gridDim.x / windows) * blockDim.x,
                  [&](term_type term, bool is_real, int, int64_t) {
                      uint32_t bin = binning_find(bins, edges, term) - first;
                      if (is_real & (bin < count))
                          atomicAdd(counts + bin, 1);
                  });
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS)
    histogram(const __grid_constant__ arguments launch)
{
    alignas(8) __shared__ uint32_t counts[WINDOW_BINS];
    uint64_t *output = (uint64_t *)launch.output;
    const term_type *edges = (const term_type *)launch.edges;
    if (launch.parts == 0)
        return count_terms(launch, edges, 0, launch.bins, output);

    /* Few bins leave room for their edges. */
    const bool are_few = launch.bins <= WINDOW_BINS / 3;
    term_type *near_edges = (term_type *)(counts + WINDOW_BINS / 3);
    const int first = blockIdx.x % launch.parts * WINDOW_BINS;
    const int count = min(launch.bins - first, WINDOW_BINS);
    for (int bin = threadIdx.x; bin < count; bin += blockDim.x) {
        counts[bin] = 0;
        if (are_few)
            near_edges[bin] = edges[bin];
    }
    __syncthreads();
    count_terms(launch, are_few ? near_edges : edges, first, count, counts);
    __syncthreads();
    for (int bin = threadIdx.x; bin < count; bin += blockDim.x) {
        if (counts[bin])
            atomicAdd(output + first + bin, counts[bin]);
    }
}
