/*
 * output[position(inputs at k)] = body(inputs at k), unless that position is negative. The
 * generated source defines, after inputs.cuh: body, position, output_type and MAX_THREADS.
 */

extern "C" __global__ void __launch_bounds__(MAX_THREADS)
    scatter(const __grid_constant__ arguments launch)
{
    int64_t next = launch.kept_begin + (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (next >= launch.kept_end)
        return;
    inputs<1> in = read_all<1>(launch, next, 0);
    int64_t place = position(launch, in, 0);
    if (place >= 0)
        ((output_type *)launch.output)[place] = body(launch, in, 0);
}
