/*
 * What a TASK_LIBRARY calls. Its space starts with the members of a batch, which lie one after
 * another in each of its values.
 *
 * A transform's space goes on with its one to three lengths. It does not scale. A real one keeps
 * half of the last axis, and IRFFT, which has only one, may spoil its input.
 *
 * A factorisation's space goes on with m, n and k. It has LAPACK's meaning, for float64 or
 * complex128 in column-major order. It works in place on an m by n matrix, which is its first read
 * and its first write, and writes LAPACK's `info` as an int32 next.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LIBRARY_MAX_AXES 3

enum library_function {
    LIBRARY_FFT,
    LIBRARY_IFFT,
    LIBRARY_RFFT,
    LIBRARY_IRFFT,
    LIBRARY_GETRF, /* also writes the pivots */
    /* Also reads the factors and the pivots. k transposes them; pivots of 0 skip the member. */
    LIBRARY_GETRS,
    LIBRARY_POTRF, /* the lower triangle */
    LIBRARY_GEQRF, /* also writes tau */
    LIBRARY_ORGQR, /* also reads k of tau */
    LIBRARY_SYEVD, /* also writes the values. It leaves the vectors unless k is 0 */
    LIBRARY_GESVD, /* m >= n. Also writes the values and, unless k is 0, k columns of u, and vt */
    LIBRARY_GEEV,  /* also writes complex values and, unless k is 0, the right vectors */
};

static inline bool library_is_transform(enum library_function function)
{
    return function <= LIBRARY_IRFFT;
}

/* One member of a factorisation's batch. */
struct factorisation {
    enum library_function function;
    bool is_complex;
    int m;
    int n;
    int k;
    void *a;
    int *info;
    void *more[3]; /* its further reads or writes */
};

struct task;

/* Given no values, it has only the sizes. */
struct factorisation library_member(const struct task *task, char *const *values, int64_t member);

/* About how many a member takes. */
double library_flops(const struct task *task);
