/*
 * The running state of each reduction. Compiled for both the CPU and CUDA.
 *
 * DEFINE_<REDUCER>(NAME, T) makes, for terms of type T:
 *
 *     struct NAME;
 *     NAME_result_type;
 *     NAME_empty(identity)             a state with no terms
 *     NAME_add(state, term, index)     indices rise from one call to the next
 *     NAME_merge(state, state)         in any order
 *     NAME_result(state)
 */
#pragma once

#include "gpu/base/portable.h"

/* A reduction whose state is one value. `combined` is the new value, from `a` and `b`. */
#define DEFINE_FOLD(NAME, T, combined)                                      \
    struct NAME {                                                           \
        T value;                                                            \
    };                                                                      \
    typedef T NAME##_result_type;                                           \
    PORTABLE struct NAME NAME##_empty(T identity)                           \
    {                                                                       \
        struct NAME state = {identity};                                     \
        return state;                                                       \
    }                                                                       \
    PORTABLE struct NAME NAME##_add(struct NAME state, T b, int64_t index)  \
    {                                                                       \
        (void)index;                                                        \
        T a = state.value;                                                  \
        state.value = combined;                                             \
        return state;                                                       \
    }                                                                       \
    PORTABLE struct NAME NAME##_merge(struct NAME state, struct NAME other) \
    {                                                                       \
        return NAME##_add(state, other.value, 0);                           \
    }                                                                       \
    PORTABLE T NAME##_result(struct NAME state)                             \
    {                                                                       \
        return state.value;                                                 \
    }

#define DEFINE_SUM(NAME, T) DEFINE_FOLD(NAME, T, a + b)
#define DEFINE_PRODUCT(NAME, T) DEFINE_FOLD(NAME, T, (a) * (b))
#define DEFINE_MINIMUM(NAME, T) DEFINE_FOLD(NAME, T, b < a || b != b ? b : a)
#define DEFINE_MAXIMUM(NAME, T) DEFINE_FOLD(NAME, T, b > a || b != b ? b : a)

/* The index of the first term that no other `beats`. NaN beats every number. */
#define DEFINE_SEARCH(NAME, T, beats)                                                   \
    struct NAME {                                                                       \
        T value;                                                                        \
        int64_t index;                                                                  \
    };                                                                                  \
    typedef int64_t NAME##_result_type;                                                 \
    PORTABLE bool NAME##_beats(T a, T b)                                                \
    {                                                                                   \
        return (a beats b) | ((a != a) & (b == b));                                     \
    }                                                                                   \
    /* If no term beats the identity then all equal it, and the first is the answer. */ \
    PORTABLE struct NAME NAME##_empty(T identity)                                       \
    {                                                                                   \
        struct NAME state = {identity, 0};                                              \
        return state;                                                                   \
    }                                                                                   \
    PORTABLE struct NAME NAME##_add(struct NAME state, T term, int64_t index)           \
    {                                                                                   \
        bool better = NAME##_beats(term, state.value);                                  \
        state.value = better ? term : state.value;                                      \
        state.index = better ? index : state.index;                                     \
        return state;                                                                   \
    }                                                                                   \
    PORTABLE struct NAME NAME##_merge(struct NAME a, struct NAME b)                     \
    {                                                                                   \
        return a.index < b.index ? NAME##_add(a, b.value, b.index)                      \
                                 : NAME##_add(b, a.value, a.index);                     \
    }                                                                                   \
    PORTABLE int64_t NAME##_result(struct NAME state)                                   \
    {                                                                                   \
        return state.index;                                                             \
    }

#define DEFINE_ARGMIN(NAME, T) DEFINE_SEARCH(NAME, T, <)
#define DEFINE_ARGMAX(NAME, T) DEFINE_SEARCH(NAME, T, >)

/*
 * The sum of squared deviations from the mean, in one pass. Terms are summed as offsets from an
 * origin among them, so a large mean cancels nothing. A merge moves the origin near the joint mean.
 */
