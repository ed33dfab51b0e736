// The baseline for `integrate`: the midpoint rule for 4/(1+x*x) as a first CUDA course writes it.
// It is meant to stay untuned. Launch it with 256 threads a block; the host adds up block_sums.
extern "C" __global__ void textbook_pi(double *block_sums, long long steps)
{
    __shared__ double sums[256];
    const double width = 1.0 / steps;
    const long long stride = (long long)gridDim.x * blockDim.x;

    double sum = 0.0;
    for (long long step = blockIdx.x * blockDim.x + threadIdx.x; step < steps; step += stride) {
        const double x = (step + 0.5) * width;
        sum += 4.0 / (1.0 + x * x);
    }
    sums[threadIdx.x] = sum;
    __syncthreads();

    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) {
            sums[threadIdx.x] += sums[threadIdx.x + half];
        }
        __syncthreads();
    }
    if (threadIdx.x == 0) {
        block_sums[blockIdx.x] = sums[0] * width;
    }
}
