#include "gpu/cpu/reducers.h"

#include "gpu/base/macros.h"
#include "gpu/cpu/vectorize.h"
#include "gpu/ir/accumulators.h"

/* NOLINTBEGIN */

/* Four of AVX2's vectors, which hides the latency of each step. */
#define LANES(T) (128 / (int)sizeof(T))

/* clang-format off */

/* Deals the terms out to lanes, and merges those pairwise. */
#define DEFINE_DEALING(NAME, T) \
    PORTABLE struct NAME NAME##_of(T identity, const T *terms, int count) \
    { \
        struct NAME lanes[LANES(T)]; \
        for (int n = 0; n < LANES(T); n++) \
            lanes[n] = NAME##_empty(identity); \
        for (; count >= LANES(T); count -= LANES(T), terms += LANES(T)) { \
            UNROLL(4) for (int n = 0; n < LANES(T); n++) \
                lanes[n] = NAME##_add(lanes[n], terms[n], 0); \
        } \
        for (int n = 0; n < count; n++) \
            lanes[n] = NAME##_add(lanes[n], terms[n], 0); \
        UNROLL(8) for (int width = LANES(T) / 2; width > 0; width /= 2) { \
            UNROLL(1) for (int n = 0; n < width; n++) \
                lanes[n] = NAME##_merge(lanes[n], lanes[n + width]); \
        } \
        return lanes[0]; \
    }

#define DEFINE_FOLDING(NAME, T) \
    DEFINE_DEALING(NAME, T) \
    VECTORIZED static void NAME##_add_run(void *fold, uint64_t identity, const void *terms, \
                                          int64_t first, int count) \
    { \
        struct NAME *state = fold; \
        T value; \
        memcpy(&value, &identity, sizeof value); \
        *state = NAME##_merge(*state, NAME##_of(value, terms, count)); \
    }

/* Finds the extreme first, which is quicker, and its index only if it is the best so far. */
#define DEFINE_SEARCHING(NAME, T, EXTREME) \
    VECTORIZED static void NAME##_add_run(void *search, uint64_t identity, const void *run, \
                                          int64_t first, int count) \
    { \
        struct NAME *state = search; \
        struct EXTREME best = {state->value}; \
        EXTREME##_add_run(&best, identity, run, first, count); \
        if (!NAME##_beats(best.value, state->value)) \
            return; \
        const T *terms = run; \
        for (; count > LANES(T); count -= LANES(T), terms += LANES(T), first += LANES(T)) { \
            uint8_t beaten = 0; \
            UNROLL(1) for (int n = 0; n < LANES(T); n++) \
                beaten += NAME##_beats(best.value, terms[n]); \
            if (beaten < LANES(T)) \
                break; \
        } \
        uint8_t found = LANES(T); \
        for (uint8_t n = 0, end = (uint8_t)smaller(LANES(T), count); n < end; n++) { \
            uint8_t place = NAME##_beats(best.value, terms[n]) ? LANES(T) : n; \
            found = place < found ? place : found; \
        } \
        *state = (struct NAME){best.value, first + found}; \
    }

/* Measures the terms from the first of them to find their mean, and then from the mean. */
#define DEFINE_SPREADING(NAME, T, SUM) \
    PORTABLE struct NAME NAME##_from(T origin, const T *terms, int count) \
    { \
        T sums[LANES(T)] = {0}; \
        T squares[LANES(T)] = {0}; \
        int left = count; \
        for (; left >= LANES(T); left -= LANES(T), terms += LANES(T)) { \
            UNROLL(4) for (int n = 0; n < LANES(T); n++) { \
                sums[n] += terms[n] - origin; \
                squares[n] += (terms[n] - origin) * (terms[n] - origin); \
            } \
        } \
        for (int n = 0; n < left; n++) { \
            sums[n] += terms[n] - origin; \
            squares[n] += (terms[n] - origin) * (terms[n] - origin); \
        } \
        return (struct NAME){count, origin, SUM##_of(0, sums, LANES(T)).value, \
                             SUM##_of(0, squares, LANES(T)).value}; \
    } \
    VECTORIZED static void NAME##_add_run(void *spread, uint64_t identity, const void *terms, \
                                          int64_t first, int count) \
    { \
        struct NAME *state = spread; \
        struct NAME rough = NAME##_from(*(const T *)terms, terms, count); \
        T mean = rough.origin + rough.sum / count; \
        *state = NAME##_merge(*state, NAME##_from(mean, terms, count)); \
    }

/* Most runs have a plain sum of squares that is far from both ends, and so need no scaling. */
#define DEFINE_SQUARING(NAME, T, SUM) \
    DEFINE_DEALING(NAME, T) \
    VECTORIZED static void NAME##_add_run(void *norm, uint64_t identity, const void *run, \
                                          int64_t first, int count) \
    { \
        struct NAME *state = norm; \
        const T *terms = run; \
        T squares[LANES(T)] = {0}; \
        int left = count; \
        for (; left >= LANES(T); left -= LANES(T), terms += LANES(T)) { \
            UNROLL(4) for (int n = 0; n < LANES(T); n++) \
                squares[n] += terms[n] * terms[n]; \
        } \
        for (int n = 0; n < left; n++) \
            squares[n] += terms[n] * terms[n]; \
        T sum = SUM##_of(0, squares, LANES(T)).value; \
        bool is_safe = sum > 0x1p-900 && sum < 0x1p900; \
        *state = NAME##_merge(*state, is_safe ? (struct NAME){.middling = sum} \
                                              : NAME##_of(0, run, count)); \
    }

/* clang-format on */

