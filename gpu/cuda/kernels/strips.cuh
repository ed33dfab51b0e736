/*
 * DEPTH iterations of a stencil in one pass. A warp walks down a strip of the grid. Each row that
 * it loads goes through every stage of every iteration, and each of those keeps in registers the
 * few rows that it still needs. Errors creep in from the strip's sides, so strips overlap by a
 * HALO, and from its top, so the walk starts LAG rows early. The compiler drops the fields that
 * nothing needs.
 */

#include "gpu/cuda/kernels/stencil.cuh"

/* Takes in a row, at the bottom of the window. */
template <int REACH> PORTABLE void slide(cells *window, cells row)
{
#pragma unroll
    for (int i = 0; i < 2 * REACH; i++)
        window[i] = window[i + 1];
    window[2 * REACH] = row;
}

extern "C" __global__ void __launch_bounds__(STRIP_THREADS)
    strips(const __grid_constant__ strips_arguments launch)
{
    const int strip = blockIdx.x * (STRIP_THREADS / WARP) + threadIdx.x / WARP;
    const int top = strip / launch.strips_across * launch.strip_rows;
    const int bottom = min(top + launch.strip_rows, launch.height);
    if (top >= bottom)
        return;
    const share own = share_of(launch, strip);

#define DECLARE_WINDOWS(number, reach, ...) cells windows##number[DEPTH][2 * reach + 1] = {};
    FOR_EACH_STAGE(DECLARE_WINDOWS)
#pragma unroll 3
    for (int newest = top - LAG; newest < bottom + LAG; newest++) {
        int y = newest;
        cells row = load_row(launch, own, y);
#pragma unroll
        for (int level = 0; level < DEPTH; level++) {
#define ADVANCE(number, reach, word, tall)     \
    slide<reach>(windows##number[level], row); \
    y -= reach;                                \
    row = run_stage<stage##number>(launch, word, own, y, windows##number[level] + reach);
            FOR_EACH_STAGE(ADVANCE)
            row = carry_over(row);
        }
        if (y >= top)
            store_row(launch, own, y, row);
    }
}
