/* The kernel that ends each round of a loop in a graph, and says whether another should follow. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The pointers are to the device's memory. */
struct verdict {
    int32_t *rounds_left;
    bool *has_converged;
    int handle_count;
    cudaGraphConditionalHandle handles[2];
    const bool *condition;
};

cudaError_t verdict_enqueue(const struct verdict *verdict, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
