/*
 * output[k, r] = finish(sum up to r of body(inputs at k, r)), in one pass, a tile of a row to a
 * block. The generated source defines, after inputs.cuh: body, finish, term_type, sum_type,
 * output_type, OUTPUT_MODE, LANES, UNROLL and MAX_THREADS.
 *
 * A tile needs the sum of all before it. CUB adds up whichever of those are ready, so its rounding
 * varies from run to run. Here the sums form a fixed tree, 32 wide: each tile posts its own, the
 * last of every 32 posts theirs, and so on. A tile then adds the earlier siblings of each of its
 * ancestors, a warp to a level. Like CUB, it counts on blocks starting in order.
 */

#define LEVEL_BITS 5
/* Keeps a thread to 48 registers. On an H200, 64 cost 11% and 40 cost 9%. */
#define MIN_BLOCKS (MAX_THREADS >= 128 ? 1280 / MAX_THREADS : 16)

typedef word<LANES * sizeof(term_type)>::type held_terms;

/* Each half of a sum travels with a flag, in a word that is written whole. */
PORTABLE void post(scan_state *state, sum_type sum)
{
    uint64_t bits = same_bits<uint64_t>(sum);
    asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(state), "l"(bits << 32 | 1),
                 "l"(bits | 1));
}

PORTABLE sum_type await_post(const scan_state *state)
{
    uint64_t low, high;
    do {
        asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                     : "=l"(low), "=l"(high)
                     : "l"(state));
    } while (!(low & high & 1));
    return same_bits<sum_type>(high >> 32 << 32 | low >> 32);
}

struct tree {
    scan_state *states; /* the row's: one level after another */
    int64_t tiles;
    int64_t tile;
    sum_type zero;

    __device__ scan_state *ancestor(int level) const
    {
        scan_state *first = states;
        for (int below = 0; below < level; below++)
            first += ((tiles - 1) >> below * LEVEL_BITS) + 1;
        return first + (tile >> level * LEVEL_BITS);
    }

    /* The whole warp must call it. */
    __device__ sum_type sum_of_earlier_siblings(int level) const
    {
        int earlier = (tile >> level * LEVEL_BITS) % WARP;
        int lane = threadIdx.x % WARP;
        sum_type sum = lane < earlier ? await_post(ancestor(level) - earlier + lane) : zero;
#pragma unroll
        for (int gap = WARP / 2; gap > 0; gap /= 2)
            sum += __shfl_xor_sync(EVERY_LANE, sum, gap);
        return sum;
    }

    /* A post waits only for lower levels, so no tile waits on a chain of others. */
    __device__ sum_type exchange(int level, sum_type own) const
    {
        if (threadIdx.x == 0)
            post(ancestor(0), own);
        sum_type earlier = sum_of_earlier_siblings(level);
        int64_t span = (int64_t)WARP << level * LEVEL_BITS;
        if (((tile + 1) & (span - 1)) == 0 && span < tiles) {
            for (int below = 0; below < level; below++)
                own += sum_of_earlier_siblings(below);
            if (threadIdx.x % WARP == 0)
                post(ancestor(level + 1), own + earlier);
        }
        return earlier;
    }
};

/* Turns each warp's total into the sum of all that comes before the warp. */
PORTABLE sum_type sum_before_warp(const tree &tree, sum_type total)
{
    __shared__ sum_type totals[MAX_THREADS / WARP];
    __shared__ sum_type levels[MAX_THREADS / WARP];
    int warp = threadIdx.x / WARP;
    if (threadIdx.x % WARP == 0)
        totals[warp] = total;
    __syncthreads();
    sum_type before = tree.zero;
    sum_type own = tree.zero;
    for (int other = 0; other < blockDim.x / WARP; other++) {
        before = other == warp ? own : before;
        own += totals[other];
    }

    int level_count = (64 - __clzll(tree.tiles - 1) + LEVEL_BITS - 1) / LEVEL_BITS;
    if (warp < level_count) {
        sum_type earlier = tree.exchange(warp, own);
        if (threadIdx.x % WARP == 0)
            levels[warp] = earlier;
    }
    __syncthreads();
    for (int level = 0; level < level_count; level++)
        before += levels[level];
    return before;
}

