/* Helpers for the code in function_table.h. Compiled for both the CPU and CUDA. */
#pragma once

#include "gpu/array/half.h"
#include "gpu/base/portable.h"

typedef struct ALIGNED_ON_DEVICE(8) {
    float real;
    float imaginary;
} complex64;

typedef struct ALIGNED_ON_DEVICE(16) {
    double real;
    double imaginary;
} complex128;

/* These speak of T, the operands' type. */
#define BITS (8 * sizeof(T))
#define IS_SIGNED ((T)-1 < (T)1)
#define IS_NEGATIVE(x) (IS_SIGNED && (int64_t)(x) < 0)
/* C's division rounds towards zero; is that one more than Python's? */
#define ROUNDS_UP(a, b) (((a) % (b) != 0) & IS_NEGATIVE((a) ^ (b)))
/* Dividing the lowest integer by -1 traps on x86. */
#define IS_MINUS_ONE(x) (IS_SIGNED && (x) == (T)-1)
/* x, or 1 in place of 0 and -1. With no branch, a thread's lanes can share one reciprocal. */
#define DIVISOR(x) ((T)((U)(x) + ((x) == 0) + 2 * IS_MINUS_ONE(x)))
#define BY_WIDTH(name, a, b) \
    (sizeof(T) == 4 ? (T)name##_float((float)(a), (float)(b)) : (T)name##_double(a, b))

/* Python's % and //, which round towards minus infinity. `f` is the suffix of C's functions. */
#define DEFINE_FLOORED_DIVISION(T, f)                                              \
    PORTABLE T remainder_##T(T a, T b)                                             \
    {                                                                              \
        T rest = fmod##f(a, b);                                                    \
        if (rest == 0)                                                             \
            return copysign##f((T)0, b);                                           \
        return (rest < 0) != (b < 0) ? rest + b : rest;                            \
    }                                                                              \
    PORTABLE T floor_divide_##T(T a, T b)                                          \
    {                                                                              \
        if (b == 0)                                                                \
            return a / b;                                                          \
        T rest = fmod##f(a, b);                                                    \
        T nearly_whole = (a - rest) / b - (T)(rest != 0 && (rest < 0) != (b < 0)); \
        if (nearly_whole == 0)                                                     \
            return copysign##f((T)0, a / b);                                       \
        T below = floor##f(nearly_whole);                                          \
        return nearly_whole - below > (T)0.5 ? below + 1 : below;                  \
    }
DEFINE_FLOORED_DIVISION(float, f)
DEFINE_FLOORED_DIVISION(double, )

/* Wraps. A negative exponent gives the true power's whole part. */
PORTABLE uint64_t integer_power(uint64_t base, uint64_t exponent, bool is_negative)
{
    if (is_negative && base != 1 && base != (uint64_t)-1)
        return 0;
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

/* The whole part modulo 2^64, or INT64_MIN for what no 64-bit integer holds. */
PORTABLE uint64_t integer_from_real(double value)
{
    if (fabs(value) < 0x1p63)
        return (uint64_t)(int64_t)value;
    return value > 0 && value < 0x1p64 ? (uint64_t)value : (uint64_t)INT64_MIN;
}

PORTABLE uint64_t multiply_high(uint64_t a, uint64_t b)
{
#ifdef __CUDACC_RTC__
    return __umul64hi(a, b);
#else
    return (uint64_t)(__extension__(unsigned __int128) a * b >> 64);
#endif
}

/* CUDA's hypot can round the greatest finite numbers up to infinity. */
#define HYPOTENUSE(a, b)                        \
    (fabs(b) < fabs(a) * (T)0x1p-30   ? fabs(a) \
     : fabs(a) < fabs(b) * (T)0x1p-30 ? fabs(b) \
                                      : hypot(a, b))

#ifdef __CUDACC_RTC__

/* About 20 bits of 1 / b. Subnormal divisors and reciprocals count as zero. */
PORTABLE double guess_reciprocal(double b)
{
    double guess;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(b));
    return guess;
}

/* One cubic Newton step, from the guess and 1 - b * guess. */
PORTABLE double refine_reciprocal(double guess, double miss)
{
    return fma(guess, fma(miss, miss, miss), guess);
}

/* Read as a float, it tells a double's size and whether it is NaN, with no float64 instruction. */
PORTABLE float upper_half(double value)
{
    return __int_as_float(__double2hiint(value));
}

/* Six instructions where the exact division takes eight. It differs from that only in near ties. */
PORTABLE double divide_closely(double a, double b)
{
    double guess = guess_reciprocal(b);
    double reciprocal = refine_reciprocal(guess, fma(-b, guess, 1.0));
    double rough = a * reciprocal;
    double quotient = fma(reciprocal, fma(-b, rough, a), rough);
    /* Every special case ends up here as NaN, or as next to nothing. */
    if (__builtin_expect(!(fabsf(upper_half(quotient)) > 1e-30f), 0))
        return a / b;
    return quotient;
}

/* Within about two units in the last place, and with no branch. */
PORTABLE double divide_quickly(double a, double b)
{
    double guess = guess_reciprocal(b);
    double miss = fma(-b, guess, 1.0);
    /* A zero or infinite b makes the miss NaN. Capped, it is finite, and then the guess stands. */
    miss = __hiloint2double(__float_as_int(fminf(upper_half(miss), 1.0f)), __double2loint(miss));
    return a * refine_reciprocal(guess, miss);
}

/* For x from -0.5 to 0.5, which needs no reduction. The polynomial is within 4e-8, relatively. */
PORTABLE float sine_of_pi_times(float x)
{
    float y = x * x;
    float tail = fmaf(fmaf(0.07755864f, y, -0.5982412f), y, 2.5500696f);
    return x * fmaf(fmaf(tail, y, -5.16771f), y, 3.1415927f);
}

PORTABLE double sine_of_pi_times(double x)
{
    return sinpi(x);
}

/* Within a unit in the last place, and with no branch. A subnormal counts as zero. */
PORTABLE float sqrt_quickly(float x)
{
    float root;
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x));
    return root;
}

