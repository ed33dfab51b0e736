/*
 * DEPTH iterations of a stencil in one pass. A strip is TILE_ROWS rows, one for each warp, of each
 * of some planes. A warp walks through the planes. Each row that it loads goes through every stage
 * of every iteration, and each of those keeps in registers the few planes that it still needs.
 * Neighbours in a row come by shuffle, and those in other rows through shared memory.
 *
 * Errors creep in from a strip's sides, so strips overlap by a halo. The compiler drops the fields
 * that nothing needs. The generated source also defines stageN, and:
 *
 *     FOR_EACH_STAGE(X)      X(number, its first word, its reach in planes, its reach in rows, and
 *                            a bit for each plane and for each field that it reads in other rows)
 */

#include "gpu/cuda/kernels/stencil.cuh"

#define THREADS (TILE_ROWS > 1 ? TILE_ROWS * WARP : STRIP_THREADS)

/* Takes in a row, at the end of the window. */
template <int REACH> PORTABLE void slide(cells *window, cells row)
{
#pragma unroll
    for (int i = 0; i < 2 * REACH; i++)
        window[i] = window[i + 1];
    window[2 * REACH] = row;
}

/* Its two halves take turns, so that one barrier does for each exchange. */
PORTABLE uint4 *room_for(int turn)
{
    __shared__ uint4 room[2][THREADS];
    return room[turn & 1];
}

/* Fills in one field of the rows on each side. */
template <int REACH, class T> PORTABLE void exchange(cells *row, T cell::*field, int turn)
{
    pack<T, COLUMNS> elements;
    typedef typename word<sizeof elements>::type bits;
    bits *shown = (bits *)room_for(turn);
#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
        elements.lanes[i] = row->lanes[i].*field;
    shown[threadIdx.x] = same_bits<bits>(elements);
    __syncthreads();
#pragma unroll
    for (int down = -REACH; down <= REACH; down++) {
        elements = same_bits<pack<T, COLUMNS>>(shown[(threadIdx.x + down * WARP) % THREADS]);
#pragma unroll
        for (int i = 0; down != 0 && i < COLUMNS; i++)
            row[down].lanes[i].*field = elements.lanes[i];
    }
}

template <void STAGE(const stage_words *, neighbours, bool, cell &), int DEEP, int DOWN,
          unsigned PLANES, unsigned FIELDS>
PORTABLE cells advance(const strips_arguments &launch, int word, const share &own, int z,
                       const cells *window, int &turn)
{
    constexpr int ROWS = 2 * DOWN + 1;
    cells rows[(2 * DEEP + 1) * ROWS];
#pragma unroll
    for (int plane = 0; plane <= 2 * DEEP; plane++) {
        rows[plane * ROWS + DOWN] = window[plane];
#define EXCHANGE(number, ...)           \
    if constexpr (FIELDS >> number & 1) \
        if (PLANES >> plane & 1)        \
            exchange<DOWN>(rows + plane * ROWS + DOWN, &cell::field##number, turn++);
        FOR_EACH_FIELD(EXCHANGE)
    }
    return run_stage<STAGE>(launch, word, own, z, rows + DEEP * ROWS + DOWN, ROWS);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    strips(const __grid_constant__ strips_arguments launch)
{
    const int strip =
        TILE_ROWS > 1 ? blockIdx.x : blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP;
    const int slab = strip / (launch.strips.y * launch.strips.x);
    if (TILE_ROWS == 1 && slab >= launch.strips.z)
        return;
    const int front = HAS_PLANES ? slab * launch.strip_planes : 0;
    const int back = HAS_PLANES ? min(front + launch.strip_planes, launch.size.z) : 1;
    const share own = share_of(launch, strip);

    /* Iterations that keep no planes can share their code. */
    constexpr int LEVELS = HALO_Z ? DEPTH : 1;
#define DECLARE_WINDOWS(number, word, deep, ...) cells windows##number[LEVELS][2 * deep + 1] = {};
    FOR_EACH_STAGE(DECLARE_WINDOWS)
    /* The compiler would not start a load ahead of a barrier. */
    constexpr bool LOOKS_AHEAD = HAS_PLANES && TILE_ROWS > 1;
    cells next = load_row(launch, own, front - HALO_Z);
    int turn = 0;
    constexpr int COPIES = UNROLL;
#pragma unroll COPIES
    for (int newest = front - HALO_Z; newest < back + HALO_Z; newest++) {
        int z = newest;
        cells row = LOOKS_AHEAD ? next : load_row(launch, own, z);
        next = load_row(launch, own, z + 1);
#pragma unroll LEVELS
        for (int level = 0; level < DEPTH; level++) {
#define ADVANCE(number, word, deep, ...)                                  \
    slide<deep>(windows##number[level % LEVELS], row);                    \
    z -= deep;                                                            \
    row = advance<stage##number, deep, __VA_ARGS__>(launch, word, own, z, \
                                                    windows##number[level % LEVELS], turn);
            FOR_EACH_STAGE(ADVANCE)
            row = carry_over(row);
        }
        if (z >= front)
            store_row(launch, own, z, row);
    }
}
