/*
 * DEPTH iterations of a stencil in one pass, for a grid that has too few strips to fill the chip.
 * A block takes a tile of TILE_ROWS, which overlaps the others as a strip does. Each warp keeps one
 * row in registers, and shows it to the others through shared memory.
 */

#include "gpu/cuda/kernels/stencil.cuh"

/* Fills in one field of the rows around the window's middle. */
template <int REACH, class T> PORTABLE void exchange(cells *window, T cell::*field, uint4 *room)
{
    pack<T, COLUMNS> *shown = (pack<T, COLUMNS> *)room;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
        shown[threadIdx.x].lanes[i] = window[REACH].lanes[i].*field;
    __syncthreads();
#pragma unroll
    for (int down = -REACH; down <= REACH; down++) {
#pragma unroll
        for (int i = 0; down != 0 && i < COLUMNS; i++)
            window[REACH + down].lanes[i].*field =
                shown[(threadIdx.x + down * WARP) % (TILE_ROWS * WARP)].lanes[i];
    }
}

extern "C" __global__ void __launch_bounds__(TILE_ROWS *WARP)
    tiles(const __grid_constant__ strips_arguments launch)
{
    __shared__ uint4 room[TILE_ROWS * WARP];
    const int down = threadIdx.x / WARP - LAG;
    const int y = blockIdx.x / launch.strips_across * launch.strip_rows + down;
    const share own = share_of(launch, blockIdx.x);
    cells row = load_row(launch, own, y);
#pragma unroll 1
    for (int level = 0; level < DEPTH; level++) {
#define EXCHANGE(number, T, ...)      \
    if constexpr (TALL >> number & 1) \
        exchange<REACH>(window, &cell::field##number, room);
#define ADVANCE(number, reach, word, tall)                                    \
    {                                                                         \
        constexpr int REACH = reach, TALL = tall;                             \
        cells window[2 * REACH + 1];                                          \
        window[REACH] = row;                                                  \
        FOR_EACH_FIELD(EXCHANGE)                                              \
        row = run_stage<stage##number>(launch, word, own, y, window + REACH); \
    }
        FOR_EACH_STAGE(ADVANCE)
        row = carry_over(row);
    }
    if (down >= 0 && down < launch.strip_rows && y < launch.height)
        store_row(launch, own, y, row);
}