PORTABLE double sqrt_quickly(double x)
{
    return sqrt(x);
}

#else

#define sqrt_quickly(x) sqrt(x)
#define sine_of_pi_times(x) sin((x) * (T)3.14159265358979323846)
#define divide_closely(a, b) ((a) / (b))
#define divide_quickly(a, b) ((a) / (b))

#endif

/*
 * A key's stream is the blocks of Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) for the
 * counters 0, 1, 2 and so on. This gives its 64-bit words, of which each block has two.
 */
PORTABLE uint64_t philox(uint64_t index, uint64_t key)
{
    uint32_t word0 = (uint32_t)(index >> 1);
    uint32_t word1 = (uint32_t)(index >> 33);
    uint32_t word2 = 0;
    uint32_t word3 = 0;
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t first = (uint64_t)0xd2511f53 * word0;
        uint64_t second = (uint64_t)0xcd9e8d57 * word2;
        word0 = (uint32_t)(second >> 32) ^ word1 ^ ((uint32_t)key + round * 0x9e3779b9);
        word1 = (uint32_t)second;
        word2 = (uint32_t)(first >> 32) ^ word3 ^ ((uint32_t)(key >> 32) + round * 0xbb67ae85);
        word3 = (uint32_t)first;
    }
    return index & 1 ? (uint64_t)word3 << 32 | word2 : (uint64_t)word1 << 32 | word0;
}

/* The same stream, as 32-bit words. */
PORTABLE uint32_t philox32(uint64_t index, uint64_t key)
{
    uint64_t both = philox(index >> 1, key);
    return (uint32_t)(index & 1 ? both >> 32 : both);
}
