/*
 * Reads a formula's inputs and constants. The generated source defines, before this:
 *
 *     KEPT_RANK, RANK        the kept axes, and all of them
 *     INPUT_COUNT, WORD_COUNT
 *     ALONG_KEPT             whether a thread's lanes are outputs, rather than terms of one output
 *     FOR_EACH_INPUT(X)      X(number, type, access mode, whether it is a counter)
 */
#pragma once

#include "gpu/cuda/kernels/arguments.h"
#include "gpu/cuda/kernels/pack.cuh"
#include "gpu/expr/arithmetic.h"

struct arguments : formula_header {
    int64_t words[WORD_COUNT];
};

template <class T> PORTABLE T constant(const arguments &launch, int number)
{
    return same_bits<T>(launch.words[CONSTANT_WORD(RANK, INPUT_COUNT, number)]);
}

/* How far an element of a group of axes lies from the first. Division is by multiplication. */
template <int FIRST, int LAST>
PORTABLE int64_t distance(const arguments &launch, int input, int64_t index)
{
    const int strides = INPUT_WORD(RANK, input) + 1;
    int64_t sum = 0;
#pragma unroll
    for (int axis = LAST - 1; axis > FIRST; axis--) {
        const int64_t *words = launch.words + axis * AXIS_WORDS;
        int64_t carried = __umul64hi(index, words[AXIS_MULTIPLIER]) >> (int)words[AXIS_SHIFT];
        sum += (index - carried * words[AXIS_EXTENT]) * launch.words[strides + axis];
        index = carried;
    }
    if constexpr (FIRST < LAST)
        sum += index * launch.words[strides + FIRST];
    return sum;
}

/* N elements that are consecutive in memory, or the same N numbers from a counter. */
template <class T, int N, bool IS_COUNTER>
PORTABLE pack<T, N> read_packed(const arguments &launch, int input, int64_t kept, int64_t reduced)
{
    int64_t start = launch.words[INPUT_WORD(RANK, input)];
    int64_t position = distance<0, KEPT_RANK>(launch, input, kept) +
                       distance<KEPT_RANK, RANK>(launch, input, reduced);
    pack<T, N> result;
    if constexpr (IS_COUNTER) {
        result.lanes[0] = (T)(start + position);
#pragma unroll
        for (int lane = 1; lane < N; lane++)
            result.lanes[lane] = result.lanes[0] + (T)lane;
    } else {
        result = load_pack<N>((const T *)start + position);
    }
    return result;
}

template <class T, int N, access_mode MODE, bool IS_COUNTER>
PORTABLE pack<T, N> read(const arguments &launch, int input, int64_t kept, int64_t reduced)
{
    pack<T, N> result;
    if constexpr (MODE == ACCESS_PACKED) {
        result = read_packed<T, N, IS_COUNTER>(launch, input, kept, reduced);
    } else {
#pragma unroll
        for (int lane = 0; lane < N; lane++) {
            int step = MODE == ACCESS_SCATTERED ? lane : 0;
            result.lanes[lane] =
                read_packed<T, 1, IS_COUNTER>(launch, input, kept + (ALONG_KEPT ? step : 0),
                                              reduced + (ALONG_KEPT ? 0 : step))
                    .lanes[0];
        }
    }
    return result;
}

template <int N> struct inputs {
#define DECLARE(number, T, mode, is_counter) pack<T, N> input##number;
    FOR_EACH_INPUT(DECLARE)
};

template <int N> PORTABLE inputs<N> read_all(const arguments &launch, int64_t kept, int64_t reduced)
{
#define READ(number, T, mode, is_counter) \
    read<T, N, mode, is_counter>(launch, number, kept, reduced),
    return {FOR_EACH_INPUT(READ)};
}
