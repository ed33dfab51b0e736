/*
 * The same sums as scan.cuh, for many rows that are each shorter than its tiles. A warp takes some
 * whole rows as one run, so its accesses coalesce whatever their length, and starts afresh wherever
 * a row does. The generated source defines what it does for scan.cuh.
 */

/* `carried` is the sum that the last lane had reached, and `column` the term's place in its row. */
PORTABLE sum_type scan_segments(sum_type sum, int column, sum_type carried)
{
    int lane = threadIdx.x % WARP;
    int reach = min(lane, column);
#pragma unroll
    for (int gap = 1; gap < WARP; gap *= 2) {
        sum_type earlier = __shfl_up_sync(EVERY_LANE, sum, gap);
        if (gap <= reach)
            sum += earlier;
    }
    return column > lane ? carried + sum : sum;
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS)
    segments(const __grid_constant__ arguments launch)
{
    int64_t warp = ((int64_t)blockIdx.x * blockDim.x + threadIdx.x) / WARP;
    int64_t first_row = launch.kept_begin + warp * launch.kept_lanes;
    if (first_row >= launch.kept_end)
        return;
    const int length = launch.tiles_across[AXIS_EXTENT];
    const int count = (int)min(launch.kept_end - first_row, (int64_t)launch.kept_lanes) * length;
    sum_type carried = 0;
#pragma unroll 1
    for (int first = 0; first < count; first += UNROLL * WARP) {
        /* Lanes past the end repeat the last term. */
        index_type rows[UNROLL];
        int columns[UNROLL];
        inputs<1> in[UNROLL];
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            int place = min(first + i * WARP + (int)threadIdx.x % WARP, count - 1);
            int row = quotient(launch.tiles_across, place);
            rows[i] = first_row + row;
            columns[i] = place - row * length;
            in[i] = read_all<1>(launch, rows[i], columns[i]);
        }
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            sum_type sum = scan_segments(body(launch, in[i], 0), columns[i], carried);
            carried = __shfl_sync(EVERY_LANE, sum, WARP - 1);
            if (first + i * WARP + threadIdx.x % WARP < count)
                write<OUTPUT_MODE>(launch, rows[i], columns[i],
                                   pack<output_type, 1>{finish(launch, sum)});
        }
    }
}
