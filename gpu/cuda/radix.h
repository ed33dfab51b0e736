/* Sorts rows with CUB's radix sort. */
#pragma once

#include <cuda_runtime_api.h>

#include "gpu/ir/sort_key.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fewer than 2^32 elements in all. */
struct radix_problem {
    struct key_format format;
    int64_t rows;
    int64_t length;
    bool gives_indices; /* as int64, in place of the elements */
    const void *input;
    void *output;
    char *scratch;
};

/* Needs no GPU, and none of the pointers. */
int64_t radix_scratch_bytes(const struct radix_problem *problem);

cudaError_t radix_sort(const struct radix_problem *problem, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
