/*
 * output[k] = finish(reducer over r of body(inputs at k, r)). The generated source defines, after
 * inputs.cuh: reducer (from accumulators.h), body, finish, term_type, output_type, LANES, UNROLL
 * and MAX_THREADS. If there is one output, it may define an epilogue to run once that is stored.
 *
 * A block is kept_lanes seats by some lanes of terms, laid out so that neighbouring threads read
 * neighbouring memory. An output's terms may also be split among `parts` blocks. Those form teams,
 * and the last of a team to finish merges its states and goes on to a team of teams. Every merge
 * has a fixed order whichever block makes it, so every run gives the same bits.
 */

#include "gpu/cuda/kernels/terms.cuh"

#define OUTPUTS (ALONG_KEPT ? LANES : 1) /* for each thread */
/* The grid is one wave, so all must fit. Many inputs need more registers than that would leave. */
#define MIN_BLOCKS (INPUT_COUNT <= 4 ? RESIDENT_THREADS / MAX_THREADS : 0)

#ifdef FOR_EACH_OUTPUT
#include "gpu/cuda/kernels/folds.cuh"
#else
PORTABLE reducer reducer_start(const arguments &launch)
{
    return reducer_empty(same_bits<term_type>(launch.identity));
}

PORTABLE void reducer_store(const arguments &launch, int64_t kept, reducer state)
{
    ((output_type *)launch.output)[kept] = finish(launch, reducer_result(state));
}
#endif

typedef reducer thread_states[OUTPUTS];

/* A thread's place in its block, and the block's in the grid. */
struct seat {
    int lane;
    int lanes;
    uint32_t group; /* of outputs */
    uint32_t groups;
    uint32_t part;
    index_type kept; /* its first output */
};

PORTABLE seat take_seat(const arguments &launch)
{
    uint32_t kept_lanes = launch.kept_lanes;
    seat seat;
    seat.lanes = blockDim.x / kept_lanes;
    seat.lane = ALONG_KEPT ? threadIdx.x / kept_lanes : threadIdx.x % seat.lanes;
    seat.groups = gridDim.x / launch.parts;
    seat.part = blockIdx.x / seat.groups;
    seat.group = blockIdx.x % seat.groups;
    uint32_t kept_lane = ALONG_KEPT ? threadIdx.x % kept_lanes : threadIdx.x / seat.lanes;
    seat.kept = launch.kept_begin + (int64_t)seat.group * (kept_lanes * OUTPUTS) +
                kept_lane * (LANES_APART ? 1 : OUTPUTS);
    return seat;
}

/* Calls visit(state, its output's index) for those of the thread's outputs that exist. */
template <class Visit>
PORTABLE void for_each_output(const arguments &launch, seat seat, thread_states &states,
                              Visit visit)
{
#pragma unroll
    for (int output = 0; output < OUTPUTS; output++) {
        index_type kept = seat.kept + output * (LANES_APART ? launch.kept_lanes : 1);
        if (kept < (index_type)launch.kept_end)
            visit(states[output], kept);
    }
}

PORTABLE void clear(const arguments &launch, thread_states &states)
{
#pragma unroll
    for (reducer &state : states)
        state = reducer_start(launch);
}

/* The state of the thread that is `distance` further on. The whole warp must call it. */
PORTABLE reducer state_of_neighbour(reducer state, int distance)
{
    int present = blockDim.x - threadIdx.x / WARP * WARP;
    uint32_t mask = present < WARP ? (1u << present) - 1 : EVERY_LANE;
    return shuffled(state, [&](uint32_t word) { return __shfl_down_sync(mask, word, distance); });
}

/* Leaves the states of all lanes with lane 0. */
PORTABLE void merge_lanes(const arguments &launch, seat seat, thread_states &states)
{
    __shared__ reducer handed[OUTPUTS][ALONG_KEPT ? MAX_THREADS / 2 : MAX_THREADS];
#pragma unroll 1
    for (int gap = (1 << (32 - __clz(seat.lanes - 1))) / 2; gap > 0; gap /= 2) {
        bool receives = seat.lane < gap && seat.lane + gap < seat.lanes;
        if (!ALONG_KEPT && gap < WARP) {
            reducer other = state_of_neighbour(states[0], gap);
            if (receives)
                states[0] = reducer_merge(states[0], other);
            continue;
        }
        int receiver = threadIdx.x - gap * (ALONG_KEPT ? launch.kept_lanes : 1);
        __syncthreads();
#pragma unroll
        for (int output = 0; output < OUTPUTS; output++) {
            if (seat.lane >= gap && seat.lane < 2 * gap)
                handed[output][receiver] = states[output];
        }
        __syncthreads();
#pragma unroll
        for (int output = 0; output < OUTPUTS; output++) {
            if (receives)
                states[output] = reducer_merge(states[output], handed[output][threadIdx.x]);
        }
    }
}

