__global__ void plain(const float *a, const float *b, float *c, int rows, int columns)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < rows && column < columns) {
        int i = row * columns + column;
        c[i] = a[i] * b[i];
    }
}

// A pitch is the distance between rows in bytes, as cudaMallocPitch gives it.
template <typename T> __device__ T *row_of(T *matrix, size_t pitch, int row)
{
    return (T *)((char *)matrix + row * pitch);
}

__global__ void pitched(const float *a, const float *b, float *c, size_t pitch, int rows,
                        int columns)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < rows && column < columns)
        row_of(c, pitch, row)[column] =
            row_of(a, pitch, row)[column] * row_of(b, pitch, row)[column];
}
