#pragma once

/*
 * Compiles a loop for AVX2 as well as for the baseline, and picks one when the program loads.
 * Neither fuses a multiplication with an addition. Sanitizers start too late for that choice.
 */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
/* A limit keeps GCC from unrolling a short loop into scalars before it tries to vectorise it. */
#define UNROLL(limit) PRAGMA(GCC unroll limit)
#define PRAGMA(text) _Pragma(#text)
#else
#define VECTORIZED
#define UNROLL(limit)
#endif
