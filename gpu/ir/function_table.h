/*
 * Every elementwise function, described once. The CPU backend expands the code into loops, and
 * the CUDA backend pastes it into kernels.
 *
 * A row is (ID, name, arity, typing, cost, code). BOTH has code for floats, then for integers.
 * In the code, `a` and `b` are the operands, T is their type, and U is an unsigned type at least
 * as wide as T and as int, in which integer arithmetic wraps. Cost is in additions, roughly, and
 * decides how much work goes into a chunk; for fmod and its kin it is a bad case, since their time
 * grows with the quotient's exponent. Users cannot call a function with no name.
 */
#pragma once

/* clang-format off */
#define FOR_EACH_FUNCTION(BOTH, FLOAT, INTEGER) \
    BOTH(ADD, "add", 2, SAME, 1, a + b, (U)a + (U)b) \
    BOTH(SUBTRACT, "subtract", 2, SAME, 1, a - b, (U)a - (U)b) \
    BOTH(MULTIPLY, "multiply", 2, SAME, 1, a * b, (U)a * (U)b) \
    BOTH(NEGATIVE, "negative", 1, SAME, 1, -a, 0 - (U)a) \
    BOTH(ABS, "abs", 1, SAME, 1, fabs(a), IS_NEGATIVE(a) ? 0 - (U)a : (U)a) \
    BOTH(SIGN, "sign", 1, SAME, 2, a != a ? a : (T)((a > 0) - (a < 0)), \
         IS_NEGATIVE(a) ? -1 : a != 0) \
    BOTH(MINIMUM, "minimum", 2, SAME, 2, a < b || a != a ? a : b, a < b ? a : b) \
    BOTH(MAXIMUM, "maximum", 2, SAME, 2, a > b || a != a ? a : b, a > b ? a : b) \
    BOTH(FMIN, "fmin", 2, SAME, 2, a < b || b != b ? a : b, a < b ? a : b) \
    BOTH(FMAX, "fmax", 2, SAME, 2, a > b || b != b ? a : b, a > b ? a : b) \
    BOTH(FLOOR, "floor", 1, SAME, 4, floor(a), a) \
    BOTH(CEIL, "ceil", 1, SAME, 4, ceil(a), a) \
    BOTH(TRUNC, "trunc", 1, SAME, 4, trunc(a), a) \
    BOTH(FLOOR_DIVIDE, "floor_divide", 2, NUMERIC, 2000, BY_WIDTH(floor_divide, a, b), \
         ((U)(a / DIVISOR(b)) - ROUNDS_UP(a, DIVISOR(b))) * (b == DIVISOR(b) ? 1 : (U)b)) \
    BOTH(REMAINDER, "remainder", 2, NUMERIC, 2000, BY_WIDTH(remainder, a, b), \
         a % DIVISOR(b) + (ROUNDS_UP(a, DIVISOR(b)) ? b : 0)) \
    BOTH(FMOD, "fmod", 2, NUMERIC, 2000, fmod(a, b), a % DIVISOR(b)) \
    BOTH(POWER, "power", 2, NUMERIC, 200, pow(a, b), \
         integer_power((uint64_t)a, (uint64_t)b, IS_NEGATIVE(b))) \
    BOTH(RECIPROCAL, "reciprocal", 1, NUMERIC, 8, 1 / a, a == 1 || IS_MINUS_ONE(a) ? a : 0) \
    \
    BOTH(EQUAL, "equal", 2, TEST, 1, a == b, a == b) \
    BOTH(NOT_EQUAL, "not_equal", 2, TEST, 1, a != b, a != b) \
    BOTH(LESS, "less", 2, TEST, 1, a < b, a < b) \
    BOTH(LESS_EQUAL, "less_equal", 2, TEST, 1, a <= b, a <= b) \
    BOTH(GREATER, "greater", 2, TEST, 1, a > b, a > b) \
    BOTH(GREATER_EQUAL, "greater_equal", 2, TEST, 1, a >= b, a >= b) \
    BOTH(LOGICAL_NOT, "logical_not", 1, TEST, 1, a == 0, a == 0) \
    BOTH(NONZERO, NULL, 1, TEST, 1, a != 0, a != 0) \
    BOTH(ISNAN, "isnan", 1, TEST, 1, a != a, 0) \
    BOTH(ISINF, "isinf", 1, TEST, 1, fabs(a) == INFINITY, 0) \
    BOTH(ISFINITE, "isfinite", 1, TEST, 1, fabs(a) < INFINITY, 1) \
    BOTH(SIGNBIT, "signbit", 1, TEST, 2, copysign((T)1, a) < 0, IS_NEGATIVE(a)) \
    \
    INTEGER(AND, "bitwise_and", 2, SAME, 1, a & b) \
    INTEGER(OR, "bitwise_or", 2, SAME, 1, a | b) \
    INTEGER(XOR, "bitwise_xor", 2, SAME, 1, a ^ b) \
    INTEGER(INVERT, "invert", 1, SAME, 1, ~a) \
    INTEGER(LEFT_SHIFT, "left_shift", 2, NUMERIC, 2, (U)b < BITS ? (U)a << b : 0) \
    INTEGER(RIGHT_SHIFT, "right_shift", 2, NUMERIC, 2, \
            (U)b < BITS ? (U)(a >> b) : 0 - (U)IS_NEGATIVE(a)) \
    INTEGER(MULTIPLY_HIGH, NULL, 2, SAME, 6, multiply_high((uint64_t)a, (uint64_t)b)) \
    INTEGER(PHILOX, NULL, 2, SAME, 60, philox((uint64_t)a, (uint64_t)b)) \
    INTEGER(PHILOX32, NULL, 2, SAME, 60, philox32((uint64_t)a, (uint64_t)b)) \
    INTEGER(EVEN, NULL, 1, SAME, 1, (U)a & ~(U)1) \
    INTEGER(ODD, NULL, 1, SAME, 1, (U)a | 1) \
    \
    FLOAT(DIVIDE, "divide", 2, QUOTIENT, 10, a / b) \
    FLOAT(DIVIDE_CLOSELY, NULL, 2, QUOTIENT, 8, divide_closely(a, b)) \
    FLOAT(DIVIDE_QUICKLY, NULL, 2, QUOTIENT, 5, divide_quickly(a, b)) \
    FLOAT(SINE_OF_PI_TIMES, NULL, 1, REAL, 20, sine_of_pi_times(a)) \
    FLOAT(SQRT_QUICKLY, NULL, 1, REAL, 4, sqrt_quickly(a)) \
    FLOAT(ROUND_TO_ODD, NULL, 1, REAL, 8, float_rounded_to_odd(a)) \
    FLOAT(RINT, "rint", 1, REAL, 4, rint(a)) \
    FLOAT(COPYSIGN, "copysign", 2, REAL, 1, copysign(a, b)) \
    FLOAT(NEXTAFTER, NULL, 2, REAL, 20, nextafter(a, b)) \
    FLOAT(DEGREES, "degrees", 1, REAL, 1, a * ((T)180 / (T)3.14159265358979323846)) \
    FLOAT(RADIANS, "radians", 1, REAL, 1, a * ((T)3.14159265358979323846 / (T)180)) \
    FLOAT(SQRT, "sqrt", 1, REAL, 12, sqrt(a)) \
    FLOAT(CBRT, "cbrt", 1, REAL, 80, cbrt(a)) \
    FLOAT(HYPOT, "hypot", 2, REAL, 60, HYPOTENUSE(a, b)) \
    FLOAT(EXP, "exp", 1, REAL, 40, exp(a)) \
    FLOAT(EXP2, "exp2", 1, REAL, 40, exp2(a)) \
    FLOAT(EXPM1, "expm1", 1, REAL, 60, expm1(a)) \
    FLOAT(LOG, "log", 1, REAL, 50, log(a)) \
    FLOAT(LOG2, "log2", 1, REAL, 50, log2(a)) \
    FLOAT(LOG10, "log10", 1, REAL, 60, log10(a)) \
    FLOAT(LOG1P, "log1p", 1, REAL, 60, log1p(a)) \
    FLOAT(SIN, "sin", 1, REAL, 80, sin(a)) \
    FLOAT(COS, "cos", 1, REAL, 80, cos(a)) \
    FLOAT(TAN, "tan", 1, REAL, 100, tan(a)) \
    FLOAT(ARCSIN, "arcsin", 1, REAL, 80, asin(a)) \
    FLOAT(ARCCOS, "arccos", 1, REAL, 80, acos(a)) \
    FLOAT(ARCTAN, "arctan", 1, REAL, 80, atan(a)) \
    FLOAT(ARCTAN2, "arctan2", 2, REAL, 120, atan2(a, b)) \
    FLOAT(SINH, "sinh", 1, REAL, 100, sinh(a)) \
    FLOAT(COSH, "cosh", 1, REAL, 100, cosh(a)) \
    FLOAT(TANH, "tanh", 1, REAL, 100, tanh(a)) \
    FLOAT(ARCSINH, "arcsinh", 1, REAL, 120, asinh(a)) \
    FLOAT(ARCCOSH, "arccosh", 1, REAL, 120, acosh(a)) \
    FLOAT(ARCTANH, "arctanh", 1, REAL, 120, atanh(a)) \
    FLOAT(ERF, "erf", 1, REAL, 100, erf(a)) \
    FLOAT(ERFC, "erfc", 1, REAL, 120, erfc(a))

/* The dtypes that functions work on, as X(DTYPE, T, U, ...). Bools use the code for uint8. */
#define FOR_EACH_INTEGER_TYPE(X, ...) \
    X(INT8, int8_t, uint32_t, __VA_ARGS__) \
    X(INT16, int16_t, uint32_t, __VA_ARGS__) \
    X(INT32, int32_t, uint32_t, __VA_ARGS__) \
    X(INT64, int64_t, uint64_t, __VA_ARGS__) \
    X(UINT8, uint8_t, uint32_t, __VA_ARGS__) \
    X(UINT16, uint16_t, uint32_t, __VA_ARGS__) \
    X(UINT32, uint32_t, uint32_t, __VA_ARGS__) \
    X(UINT64, uint64_t, uint64_t, __VA_ARGS__)

#define FOR_EACH_FLOAT_TYPE(X, ...) \
    X(FLOAT32, float, uint32_t, __VA_ARGS__) \
    X(FLOAT64, double, uint64_t, __VA_ARGS__)
/* clang-format on */