/* The scratch has a row for each part, then one for each level of merge_rounds. */
PORTABLE reducer &stored_state(const arguments &launch, int64_t row, int64_t kept)
{
    return ((reducer *)launch.states)[row * launch.row_states + kept - launch.kept_begin];
}

/* The last block sees all that the others stored, and leaves the ticket at zero again. */
PORTABLE bool arrives_last(uint32_t *ticket, uint32_t members)
{
    uint32_t earlier = members;
    __syncthreads();
    if (threadIdx.x == 0)
        asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                     : "=r"(earlier)
                     : "l"(ticket), "r"(members - 1)
                     : "memory");
    return __syncthreads_or(earlier == members - 1);
}

/* Gives true in the one block whose lane 0 ends up with the states of all lanes of all parts. */
PORTABLE bool merge_parts(const arguments &launch, seat seat, thread_states &states)
{
    const uint32_t team_size = seat.lanes * MEMBERS_PER_LANE;
    uint32_t *tickets = launch.tickets + seat.group;
    uint32_t player = seat.part;
    uint32_t players = launch.parts;
    /* A team goes on in the row of its first member, so rows lie ever further apart. */
#pragma unroll 1
    for (int64_t spacing = 1;; spacing *= team_size) {
        merge_lanes(launch, seat, states);
        if (players == 1)
            return true;
        if (seat.lane == 0)
            for_each_output(launch, seat, states, [&](reducer &state, int64_t kept) {
                stored_state(launch, player * spacing, kept) = state;
            });
        uint32_t team = player / team_size;
        uint32_t first = team * team_size;
        uint32_t members = min(team_size, players - first);
        if (!arrives_last(tickets + team * seat.groups, members))
            return false;

        clear(launch, states);
#pragma unroll 1
        for (uint32_t member = seat.lane; member < members; member += seat.lanes)
            for_each_output(launch, seat, states, [&](reducer &state, int64_t kept) {
                state =
                    reducer_merge(state, stored_state(launch, (first + member) * spacing, kept));
            });
        player = team;
        players = (players - 1) / team_size + 1;
        tickets += players * seat.groups;
    }
}

/*
 * Earlier rounds are kept in one level for each bit of the round's number, and merge as carries do
 * in a binary counter, so they too combine pairwise.
 */
PORTABLE void merge_rounds(const arguments &launch, seat seat, thread_states &states)
{
    int64_t level = launch.parts;
#pragma unroll 1
    for (int64_t bits = launch.round; launch.is_last_round ? bits : bits & 1; bits >>= 1, level++) {
        if (bits & 1)
            for_each_output(launch, seat, states, [&](reducer &state, int64_t kept) {
                state = reducer_merge(state, stored_state(launch, level, kept));
            });
    }
    for_each_output(launch, seat, states, [&](reducer &state, int64_t kept) {
        if (launch.is_last_round)
            reducer_store(launch, kept, state);
        else
            stored_state(launch, level, kept) = state;
    });
#ifdef HAS_EPILOGUE
    if (launch.is_last_round && seat.kept == 0)
        epilogue(launch);
#endif
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS, MIN_BLOCKS)
    reduce(const __grid_constant__ arguments launch)
{
    seat seat = take_seat(launch);
    thread_states states;
    clear(launch, states);
    if (seat.kept < launch.kept_end)
        for_each_term(launch, seat.kept, (int64_t)seat.part * seat.lanes + seat.lane,
                      (int64_t)launch.parts * seat.lanes,
                      [&](term_type term, bool is_real, int output, int64_t index) {
                          reducer added = reducer_add(states[output], term, index);
                          if (is_real)
                              states[output] = added;
                      });
    if (merge_parts(launch, seat, states) && seat.lane == 0)
        merge_rounds(launch, seat, states);
}
