/*
 * Turns square tiles over in shared memory, so that both the reads and the writes are coalesced.
 * The generated source defines T.
 */

#include "gpu/cuda/kernels/arguments.h"

#define TILE TRANSPOSE_TILE
#define LINES (TRANSPOSE_THREADS / TILE) /* that the block covers at once */
/* Leaves a thread the registers to have all its loads in flight. */
#define MIN_BLOCKS 4

extern "C" __global__ void __launch_bounds__(TRANSPOSE_THREADS, MIN_BLOCKS)
    transpose(const __grid_constant__ transpose_arguments launch)
{
    /* The padding puts the elements of a column in different banks. */
    __shared__ T tile[TILE][TILE + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)];

    /* No array has 2^32 tiles, and dividing in 64 bits would take longer than the rest. */
    uint32_t across = (launch.columns + TILE - 1) / TILE;
    uint32_t down = (launch.rows + TILE - 1) / TILE;
    uint32_t number = launch.first_tile + blockIdx.x;
    int64_t batch = number / across / down;
    int64_t row = (int64_t)(number / across % down) * TILE;
    int64_t column = (int64_t)(number % across) * TILE;
    int rows = (int)min(launch.rows - row, (int64_t)TILE);
    int columns = (int)min(launch.columns - column, (int64_t)TILE);
    int place = threadIdx.x % TILE;
    int first_line = threadIdx.x / TILE;

    const T *input = (const T *)launch.input + batch * launch.batch_stride +
                     (column + first_line) * launch.column_stride + row + place;
    T held[TILE / LINES];
#pragma unroll
    for (int i = 0; i < TILE / LINES; i++) {
        bool is_inside = place < rows && first_line + i * LINES < columns;
        held[i] = is_inside ? __ldg(input + i * LINES * launch.column_stride) : 0;
    }
#pragma unroll
    for (int i = 0; i < TILE / LINES; i++)
        tile[first_line + i * LINES][place] = held[i];
    __syncthreads();

    T *output = (T *)launch.output + (batch * launch.rows + row + first_line) * launch.columns +
                column + place;
#pragma unroll
    for (int i = 0; i < TILE / LINES; i++) {
        if (place < columns && first_line + i * LINES < rows)
            output[i * LINES * launch.columns] = tile[place][first_line + i * LINES];
    }
}
