/*
 * Sorts short rows with Batcher's bitonic network. A block takes a tile of whole rows, each padded
 * to a power of two. A thread holds neighbouring items, so most steps stay in its registers.
 * The generated source defines T and U.
 */

#include "gpu/cuda/kernels/arguments.h"

#define HELD_BITS 4
#define HELD (1 << HELD_BITS)
static_assert(HELD * BITONIC_THREADS == BITONIC_TILE);

/* No two items of a tile are equal, which makes the sort stable. */
struct item {
    U key;
    uint32_t place;
};

struct shared_items {
    U keys[BITONIC_TILE];
    uint16_t places[BITONIC_TILE];
};

PORTABLE bool precedes(item a, item b)
{
    if constexpr (sizeof(U) == 4)
        return ((uint64_t)a.key << 32 | a.place) < ((uint64_t)b.key << 32 | b.place);
    return (a.key < b.key) | ((a.key == b.key) & (a.place < b.place));
}

/* By fields, since a choice between whole items would put them in local memory. */
PORTABLE item either(bool takes_a, item a, item b)
{
    return {takes_a ? a.key : b.key, takes_a ? a.place : b.place};
}

/* Of each pair of items in threads `gap` apart, this thread keeps the lesser or the greater. */
PORTABLE void order_across(item (&items)[HELD], int gap, bool descends, shared_items &shared)
{
    bool keeps_lesser = ((threadIdx.x & gap) != 0) == descends;
    auto keep = [&](item &own, item other) {
        own = either(precedes(other, own) == keeps_lesser, other, own);
    };
    if (gap < WARP) {
#pragma unroll
        for (int i = 0; i < HELD; i++)
            keep(items[i], {__shfl_xor_sync(EVERY_LANE, items[i].key, gap),
                            __shfl_xor_sync(EVERY_LANE, items[i].place, gap)});
        return;
    }
#pragma unroll
    for (int i = 0; i < HELD; i++) {
        shared.keys[i * BITONIC_THREADS + threadIdx.x] = items[i].key;
        shared.places[i * BITONIC_THREADS + threadIdx.x] = items[i].place;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < HELD; i++) {
        int other = i * BITONIC_THREADS + (threadIdx.x ^ gap);
        keep(items[i], {shared.keys[other], shared.places[other]});
    }
    __syncthreads();
}

/* Runs of `size` items descend where the place has `descending_bit`, and ascend elsewhere. */
PORTABLE void merge_runs(item (&items)[HELD], int size, int descending_bit, shared_items &shared)
{
    int first = threadIdx.x * HELD;
#pragma unroll 1
    for (int gap = size / 2 / HELD; gap > 0; gap /= 2)
        order_across(items, gap, first & descending_bit, shared);
#pragma unroll
    for (int bit = HELD_BITS - 1; bit >= 0; bit--) {
        const int gap = 1 << bit;
        if (gap >= size)
            continue;
#pragma unroll
        for (int i = 0; i < HELD; i++) {
            if (i & gap)
                continue;
            item low = items[i];
            item high = items[i + gap];
            bool swaps = precedes(high, low) != (((first + i) & descending_bit) != 0);
            items[i] = either(swaps, high, low);
            items[i + gap] = either(swaps, low, high);
        }
    }
}

extern "C" __global__ void __launch_bounds__(BITONIC_THREADS)
    bitonic(const __grid_constant__ bitonic_arguments launch)
{
    __shared__ shared_items shared;
    const int padded = 1 << launch.length_bits;
    const int64_t first_row = (int64_t)blockIdx.x * (BITONIC_TILE >> launch.length_bits);
    const int rows = min(launch.rows - first_row, (int64_t)BITONIC_TILE);
    const int64_t start = first_row * launch.length;
    const T *input = (const T *)launch.input + start;
    auto is_real = [&](int place) {
        return (place & (padded - 1)) < launch.length && place >> launch.length_bits < rows;
    };
    auto position = [&](int place) {
        return (place >> launch.length_bits) * launch.length + (place & (padded - 1));
    };

    item items[HELD];
#pragma unroll
    for (int i = 0; i < HELD; i++) {
        uint32_t place = threadIdx.x * HELD + i;
        items[i] = {is_real(place) ? __ldg(input + position(place)) : (U)0, place};
    }
#pragma unroll
    for (int i = 0; i < HELD; i++)
        items[i].key = is_real(items[i].place) ? (U)key_of(launch.format, items[i].key) : ~(U)0;
#pragma unroll 1
    for (int size = 2; size <= padded; size *= 2)
        merge_runs(items, size, size & (padded - 1), shared);

        /* Through shared memory, so that the writes coalesce. */
#pragma unroll
    for (int i = 0; i < HELD; i++)
        shared.places[threadIdx.x * HELD + i] = items[i].place;
    __syncthreads();
#pragma unroll 8
    for (int place = threadIdx.x; place < BITONIC_TILE; place += BITONIC_THREADS) {
        int source = shared.places[place];
        if (is_real(place) && launch.gives_indices)
            ((int64_t *)launch.output)[start + position(place)] = source & (padded - 1);
        else if (is_real(place))
            ((T *)launch.output)[start + position(place)] = __ldg(input + position(source));
    }
}
