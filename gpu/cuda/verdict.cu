#include "gpu/cuda/verdict.h"

static __global__ void pass_verdict(const __grid_constant__ verdict test)
{
    bool has_converged = *test.condition;
    int32_t left = --*test.rounds_left;
    *test.has_converged = has_converged;
    for (int i = 0; i < test.handle_count; i++)
        cudaGraphSetConditional(test.handles[i], left > 0 && !has_converged);
}

cudaError_t verdict_enqueue(const verdict *test, cudaStream_t stream)
{
    pass_verdict<<<1, 1, 0, stream>>>(*test);
    return cudaGetLastError();
}
