// The midpoint rule for 4 / (1 + x^2) over [0, 1]. The total must start at zero.
__global__ void integrate_pi(double *total, long long steps)
{
    double width = 1.0 / steps;
    double sum = 0;
    long long stride = (long long)gridDim.x * blockDim.x;
    for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < steps; i += stride) {
        double x = (i + 0.5) * width;
        sum += 4 / (1 + x * x);
    }
    atomicAdd(total, sum * width);
}
