#include "gpu/cpu/loops.h"

#include "gpu/cpu/vectorize.h"
#include "gpu/ir/arithmetic.h"

/* glibc has vector forms of these, but declares them only under -ffast-math. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define HAS_VECTOR_FORM(name)                                 \
    __attribute__((simd("notinbranch"))) double name(double); \
    __attribute__((simd("notinbranch"))) float name##f(float);
HAS_VECTOR_FORM(exp)
HAS_VECTOR_FORM(log)
HAS_VECTOR_FORM(sin)
HAS_VECTOR_FORM(cos)
/* Most of its other vector forms are less accurate than the plain ones. These are more so. */
#if __GLIBC_PREREQ(2, 35)
__attribute__((simd("notinbranch"))) float sinhf(float);
__attribute__((simd("notinbranch"))) float tanhf(float);
#endif
#endif

#include <tgmath.h>

/* A function's code serves every type, so for some a test is constant or a conversion narrows. */
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused-local-typedefs"
#pragma GCC diagnostic ignored "-Wunused-variable"

/* NOLINTBEGIN */

#define LOOP(name, operand_type, wrapping_type, result_type, arity, code)            \
    VECTORIZED static void name(void *output, const void *first, const void *second, \
                                const void *third, int count)                        \
    {                                                                                \
        typedef operand_type T;                                                      \
        typedef wrapping_type U;                                                     \
        _Pragma("omp simd") for (int i = 0; i < count; i++)                          \
        {                                                                            \
            const T a = ((const T *)first)[i];                                       \
            const T b = arity == 2 ? ((const T *)second)[i] : a;                     \
            ((result_type *)output)[i] = (result_type)(code);                        \
        }                                                                            \
    }

#define RESULT_SAME T
#define RESULT_NUMERIC T
#define RESULT_REAL T
#define RESULT_QUOTIENT T
#define RESULT_TEST uint8_t

