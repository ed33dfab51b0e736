// Writes each cell's own position, as the digits zyx.
__global__ void label_cells(int *cells, dim3 size)
{
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < size.x && y < size.y && z < size.z)
        cells[(z * size.y + y) * size.x + x] = 100 * z + 10 * y + x;
}
