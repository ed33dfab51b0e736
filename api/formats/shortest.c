/*
 * Raffaello Giulietti's Schubfach method. The reals that round to a float form an interval. In
 * units of the largest power of ten no wider than it, the interval holds at least one integer and
 * at most one multiple of ten. That multiple is the answer if it exists, else the nearest integer.
 */
#include "api/formats/shortest.h"

#include <pthread.h>

#define LOWEST_POWER (-292)
#define HIGHEST_POWER 324

/* Holds 2^128 * 10^325, and leaves over 128 bits in 2^1216 / 10^292. */
#define LIMB_COUNT 20

__extension__ typedef unsigned __int128 uint128;

/* A power of ten lies just under leading_bits * 2^(log2 - 127). */
struct power {
    uint128 leading_bits;
    int log2;
};

/* A fixed-point number, low limb first, whose lowest `fraction_limbs` lie after the point. */
struct big_number {
    uint64_t limbs[LIMB_COUNT];
    int fraction_limbs;
};

static struct power powers[HIGHEST_POWER - LOWEST_POWER + 1];
static pthread_once_t powers_once = PTHREAD_ONCE_INIT;

static struct big_number big_one(int fraction_limbs)
{
    struct big_number one = {.fraction_limbs = fraction_limbs};
    one.limbs[fraction_limbs] = 1;
    return one;
}

static void multiply_by_ten(struct big_number *number)
{
    uint128 carry = 0;
    for (int i = 0; i < LIMB_COUNT; i++) {
        carry += (uint128)number->limbs[i] * 10;
        number->limbs[i] = (uint64_t)carry;
        carry >>= 64;
    }
}

static void divide_by_ten(struct big_number *number)
{
    uint128 remainder = 0;
    for (int i = LIMB_COUNT - 1; i >= 0; i--) {
        remainder = remainder << 64 | number->limbs[i];
        number->limbs[i] = (uint64_t)(remainder / 10);
        remainder %= 10;
    }
}

static struct power power_from(const struct big_number *number)
{
    int top = LIMB_COUNT - 1;
    while (top > 2 && !number->limbs[top])
        top--;
    int zeros = __builtin_clzll(number->limbs[top]);
    uint128 bits = ((uint128)number->limbs[top] << 64 | number->limbs[top - 1]) << zeros;
    bits |= (uint128)number->limbs[top - 2] >> (64 - zeros);
    return (struct power){bits + 1, 64 * (top - number->fraction_limbs) + 63 - zeros};
}

static void compute_powers(void)
{
    struct big_number number = big_one(2);
    for (int exponent = 0; exponent <= HIGHEST_POWER; exponent++) {
        powers[exponent - LOWEST_POWER] = power_from(&number);
        multiply_by_ten(&number);
    }
    number = big_one(LIMB_COUNT - 1);
    for (int exponent = -1; exponent >= LOWEST_POWER; exponent--) {
        divide_by_ten(&number);
        powers[exponent - LOWEST_POWER] = power_from(&number);
    }
}

/* floor(log10(width)) for a width of 2^exponent, or of three quarters of that. */
static int log10_of_width(int exponent, bool three_quarters)
{
    enum { FRACTION_BITS = 22, LOG10_OF_2 = 1262611, LOG10_OF_4_THIRDS = 524031 };
    return (exponent * LOG10_OF_2 - (three_quarters ? LOG10_OF_4_THIRDS : 0)) >> FRACTION_BITS;
}

/*
 * The integer part of value * 2^exponent * power, made odd if there is a fraction, so that it
 * compares with any even number as the exact product would. The power's excess stays within the
 * 64 bits that are dropped.
 */
static uint64_t scale(uint64_t value, int exponent, const struct power *power)
{
    uint128 factor = value << (exponent + power->log2 + 1);
    uint128 low = factor * (uint64_t)power->leading_bits;
    uint128 product = factor * (uint64_t)(power->leading_bits >> 64) + (low >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* The arguments count quarters, and the interval includes its ends. */
static uint64_t best_integer(uint64_t lowest, uint64_t value, uint64_t highest)
{
    uint64_t below = value / 4;
    uint64_t ten_below = below - below % 10;
    if (below >= 10 && 4 * ten_below >= lowest)
        return ten_below;
    if (below >= 10 && 4 * (ten_below + 10) <= highest)
        return ten_below + 10;

    if (4 * below < lowest)
        return below + 1;
    if (4 * (below + 1) > highest)
        return below;
    uint64_t halfway = 4 * below + 2;
    return below + (value == halfway ? below % 2 : value > halfway);
}

struct decimal shortest_decimal(uint64_t significand, int exponent, bool starts_binade)
{
    pthread_once(&powers_once, compute_powers);
    int unit = log10_of_width(exponent, starts_binade);
    const struct power *power = &powers[-unit - LOWEST_POWER];

    /* Ties round to the even significand, so an odd one does not own its interval's ends. */
    uint64_t excluded = significand % 2;
    uint64_t quarters = 4 * significand;
    uint64_t lowest = scale(quarters - (starts_binade ? 1 : 2), exponent, power) + excluded;
    uint64_t highest = scale(quarters + 2, exponent, power) - excluded;

    struct decimal result = {best_integer(lowest, scale(quarters, exponent, power), highest), unit};
    for (; result.digits % 10 == 0; result.digits /= 10)
        result.exponent++;
    return result;
}
