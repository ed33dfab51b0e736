/* The shortest decimal that rounds to a given binary float, of any width up to float64. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

/*
 * The float is significand * 2^exponent, and not zero. Its neighbours are 2^exponent away, except
 * that the lower one is half as far if `starts_binade`. Of equally short decimals the nearest is
 * returned, without trailing zeros.
 */
struct decimal shortest_decimal(uint64_t significand, int exponent, bool starts_binade);
