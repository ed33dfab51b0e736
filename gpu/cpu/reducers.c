#include "gpu/cpu/reducers.h"

#include "gpu/cpu/vectorize.h"
#include "gpu/expr/accumulators.h"

/* NOLINTBEGIN */

#define DEFINE_LOOPS(REDUCER, NAME, T)                                                            \
    DEFINE_##REDUCER(NAME, T) static void NAME##_clear_all(void *states, uint64_t identity,       \
                                                           int count)                             \
    {                                                                                             \
        T value;                                                                                  \
        memcpy(&value, &identity, sizeof value);                                                  \
        for (int i = 0; i < count; i++)                                                           \
            ((struct NAME *)states)[i] = NAME##_empty(value);                                     \
    }                                                                                             \
    VECTORIZED static void NAME##_add_all(void *restrict states, const void *restrict terms,      \
                                          int64_t first, int64_t step, int count)                 \
    {                                                                                             \
        struct NAME *state = states;                                                              \
        for (int i = 0; i < count; i++, first += step)                                            \
            state[i] = NAME##_add(state[i], ((const T *)terms)[i], first);                        \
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

#define LIST_LOOPS(REDUCER, NAME, DTYPE)                                                         \
    [REDUCER_##REDUCER][DTYPE_##DTYPE] = {sizeof(struct NAME), NAME##_clear_all, NAME##_add_all, \
                                          NAME##_merge_all, NAME##_result_all},

/* clang-format off */
#define FOR_EACH_ORDERING(DTYPE, T, U, X) \
    X(DTYPE, T, MINIMUM) X(DTYPE, T, MAXIMUM) X(DTYPE, T, ARGMIN) X(DTYPE, T, ARGMAX)
#define FOR_EACH_REDUCER(X) \
    X(FLOAT64, double, SUM) X(UINT64, uint64_t, SUM) X(FLOAT64, double, DEVIATIONS) \
    FOR_EACH_INTEGER_TYPE(FOR_EACH_ORDERING, X) FOR_EACH_FLOAT_TYPE(FOR_EACH_ORDERING, X)
/* clang-format on */

#define DEFINE(DTYPE, T, REDUCER) DEFINE_LOOPS(REDUCER, REDUCER##_##DTYPE, T)
FOR_EACH_REDUCER(DEFINE)

#define LIST(DTYPE, T, REDUCER) LIST_LOOPS(REDUCER, REDUCER##_##DTYPE, DTYPE)
static const struct reducer_loops loops[REDUCER_COUNT][DTYPE_COUNT] = {FOR_EACH_REDUCER(LIST)};

/* NOLINTEND */

const struct reducer_loops *reducer_loops_find(enum reducer reducer, enum dtype terms)
{
    return &loops[reducer][terms == DTYPE_BOOL ? DTYPE_UINT8 : terms];
}