#define RUN_OF_SUM(DTYPE, T) DEFINE_FOLDING(SUM_##DTYPE, T)
#define RUN_OF_MINIMUM(DTYPE, T) DEFINE_FOLDING(MINIMUM_##DTYPE, T)
#define RUN_OF_MAXIMUM(DTYPE, T) DEFINE_FOLDING(MAXIMUM_##DTYPE, T)
#define RUN_OF_ARGMIN(DTYPE, T) DEFINE_SEARCHING(ARGMIN_##DTYPE, T, MINIMUM_##DTYPE)
#define RUN_OF_ARGMAX(DTYPE, T) DEFINE_SEARCHING(ARGMAX_##DTYPE, T, MAXIMUM_##DTYPE)
#define RUN_OF_DEVIATIONS(DTYPE, T) DEFINE_SPREADING(DEVIATIONS_##DTYPE, T, SUM_##DTYPE)
#define RUN_OF_PRODUCT(DTYPE, T) DEFINE_FOLDING(PRODUCT_##DTYPE, T)
#define RUN_OF_WIDE_PRODUCT(DTYPE, T) DEFINE_FOLDING(WIDE_PRODUCT_##DTYPE, T)
#define RUN_OF_NORM(DTYPE, T) DEFINE_SQUARING(NORM_##DTYPE, T, SUM_##DTYPE)

#define DEFINE_LOOPS(REDUCER, NAME, T, TUNING)                                                    \
    DEFINE_##REDUCER(NAME, T) static void NAME##_clear_all(void *states, uint64_t identity,       \
                                                           int count)                             \
    {                                                                                             \
        T value;                                                                                  \
        memcpy(&value, &identity, sizeof value);                                                  \
        for (int i = 0; i < count; i++)                                                           \
            ((struct NAME *)states)[i] = NAME##_empty(value);                                     \
    }                                                                                             \
    TUNING static void NAME##_add_all(void *restrict states, const void *restrict terms,          \
                                      int64_t index, int count)                                   \
    {                                                                                             \
        struct NAME *state = states;                                                              \
        for (int i = 0; i < count; i++)                                                           \
            state[i] = NAME##_add(state[i], ((const T *)terms)[i], index);                        \
    }                                                                                             \
    static void NAME##_merge_all(void *restrict states, const void *restrict others, int count)   \
    {                                                                                             \
        struct NAME *state = states;                                                              \
        for (int i = 0; i < count; i++)                                                           \
            state[i] = NAME##_merge(state[i], ((const struct NAME *)others)[i]);                  \
    }                                                                                             \
    static void NAME##_result_all(void *results, const void *states, int count)                   \
    {                                                                                             \
        for (int i = 0; i < count; i++)                                                           \
            ((NAME##_result_type *)results)[i] = NAME##_result(((const struct NAME *)states)[i]); \
    }

#define LIST_LOOPS(REDUCER, NAME, DTYPE)                                                  \
    [REDUCER_##                                                                           \
        REDUCER][DTYPE_##DTYPE] = {sizeof(struct NAME), NAME##_clear_all, NAME##_add_all, \
                                   NAME##_add_run,      NAME##_merge_all, NAME##_result_all},

/* AVX2 spends longer shuffling the four fields of a deviation than it saves. */
/* clang-format off */
#define FOR_EACH_ORDERING(DTYPE, T, U, X) \
    X(DTYPE, T, MINIMUM, VECTORIZED) X(DTYPE, T, MAXIMUM, VECTORIZED) \
    X(DTYPE, T, ARGMIN, VECTORIZED) X(DTYPE, T, ARGMAX, VECTORIZED)
#define FOR_EACH_REDUCER(X) \
    X(FLOAT64, double, SUM, VECTORIZED) X(UINT64, uint64_t, SUM, VECTORIZED) \
    X(FLOAT64, double, DEVIATIONS, ) X(FLOAT64, double, NORM, VECTORIZED) \
    X(FLOAT64, double, WIDE_PRODUCT, VECTORIZED) X(UINT64, uint64_t, PRODUCT, VECTORIZED) \
    FOR_EACH_INTEGER_TYPE(FOR_EACH_ORDERING, X) FOR_EACH_FLOAT_TYPE(FOR_EACH_ORDERING, X)
/* clang-format on */

#define DEFINE(DTYPE, T, REDUCER, TUNING) \
    DEFINE_LOOPS(REDUCER, REDUCER##_##DTYPE, T, TUNING) RUN_OF_##REDUCER(DTYPE, T)
FOR_EACH_REDUCER(DEFINE)

#define LIST(DTYPE, T, REDUCER, TUNING) LIST_LOOPS(REDUCER, REDUCER##_##DTYPE, DTYPE)
static const struct reducer_loops loops[REDUCER_COUNT][DTYPE_COUNT] = {FOR_EACH_REDUCER(LIST)};

/* NOLINTEND */

const struct reducer_loops *reducer_loops_find(enum reducer reducer, enum dtype terms)
{
    return &loops[reducer][terms == DTYPE_BOOL ? DTYPE_UINT8 : terms];
}

VECTORIZED double reducer_dot(const float *a, const float *b, int count)
{
    enum { WIDTH = LANES(double) };
    double sums[WIDTH] = {0};
    for (; count >= WIDTH; count -= WIDTH, a += WIDTH, b += WIDTH) {
        UNROLL(4)
        for (int n = 0; n < WIDTH; n++)
            sums[n] += (double)a[n] * b[n];
    }
    for (int n = 0; n < count; n++)
        sums[n] += (double)a[n] * b[n];
    return SUM_FLOAT64_of(0, sums, WIDTH).value;
}
