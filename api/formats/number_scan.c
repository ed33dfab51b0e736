/*
 * Michael Eisel's and Daniel Lemire's method: the digits times the leading bits of a power of ten
 * decide the rounding, unless the product lies next to a tie. Those few numbers go to strtod.
 */
#include "api/formats/number_scan.h"

#include <float.h>
#include <string.h>

#include "api/formats/powers.h"
#include "gpu/core/macros.h"

#define SHORT_DIGITS 1000000000000
#define MAX_EXPONENT (DBL_MAX_10_EXP - NUMBER_MAX_DIGITS)
/* More than the product's error, in units of its last bit. */
#define TIE_MARGIN 4
#define EACH_BYTE(byte) (UINT64_MAX / 0xff * (byte))
#define ENDLESS_EXPONENT 100000

struct cursor {
    const char *next;
    const char *end;
};

static bool at_digit(const struct cursor *cursor)
{
    return cursor->next < cursor->end && is_digit(*cursor->next);
}

static bool accept(struct cursor *cursor, char wanted)
{
    bool found = cursor->next < cursor->end && *cursor->next == wanted;
    cursor->next += found;
    return found;
}

/* Whether it is a minus. */
static inline bool accept_sign(struct cursor *cursor)
{
    char byte = cursor->next < cursor->end ? *cursor->next : '\0';
    cursor->next += is_sign(byte);
    return byte == '-';
}

/* Takes eight digits at once, by summing pairs of digits, then pairs of those, within one word. */
static inline bool accept_eight_digits(struct cursor *cursor, uint64_t *value)
{
    uint64_t word = 0;
    if (cursor->end - cursor->next < (ptrdiff_t)sizeof word)
        return false;
    memcpy(&word, cursor->next, sizeof word);
    word ^= EACH_BYTE('0');
    if ((word | (word + EACH_BYTE(0x80 - 10))) & EACH_BYTE(0x80))
        return false;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *value = *value * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
    cursor->next += sizeof word;
    return true;
}

/* The value wraps around beyond NUMBER_MAX_DIGITS. Returns the count of digits. */
static inline ptrdiff_t accept_digits(struct cursor *cursor, uint64_t *value)
{
    const char *start = cursor->next;
    while (accept_eight_digits(cursor, value))
        continue;
    while (at_digit(cursor))
        *value = *value * 10 + (uint64_t)(*cursor->next++ - '0');
    return cursor->next - start;
}

static inline bool accept_exponent(struct cursor *cursor, ptrdiff_t *exponent)
{
    struct cursor ahead = *cursor;
    if (!accept(&ahead, 'e') && !accept(&ahead, 'E'))
        return false;
    bool is_negative = accept_sign(&ahead);
    if (!at_digit(&ahead))
        return false;
    ptrdiff_t value = 0;
    for (; at_digit(&ahead); ahead.next++)
        value = value < ENDLESS_EXPONENT ? value * 10 + (*ahead.next - '0') : value;
    *exponent += is_negative ? -value : value;
    *cursor = ahead;
    return true;
}

static ptrdiff_t leading_zeros(struct cursor number, char point)
{
    ptrdiff_t count = 0;
    accept_sign(&number);
    for (; number.next < number.end && (*number.next == '0' || *number.next == point);
         number.next++)
        count += *number.next == '0';
    return count;
}

/* digits * 10^exponent, unless that is near a tie or near the ends of float64's range. */
static bool round_quickly(uint64_t digits, ptrdiff_t exponent, double *value)
{
    /* Short decimals are a quotient of two exact doubles, which division rounds once. */
    static const double divisors[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10};
    if (digits < SHORT_DIGITS && (size_t)-exponent < COUNT_OF(divisors)) {
        *value = (double)(int64_t)digits / divisors[-exponent];
        return true;
    }
    *value = 0;
    if (digits == 0)
        return true;
    if (exponent < LOWEST_POWER || exponent > MAX_EXPONENT)
        return false;
    const struct power *power = power_of_ten((int)exponent);
    int zeros = __builtin_clzll(digits);
    uint128 factor = digits << zeros;
    uint128 product = factor * (uint64_t)(power->leading_bits >> 64) +
                      (factor * (uint64_t)power->leading_bits >> 64);
    uint64_t high = (uint64_t)(product >> 64);
    int carry = (int)(high >> 63);

    int dropped = 63 - DBL_MANT_DIG + carry;
    uint64_t half = (uint64_t)1 << (dropped - 1);
    uint128 tie = (uint128)((high & -(2 * half)) | half) << 64;
    if (product + TIE_MARGIN - tie <= 2 * TIE_MARGIN)
        return false;
    /* The significand's leading one, and any carry out of it, add to the exponent's field. */
    uint64_t significand = ((high >> (dropped - 1)) + 1) >> 1;
    int field = power->log2 + 63 - zeros + carry + DBL_MAX_EXP - 2;
    uint64_t bits = ((uint64_t)field << (DBL_MANT_DIG - 1)) + significand;
    memcpy(value, &bits, sizeof bits);
    return true;
}

static size_t scan_slowly(const char *text, size_t length, char point, struct scalar *scalar)
{
    char copy[NUMBER_MAX_LENGTH + 1];
    memcpy(copy, text, length);
    copy[length] = '\0';
    char *mark = strchr(copy, point);
    if (mark)
        *mark = '.';
    return scalar_parse(copy, scalar) ? length : 0;
}

size_t number_scan_tail(const char *text, size_t length, char point, struct number_head head,
                        struct scalar *scalar)
{
    struct cursor cursor = {text + head.length, text + length};
    uint64_t digits = head.digits;
    ptrdiff_t count = (ptrdiff_t)head.length - is_sign(*text);
    bool has_point = accept(&cursor, point);
    ptrdiff_t exponent = has_point ? -accept_digits(&cursor, &digits) : 0;
    count -= exponent;
    if (count == 0)
        return 0;
    bool is_real = accept_exponent(&cursor, &exponent) || has_point;
    length = (size_t)(cursor.next - text);
    if (length > NUMBER_MAX_LENGTH)
        return 0;

    double value = 0;
    bool fits =
        count <= NUMBER_MAX_DIGITS ||
        count - leading_zeros((struct cursor){text, cursor.next}, point) <= NUMBER_MAX_DIGITS;
    if (!fits || (is_real && !round_quickly(digits, exponent, &value)))
        return scan_slowly(text, length, point, scalar);
    /* Member by member: copying a whole scalar that was just built stalls the processor. */
    int sign = 1 - 2 * (*text == '-');
    scalar->kind = is_real ? SCALAR_REAL : SCALAR_INTEGER;
    if (is_real)
        scalar->real = sign * value;
    else
        scalar->integer = sign * (wide_integer)digits;
    return length;
}