#define DEFINE_DEVIATIONS(NAME, T)                                            \
    struct NAME {                                                             \
        T count, origin, sum, squares;                                        \
    };                                                                        \
    typedef T NAME##_result_type;                                             \
    PORTABLE struct NAME NAME##_empty(T zero)                                 \
    {                                                                         \
        struct NAME state = {zero, zero, zero, zero};                         \
        return state;                                                         \
    }                                                                         \
    PORTABLE struct NAME NAME##_add(struct NAME state, T term, int64_t index) \
    {                                                                         \
        (void)index;                                                          \
        state.origin = state.count == 0 ? term : state.origin;                \
        T offset = term - state.origin;                                       \
        state.count += 1;                                                     \
        state.sum += offset;                                                  \
        state.squares += offset * offset;                                     \
        return state;                                                         \
    }                                                                         \
    PORTABLE struct NAME NAME##_moved(struct NAME state, T origin)            \
    {                                                                         \
        T shift = state.origin - origin;                                      \
        state.squares += shift * (2 * state.sum + state.count * shift);       \
        state.sum += state.count * shift;                                     \
        state.origin = origin;                                                \
        return state;                                                         \
    }                                                                         \
    PORTABLE struct NAME NAME##_merge(struct NAME a, struct NAME b)           \
    {                                                                         \
        if (a.count == 0 || b.count == 0)                                     \
            return a.count == 0 ? b : a;                                      \
        T share = 1 / (float)(a.count + b.count);                             \
        T mean = a.origin + (a.sum + NAME##_moved(b, a.origin).sum) * share;  \
        a = NAME##_moved(a, mean);                                            \
        b = NAME##_moved(b, mean);                                            \
        a.count += b.count;                                                   \
        a.sum += b.sum;                                                       \
        a.squares += b.squares;                                               \
        return a;                                                             \
    }                                                                         \
    PORTABLE T NAME##_result(struct NAME state)                               \
    {                                                                         \
        T deviations = state.squares - state.sum * (state.sum / state.count); \
        return deviations < 0 ? 0 : deviations;                               \
    }

/*
 * A product of floats, as `value` times 2^(600 `steps`). In another order than from left to right,
 * a part of it could otherwise overflow or underflow where the whole does not.
 */
#define DEFINE_WIDE_PRODUCT(NAME, T)                                              \
    struct NAME {                                                                 \
        T value, steps;                                                           \
    };                                                                            \
    typedef T NAME##_result_type;                                                 \
    PORTABLE struct NAME NAME##_empty(T one)                                      \
    {                                                                             \
        struct NAME state = {one, 0};                                             \
        return state;                                                             \
    }                                                                             \
    PORTABLE struct NAME NAME##_scaled(T value, T steps)                          \
    {                                                                             \
        bool is_small = fabs(value) < 0x1p-300;                                   \
        bool is_large = fabs(value) > 0x1p300;                                    \
        struct NAME state = {value * (is_small   ? 0x1p600                        \
                                      : is_large ? 0x1p-600                       \
                                                 : 1),                            \
                             steps + (is_small   ? -1                             \
                                      : is_large ? 1                              \
                                                 : 0)};                           \
        return state;                                                             \
    }                                                                             \
    PORTABLE struct NAME NAME##_merge(struct NAME a, struct NAME b)               \
    {                                                                             \
        return NAME##_scaled(a.value * b.value, a.steps + b.steps);               \
    }                                                                             \
    PORTABLE struct NAME NAME##_add(struct NAME state, T term, int64_t index)     \
    {                                                                             \
        (void)index;                                                              \
        return NAME##_merge(state, NAME##_scaled(term, 0));                       \
    }                                                                             \
    PORTABLE T NAME##_result(struct NAME state)                                   \
    {                                                                             \
        return ldexp(state.value, 600 * (int)fmin(fmax(state.steps, -3.0), 3.0)); \
    }

/*
 * The root of the sum of squares. Terms whose squares would overflow or underflow are scaled, and
 * summed apart from the rest (Blue, 1978). NaN counts as a middling term.
 */
#define DEFINE_NORM(NAME, T)                                                           \
    struct NAME {                                                                      \
        T small, middling, large;                                                      \
    };                                                                                 \
    typedef T NAME##_result_type;                                                      \
    PORTABLE struct NAME NAME##_empty(T zero)                                          \
    {                                                                                  \
        struct NAME state = {zero, zero, zero};                                        \
        return state;                                                                  \
    }                                                                                  \
    PORTABLE struct NAME NAME##_add(struct NAME state, T term, int64_t index)          \
    {                                                                                  \
        (void)index;                                                                   \
        bool is_small = fabs(term) < 0x1p-480;                                         \
        bool is_large = fabs(term) > 0x1p480;                                          \
        T scaled = term * (is_small ? 0x1p600 : is_large ? 0x1p-600 : 1);              \
        T square = scaled * scaled;                                                    \
        state.small += is_small ? square : 0;                                          \
        state.middling += is_small | is_large ? 0 : square;                            \
        state.large += is_large ? square : 0;                                          \
        return state;                                                                  \
    }                                                                                  \
    PORTABLE struct NAME NAME##_merge(struct NAME a, struct NAME b)                    \
    {                                                                                  \
        a.small += b.small;                                                            \
        a.middling += b.middling;                                                      \
        a.large += b.large;                                                            \
        return a;                                                                      \
    }                                                                                  \
    PORTABLE T NAME##_result(struct NAME state)                                        \
    {                                                                                  \
        if (state.large > 0)                                                           \
            return sqrt(state.large + state.middling * 0x1p-600 * 0x1p-600) * 0x1p600; \
        if (state.middling == 0)                                                       \
            return sqrt(state.small) * 0x1p-600;                                       \
        return sqrt(state.middling + state.small * 0x1p-600 * 0x1p-600);               \
    }