/* The loops of function_table.h, named as ADD_INT8 is. */
#define DEFINE_LOOP(DTYPE, type, wrapping_type, ID, arity, typing, code) \
    LOOP(ID##_##DTYPE, type, wrapping_type, RESULT_##typing, arity, code)
#define DEFINE_FLOAT(ID, name, arity, typing, cost, code) \
    FOR_EACH_FLOAT_TYPE(DEFINE_LOOP, ID, arity, typing, code)
#define DEFINE_INTEGER(ID, name, arity, typing, cost, code) \
    FOR_EACH_INTEGER_TYPE(DEFINE_LOOP, ID, arity, typing, code)
#define DEFINE_BOTH(ID, name, arity, typing, cost, float_code, integer_code) \
    DEFINE_FLOAT(ID, name, arity, typing, cost, float_code)                  \
    DEFINE_INTEGER(ID, name, arity, typing, cost, integer_code)
FOR_EACH_FUNCTION(DEFINE_BOTH, DEFINE_FLOAT, DEFINE_INTEGER)

#define LIST_LOOP(DTYPE, type, wrapping_type, ID) [FUNCTION_##ID][DTYPE_##DTYPE] = ID##_##DTYPE,
#define LIST_FLOAT(ID, ...) FOR_EACH_FLOAT_TYPE(LIST_LOOP, ID)
#define LIST_INTEGER(ID, ...) FOR_EACH_INTEGER_TYPE(LIST_LOOP, ID)
#define LIST_BOTH(ID, ...) LIST_FLOAT(ID, ) LIST_INTEGER(ID, )
static loop *const functions[FUNCTION_COUNT][DTYPE_COUNT] = {
    FOR_EACH_FUNCTION(LIST_BOTH, LIST_FLOAT, LIST_INTEGER)};

/* Casts, named as INT8_TO_FLOAT32 is. A cast to an integer does not depend on its sign. */
#define DEFINE_CASTS(DTYPE, type, wrapping_type, whole)               \
    LOOP(DTYPE##_TO_8_BITS, type, wrapping_type, uint8_t, 1, whole)   \
    LOOP(DTYPE##_TO_16_BITS, type, wrapping_type, uint16_t, 1, whole) \
    LOOP(DTYPE##_TO_32_BITS, type, wrapping_type, uint32_t, 1, whole) \
    LOOP(DTYPE##_TO_64_BITS, type, wrapping_type, uint64_t, 1, whole) \
    LOOP(DTYPE##_TO_FLOAT32, type, wrapping_type, float, 1, a)        \
    LOOP(DTYPE##_TO_FLOAT64, type, wrapping_type, double, 1, a)
FOR_EACH_INTEGER_TYPE(DEFINE_CASTS, a)
FOR_EACH_FLOAT_TYPE(DEFINE_CASTS, integer_from_real(a))
LOOP(FLOAT16_TO_FLOAT32, uint16_t, uint32_t, float, 1, float16_to_float(a))
LOOP(BFLOAT16_TO_FLOAT32, uint16_t, uint32_t, float, 1, bfloat16_to_float(a))
LOOP(FLOAT32_TO_FLOAT16, float, uint32_t, uint16_t, 1, float16_from_float(a))
LOOP(FLOAT32_TO_BFLOAT16, float, uint32_t, uint16_t, 1, bfloat16_from_float(a))

#define LIST_CASTS(DTYPE, ...)                           \
    [DTYPE_##DTYPE][DTYPE_UINT8] = DTYPE##_TO_8_BITS,    \
    [DTYPE_##DTYPE][DTYPE_UINT16] = DTYPE##_TO_16_BITS,  \
    [DTYPE_##DTYPE][DTYPE_UINT32] = DTYPE##_TO_32_BITS,  \
    [DTYPE_##DTYPE][DTYPE_UINT64] = DTYPE##_TO_64_BITS,  \
    [DTYPE_##DTYPE][DTYPE_FLOAT32] = DTYPE##_TO_FLOAT32, \
    [DTYPE_##DTYPE][DTYPE_FLOAT64] = DTYPE##_TO_FLOAT64,
static loop *const casts[DTYPE_COUNT][DTYPE_COUNT] = {
    [DTYPE_FLOAT16][DTYPE_FLOAT32] = FLOAT16_TO_FLOAT32,
    [DTYPE_BFLOAT16][DTYPE_FLOAT32] = BFLOAT16_TO_FLOAT32,
    [DTYPE_FLOAT32][DTYPE_FLOAT16] = FLOAT32_TO_FLOAT16,
    [DTYPE_FLOAT32][DTYPE_BFLOAT16] = FLOAT32_TO_BFLOAT16,
    FOR_EACH_INTEGER_TYPE(LIST_CASTS, ) FOR_EACH_FLOAT_TYPE(LIST_CASTS, )};

#define DEFINE_WHERE(T)                                                                      \
    VECTORIZED static void where_##T(void *output, const void *condition, const void *first, \
                                     const void *second, int count)                          \
    {                                                                                        \
        _Pragma("omp simd") for (int i = 0; i < count; i++)                                  \
        {                                                                                    \
            const T a = ((const T *)first)[i];                                               \
            const T b = ((const T *)second)[i];                                              \
            ((T *)output)[i] = ((const uint8_t *)condition)[i] ? a : b;                      \
        }                                                                                    \
    }
DEFINE_WHERE(uint8_t)
DEFINE_WHERE(uint16_t)
DEFINE_WHERE(uint32_t)
DEFINE_WHERE(uint64_t)
static loop *const wheres[] = {
    [1] = where_uint8_t, [2] = where_uint16_t, [4] = where_uint32_t, [8] = where_uint64_t};

#define DEFINE_LOOKUP(T)                                                                      \
    VECTORIZED static void lookup_##T(void *output, const void *positions, const void *table, \
                                      const void *unused, int count)                          \
    {                                                                                         \
        for (int i = 0; i < count; i++)                                                       \
            ((T *)output)[i] = ((const T *)table)[((const int64_t *)positions)[i]];           \
    }
DEFINE_LOOKUP(uint8_t)
DEFINE_LOOKUP(uint16_t)
DEFINE_LOOKUP(uint32_t)
DEFINE_LOOKUP(uint64_t)
DEFINE_LOOKUP(complex128)
static loop *const lookups[] = {[1] = lookup_uint8_t,
                                [2] = lookup_uint16_t,
                                [4] = lookup_uint32_t,
                                [8] = lookup_uint64_t,
                                [16] = lookup_complex128};

#define DEFINE_PARTS(T, pair)                                                                 \
    LOOP(real_##T, pair, uint32_t, T, 1, a.real)                                              \
    LOOP(imaginary_##T, pair, uint32_t, T, 1, a.imaginary)                                    \
    VECTORIZED static void complex_##T(void *output, const void *real, const void *imaginary, \
                                       const void *unused, int count)                         \
    {                                                                                         \
        for (int i = 0; i < count; i++)                                                       \
            ((pair *)output)[i] = (pair){((const T *)real)[i], ((const T *)imaginary)[i]};    \
    }
DEFINE_PARTS(float, complex64)
DEFINE_PARTS(double, complex128)
static loop *const parts[FUNCTION_WHERE][DTYPE_COUNT] = {
    [FUNCTION_COMPLEX] = {[DTYPE_FLOAT32] = complex_float, [DTYPE_FLOAT64] = complex_double},
    [FUNCTION_REAL] = {[DTYPE_COMPLEX64] = real_float, [DTYPE_COMPLEX128] = real_double},
    [FUNCTION_IMAGINARY] = {
        [DTYPE_COMPLEX64] = imaginary_float, [DTYPE_COMPLEX128] = imaginary_double}};

/* NOLINTEND */

loop *loop_find(enum function function, enum dtype from, enum dtype to)
{
    from = from == DTYPE_BOOL ? DTYPE_UINT8 : from;
    if (function == FUNCTION_WHERE)
        return wheres[dtype_size(to)];
    if (function == FUNCTION_LOOKUP)
        return lookups[dtype_size(to)];
    if (function == FUNCTION_CAST)
        return casts[from][dtype_is_float(to) ? to : dtype_unsigned(dtype_size(to))];
    return function < FUNCTION_WHERE ? parts[function][from] : functions[function][from];
}

bool loop_has_vector_form(enum function function)
{
    return function == FUNCTION_EXP || function == FUNCTION_LOG || function == FUNCTION_SIN ||
           function == FUNCTION_COS || function == FUNCTION_SINH || function == FUNCTION_TANH ||
           function == FUNCTION_SINE_OF_PI_TIMES;
}