/* Gives the warp's total, and turns each pack's total into the sum of the warp's earlier packs. */
PORTABLE sum_type scan_warp(sum_type (&packs)[UNROLL], sum_type zero)
{
    int lane = threadIdx.x % WARP;
    sum_type total = zero;
#pragma unroll
    for (sum_type &sum : packs) {
#pragma unroll
        for (int gap = 1; gap < WARP; gap *= 2) {
            sum_type earlier = __shfl_up_sync(EVERY_LANE, sum, gap);
            sum += lane >= gap ? earlier : zero;
        }
        sum_type whole = __shfl_sync(EVERY_LANE, sum, WARP - 1);
        sum_type earlier = __shfl_up_sync(EVERY_LANE, sum, 1);
        sum = total + (lane > 0 ? earlier : zero);
        total += whole;
    }
    return total;
}

/*
 * N is LANES, or 1 in a row's last tile, where each term may be past the end. A tile spends most of
 * its life waiting for others, so its terms wait in shared memory, and more tiles fit on the chip.
 */
template <int N>
PORTABLE void scan_tile(const arguments &launch, const tree &tree, int64_t row, int64_t first,
                        held_terms (&held)[UNROLL][MAX_THREADS])
{
    const int GROUPS = LANES / N;
    inputs<N> in[UNROLL][GROUPS];
#pragma unroll
    for (int i = 0; i < UNROLL * GROUPS; i++) {
        int64_t term = first + i / GROUPS * WARP * LANES + i % GROUPS;
        in[i / GROUPS][i % GROUPS] =
            read_all<N>(launch, row, N == 1 ? min(term, launch.reduced_end - 1) : term);
    }
    sum_type packs[UNROLL];
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
        pack<term_type, LANES> terms;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            terms.lanes[lane] = body(launch, in[i][lane / N], lane % N);
            packs[i] = lane ? packs[i] + (sum_type)terms.lanes[lane] : (sum_type)terms.lanes[lane];
        }
        held[i][threadIdx.x] = same_bits<held_terms>(terms);
    }

    sum_type before = sum_before_warp(tree, scan_warp(packs, tree.zero));
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
        auto terms = same_bits<pack<term_type, LANES>>(held[i][threadIdx.x]);
        sum_type sum = before + packs[i];
#pragma unroll
        for (int group = 0; group < GROUPS; group++) {
            pack<output_type, N> out;
#pragma unroll
            for (int lane = 0; lane < N; lane++)
                out.lanes[lane] = finish(launch, sum += (sum_type)terms.lanes[group * N + lane]);
            int64_t term = first + i * WARP * LANES + group;
            if (N > 1 || term < launch.reduced_end)
                write<OUTPUT_MODE>(launch, row, term, out);
        }
    }
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS, MIN_BLOCKS)
    scan(const __grid_constant__ arguments launch)
{
    __shared__ held_terms held[UNROLL][MAX_THREADS];
    int64_t tiles = launch.tiles_across[AXIS_EXTENT];
    int64_t number = launch.kept_begin + blockIdx.x;
    int64_t row = quotient(launch.tiles_across, number);
    tree tree = {(scan_state *)launch.states + row * launch.row_states, tiles, number - row * tiles,
                 same_bits<sum_type>(launch.identity)};
    int64_t tile_terms = blockDim.x * (UNROLL * LANES);
    int64_t first = tree.tile * tile_terms + threadIdx.x / WARP * (WARP * UNROLL * LANES) +
                    threadIdx.x % WARP * LANES;
    if ((tree.tile + 1) * tile_terms <= launch.reduced_end)
        scan_tile<LANES>(launch, tree, row, first, held);
    else
        scan_tile<1>(launch, tree, row, first, held);
}
