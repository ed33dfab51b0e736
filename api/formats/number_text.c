#include "api/formats/number_text.h"

#include <stdlib.h>
#include <string.h>

#include "api/formats/shortest.h"
#include "gpu/core/digits.h"
#include "gpu/core/scalar.h"

/* Python's repr writes the powers of ten in this range without an exponent. */
#define LOWEST_PLAIN_POWER (-4)
#define HIGHEST_PLAIN_POWER 15

/*
 * JSON readers round to float64 first. The shortest text of this float32 alone, 7.038531e-26, then
 * lands on a tie and goes to its neighbour, so it gets one more digit.
 */
#define TWICE_ROUNDED_BITS 0x15ae43fd
#define TWICE_ROUNDED_TEXT "7.0385307e-26"

static const struct float_layout {
    int exponent_bits;
    int fraction_bits;
} layouts[DTYPE_COUNT] = {
    [DTYPE_FLOAT16] = {5, 10},
    [DTYPE_BFLOAT16] = {8, 7},
    [DTYPE_FLOAT32] = {8, 23},
    [DTYPE_FLOAT64] = {11, 52},
};

/* Each put_ function writes at `end` and returns the new end. */
static char *put_bytes(char *end, const char *bytes, int count)
{
    return mempcpy(end, bytes, (size_t)count);
}

static char *put_zeros(char *end, int count)
{
    memset(end, '0', (size_t)count);
    return end + count;
}

/* Writes the digits with a point after the first `whole`, unless that is all of them. */
static char *put_with_point(char *end, const char *digits, int count, int whole)
{
    end = put_bytes(end, digits, whole);
    if (whole < count)
        *end++ = '.';
    return put_bytes(end, digits + whole, count - whole);
}

static char *put_decimal(char *end, struct decimal decimal)
{
    char digits[MAX_DIGITS];
    int count = (int)(digits_put(digits, decimal.digits, 1) - digits);
    int power = decimal.exponent + count - 1;

    if (power < LOWEST_PLAIN_POWER || power > HIGHEST_PLAIN_POWER) {
        end = stpcpy(put_with_point(end, digits, count, 1), power < 0 ? "e-" : "e+");
        return digits_put(end, (uint64_t)abs(power), 2);
    }
    if (power < 0)
        return put_bytes(put_zeros(stpcpy(end, "0."), -power - 1), digits, count);
    if (decimal.exponent >= 0)
        return stpcpy(put_zeros(put_bytes(end, digits, count), decimal.exponent), ".0");
    return put_with_point(end, digits, count, power + 1);
}

static char *put_float(char *end, enum dtype dtype, const void *element)
{
    struct float_layout layout = layouts[dtype];
    uint64_t bits = 0;
    memcpy(&bits, element, (size_t)dtype_size(dtype));

    uint64_t sign_bit = (uint64_t)1 << (layout.exponent_bits + layout.fraction_bits);
    uint64_t hidden_bit = (uint64_t)1 << layout.fraction_bits;
    uint64_t infinity = sign_bit - hidden_bit;
    uint64_t magnitude = bits & (sign_bit - 1);
    if (magnitude > infinity)
        return stpcpy(end, "\"NaN\"");
    if (magnitude == infinity)
        return stpcpy(end, bits & sign_bit ? "\"-Infinity\"" : "\"Infinity\"");

    if (bits & sign_bit)
        *end++ = '-';
    if (magnitude == 0)
        return stpcpy(end, "0.0");
    if (dtype == DTYPE_FLOAT32 && magnitude == TWICE_ROUNDED_BITS)
        return stpcpy(end, TWICE_ROUNDED_TEXT);

    int binade = (int)(magnitude >> layout.fraction_bits);
    int subnormal_exponent = 2 - (1 << (layout.exponent_bits - 1)) - layout.fraction_bits;
    uint64_t fraction = magnitude & (hidden_bit - 1);
    if (binade == 0)
        return put_decimal(end, shortest_decimal(fraction, subnormal_exponent, false));
    return put_decimal(end, shortest_decimal(hidden_bit | fraction, subnormal_exponent + binade - 1,
                                             fraction == 0 && binade > 1));
}

static char *put_exact(char *end, struct scalar value)
{
    if (value.kind == SCALAR_BOOL)
        return stpcpy(end, value.integer ? "true" : "false");
    if (value.integer < 0)
        *end++ = '-';
    return digits_put(end, (uint64_t)(value.integer < 0 ? -value.integer : value.integer), 1);
}

size_t number_text(char text[static NUMBER_TEXT_SIZE], enum dtype dtype, const void *element)
{
    char *end = dtype_is_float(dtype) ? put_float(text, dtype, element)
                                      : put_exact(text, scalar_load(dtype, element));
    *end = '\0';
    return (size_t)(end - text);
}
