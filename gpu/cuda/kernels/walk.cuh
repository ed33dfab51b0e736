/*
 * The same sums as scan.cuh, for rows that are either short or side by side in memory. A thread
 * walks along one part of a row. Where rows have several parts, `total` first adds up each.
 * The generated source defines what it does for scan.cuh.
 */

#include "gpu/cuda/kernels/terms.cuh"

/* Left to choose, the compiler saves registers by having fewer terms in flight. */
#define MIN_BLOCKS ((UNROLL > 16 || INPUT_COUNT > 4 ? 512 : 1024) / MAX_THREADS)

/* Threads take every row's first part, then every row's second. */
struct stretch {
    int64_t number;
    int part;
    int64_t row;
    int64_t begin;
    int64_t end;
};

PORTABLE stretch take_stretch(const arguments &launch)
{
    int64_t number = launch.kept_begin + (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    int64_t part = quotient(launch.tiles_across, number);
    int64_t begin = part * launch.part_terms;
    return {number, (int)part, number - part * launch.tiles_across[AXIS_EXTENT], begin,
            min(begin + launch.part_terms, launch.reduced_end)};
}

/* Long batches stay in flight only if each of their terms is known to count. */
template <class Visit> PORTABLE void walk_along(const arguments &launch, stretch own, Visit visit)
{
    const int SHORT = UNROLL < 4 ? UNROLL : 4;
    index_type next = own.begin;
#pragma unroll 1
    for (; UNROLL > SHORT && next + UNROLL <= own.end; next += UNROLL)
        visit_terms<UNROLL, 1>(launch, own.row, next, next + UNROLL, 1, visit);
    visit_range<SHORT, 1>(launch, own.row, next, own.end, 0, 1, visit);
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS, MIN_BLOCKS)
    total(const __grid_constant__ arguments launch)
{
    stretch own = take_stretch(launch);
    if (own.number >= launch.kept_end)
        return;
    const sum_type zero = same_bits<sum_type>(launch.identity);
    sum_type sum = zero;
    walk_along(launch, own, [&](term_type term, bool is_real, int, int64_t) {
        sum += is_real ? (sum_type)term : zero;
    });
    ((sum_type *)launch.states)[own.number] = sum;
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS, MIN_BLOCKS)
    walk(const __grid_constant__ arguments launch)
{
    stretch own = take_stretch(launch);
    if (own.number >= launch.kept_end)
        return;
    sum_type sum = same_bits<sum_type>(launch.identity);
    const sum_type *totals = (const sum_type *)launch.states + own.row;
#pragma unroll 16
    for (int part = 0; part < own.part; part++)
        sum += __ldg(totals + part * launch.tiles_across[AXIS_EXTENT]);
    walk_along(launch, own, [&](term_type term, bool is_real, int, int64_t index) {
        sum += (sum_type)term;
        if (is_real)
            write<OUTPUT_MODE>(launch, own.row, index, pack<output_type, 1>{finish(launch, sum)});
    });
}
