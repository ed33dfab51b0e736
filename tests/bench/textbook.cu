// Kernels as a first CUDA course writes them. They are rivals, and are meant to stay untuned.

extern "C" __global__ void add(const float *a, const float *b, float *sum, int length)
{
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < length) {
        sum[index] = a[index] + b[index];
    }
}

// x + x^2 + ... + x^8
extern "C" __global__ void polynomial(const double *x, double *y, int length)
{
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < length) {
        const double value = x[index];
        double power = 1.0;
        double sum = 0.0;
        for (int term = 0; term < 8; term++) {
            power *= value;
            sum += power;
        }
        y[index] = sum;
    }
}

extern "C" __global__ void matmul(const float *a, const float *b, float *product, int side)
{
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < side && column < side) {
        float sum = 0.0f;
        for (int inner = 0; inner < side; inner++) {
            sum += a[row * side + inner] * b[inner * side + column];
        }
        product[row * side + column] = sum;
    }
}

// The midpoint rule for 4/(1+x*x). Launch it with 256 threads a block, and add up block_sums.
extern "C" __global__ void pi(double *block_sums, long long steps)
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
