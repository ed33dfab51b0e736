/*
 * output[k] = body(inputs at k), right for any grid and block. The generated source defines, after
 * inputs.cuh: body, output_type, IS_PLACED, OUTPUT_MODE, LANES, UNROLL and MAX_THREADS.
 */

template <int N> PORTABLE void map_lanes(const arguments &launch, int64_t first, inputs<N> in)
{
#ifdef FOR_EACH_OUTPUT
    store_all(launch, first, map_all(launch, in));
#else
    pack<output_type, N> out;
#pragma unroll
    for (int lane = 0; lane < N; lane++)
        out.lanes[lane] = body(launch, in, lane);
    if constexpr (IS_PLACED)
        write<OUTPUT_MODE>(launch, first, 0, out);
    else
        store_pack((output_type *)launch.output + first, out);
#endif
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS)
    map(const __grid_constant__ arguments launch)
{
    int64_t stride = (int64_t)gridDim.x * blockDim.x * LANES;
    int64_t next = launch.kept_begin + ((int64_t)blockIdx.x * blockDim.x + threadIdx.x) * LANES;
#pragma unroll 1
    for (; UNROLL > 1 && next + (UNROLL - 1) * stride + LANES <= launch.kept_end;
         next += UNROLL * stride) {
        inputs<LANES> in[UNROLL];
#pragma unroll
        for (int i = 0; i < UNROLL; i++)
            in[i] = read_all<LANES>(launch, next + i * stride, 0);
#pragma unroll
        for (int i = 0; i < UNROLL; i++)
            map_lanes(launch, next + i * stride, in[i]);
    }
#pragma unroll 1
    for (; next + LANES <= launch.kept_end; next += stride)
        map_lanes(launch, next, read_all<LANES>(launch, next, 0));
    if constexpr (LANES > 1) {
        /* At most one thread is left with part of a pack. */
#pragma unroll 1
        for (; next < launch.kept_end; next++)
            map_lanes(launch, next, read_all<1>(launch, next, 0));
    }
}
