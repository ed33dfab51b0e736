/*
 * Random arrays. Element n is a function of n and the seed alone, so any launch shape on any
 * backend draws the same bits. Users store seeds, so a change to what one gives breaks their work.
 * Neighbours take their words from one block of the stream, which a GPU's thread computes once.
 */

#include <float.h>
#include <math.h>

#include "gpu/array/name.h"
#include "gpu/expr/op.h"

enum { SHAPE, DTYPE, SEED, DISTRIBUTION, LOW, HIGH, MEAN, STD };
enum { UNIFORM, NORMAL, INTEGERS };

/* Counters of an element's second draw start beyond every first draw. */
#define SECOND_DRAW SHAPE_MAX_ELEMENTS

/* Odd, and far from any simple fraction of 2^64, so that nearby seeds never meet in a loop. */
#define SEED_STRIDE 0x9e3779b97f4a7c15

static struct expr *make_key(const struct call *call)
{
    struct builder *builder = call->builder;
    struct expr *seed = expr_weak(builder, call_varying(call, SEED));
    struct expr *round = call->names->find(call->names, builder, NAME_OF_ROUND);
    if (!round || expr_is_weak(round))
        return round ? seed : NULL;
    round = expr_cast(builder, round, DTYPE_UINT64);
    return expr_binary(
        builder, FUNCTION_ADD, seed,
        expr_binary(builder, FUNCTION_MULTIPLY, round, expr_integer(builder, SEED_STRIDE)));
}

static struct expr *positions(const struct call *call, int64_t first)
{
    struct view view = view_row_major(&call->arguments[SHAPE].shape);
    view.offset = first;
    return expr_cast(call->builder, expr_input(call->builder, VALUE_COUNTER, DTYPE_INT64, &view),
                     DTYPE_UINT64);
}

/* The stream's words at those positions, as wide as the dtype: 32 or 64 bits. */
static struct expr *draw(struct builder *builder, struct expr *key, struct expr *at,
                         enum dtype dtype)
{
    bool is_wide = dtype_size(dtype) == 8;
    struct expr *words =
        expr_binary(builder, is_wide ? FUNCTION_PHILOX : FUNCTION_PHILOX32, at, key);
    return expr_cast(builder, words, is_wide ? DTYPE_UINT64 : DTYPE_UINT32);
}

static enum dtype working_dtype(enum dtype dtype)
{
    return dtype == DTYPE_FLOAT64 ? dtype : DTYPE_FLOAT32;
}

static int significant_bits(enum dtype dtype)
{
    static const int bits[] = {
        [DTYPE_FLOAT16] = 11, [DTYPE_BFLOAT16] = 8, [DTYPE_FLOAT32] = 24, [DTYPE_FLOAT64] = 53};
    return bits[dtype];
}

static struct expr *stretch(struct builder *builder, struct expr *a, double scale, double shift)
{
    a = expr_binary(builder, FUNCTION_MULTIPLY, a, expr_real(builder, scale));
    return expr_binary(builder, FUNCTION_ADD, a, expr_real(builder, shift));
}

/* The dtype's greatest value below a finite one of its own. */
static struct scalar just_below(double value, enum dtype dtype)
{
    uint64_t bits = 0;
    scalar_store(scalar_real(value == 0 ? -0.0 : value), dtype, &bits);
    bits = value > 0 ? bits - 1 : bits + 1;
    return scalar_load(dtype, &bits);
}

static struct expr *build_uniform(const struct call *call, enum dtype dtype)
{
    struct builder *builder = call->builder;
    double low = scalar_round(call_number(call, LOW, 0), dtype).real;
    double high = scalar_round(call_number(call, HIGH, 1), dtype).real;
    if (!(low < high && isfinite(high - low)))
        return call_fail(call, HIGH, ERROR_INVALID_REQUEST,
                         "low must be below high, and both finite, in %s", dtype_name(dtype));
    enum dtype working = working_dtype(dtype);
    int bits = significant_bits(dtype);
    struct expr *top = expr_binary(builder, FUNCTION_RIGHT_SHIFT,
                                   draw(builder, make_key(call), positions(call, 0), working),
                                   expr_integer(builder, 8 * dtype_size(working) - bits));
    top = expr_cast(builder, top, high - low > FLT_MAX ? DTYPE_FLOAT64 : working);
    struct expr *unit =
        expr_binary(builder, FUNCTION_MULTIPLY, top, expr_real(builder, ldexp(1, -bits)));
    struct expr *values = expr_cast(builder, stretch(builder, unit, high - low, low), dtype);
    /* Rounding can reach high, which is excluded. */
    return expr_binary(builder, FUNCTION_MINIMUM, values,
                       expr_number(builder, just_below(high, dtype)));
}

/* The Box-Muller transform. Two neighbours share a radius, and lie a quarter turn apart. */
static struct expr *build_normal(const struct call *call, enum dtype dtype)
{
    struct builder *builder = call->builder;
    double mean = scalar_to_double(call_number(call, MEAN, 0));
    double deviation = scalar_to_double(call_number(call, STD, 1));
    if (!(deviation >= 0))
        return call_fail(call, STD, ERROR_INVALID_REQUEST, "std must be 0 or more");

    enum dtype working = working_dtype(dtype);
    int bits = 8 * (int)dtype_size(working);
    double unit = ldexp(1, -bits);
    struct expr *at = positions(call, 0);
    struct expr *key = expr_cast(builder, make_key(call), DTYPE_UINT64);
    struct expr *first = draw(builder, key, expr_unary(builder, FUNCTION_EVEN, at), working);
    struct expr *second = draw(builder, key, expr_unary(builder, FUNCTION_ODD, at), working);
    if (!first || !second)
        return NULL;
    struct expr *above_zero = stretch(builder, expr_cast(builder, first, working), unit, unit);
    struct expr *squared =
        expr_binary(builder, FUNCTION_MULTIPLY, expr_unary(builder, FUNCTION_LOG, above_zero),
                    expr_real(builder, -2));

    struct expr *is_odd = expr_binary(builder, FUNCTION_AND, expr_cast(builder, at, second->dtype),
                                      expr_integer(builder, 1));
    struct expr *turn =
        expr_binary(builder, FUNCTION_ADD, second,
                    expr_binary(builder, FUNCTION_MULTIPLY, is_odd,
                                expr_integer(builder, (wide_integer)1 << (bits - 2))));
    turn = expr_cast(builder, expr_cast(builder, turn, bits == 64 ? DTYPE_INT64 : DTYPE_INT32),
                     working);
    struct expr *cosine =
        expr_unary(builder, FUNCTION_SINE_OF_PI_TIMES,
                   stretch(builder, expr_unary(builder, FUNCTION_ABS, turn), 2 * unit, -0.5));
    struct expr *standard = expr_binary(
        builder, FUNCTION_MULTIPLY, expr_unary(builder, FUNCTION_SQRT_QUICKLY, squared), cosine);
    return expr_cast(builder, stretch(builder, standard, deviation, mean), dtype);
}

/* An offset below `span`: the top word of span times a draw that has 32 bits or more to spare. */
static struct expr *offset_below(const struct call *call, wide_integer span)
{
    struct builder *builder = call->builder;
    struct expr *upper = draw(builder, make_key(call), positions(call, 0), DTYPE_UINT64);
    if (span > UINT64_MAX)
        return upper;
    struct expr *size = expr_integer(builder, span);
    struct expr *top = expr_binary(builder, FUNCTION_MULTIPLY_HIGH, upper, size);
    if (span <= (wide_integer)1 << 32)
        return top;
    struct expr *lower = draw(builder, make_key(call), positions(call, SECOND_DRAW), DTYPE_UINT64);
    struct expr *middle = expr_binary(builder, FUNCTION_MULTIPLY, upper, size);
    struct expr *rest = expr_binary(builder, FUNCTION_MULTIPLY_HIGH, lower, size);
    struct expr *carry = expr_binary(builder, FUNCTION_LESS,
                                     expr_binary(builder, FUNCTION_ADD, middle, rest), middle);
    return expr_binary(builder, FUNCTION_ADD, top, carry);
}

static struct expr *build_integers(const struct call *call, enum dtype dtype)
{
    struct builder *builder = call->builder;
    wide_integer low = 0;
    wide_integer high = 0;
    if (!call->arguments[HIGH].is_given)
        return call_fail(call, HIGH, ERROR_INVALID_REQUEST, "the integers distribution needs high");
    if (!scalar_to_integer(call_number(call, LOW, 0), &low) ||
        !scalar_to_integer(call->arguments[HIGH].number, &high) || low >= high)
        return call_fail(call, HIGH, ERROR_INVALID_REQUEST,
                         "low must be below high, and both integers");
    if (low < scalar_lowest(dtype) || high - 1 > scalar_highest(dtype))
        return call_fail(call, low < scalar_lowest(dtype) ? LOW : HIGH, ERROR_DTYPE_MISMATCH,
                         "the range from low to high does not fit in %s", dtype_name(dtype));
    struct expr *values = expr_binary(builder, FUNCTION_ADD, offset_below(call, high - low),
                                      expr_integer(builder, (uint64_t)low));
    return expr_cast(builder, values, dtype);
}

static struct expr *build_random(const struct call *call)
{
    int distribution = call->arguments[DISTRIBUTION].choice;
    const char *name = call->op->parameters[DISTRIBUTION].choices[distribution];
    for (int parameter = LOW; parameter <= STD; parameter++) {
        if (call->arguments[parameter].is_given && (parameter >= MEAN) != (distribution == NORMAL))
            return call_fail(call, parameter, ERROR_INVALID_REQUEST, "the %s distribution takes %s",
                             name, distribution == NORMAL ? "mean and std" : "low and high");
    }
    bool is_whole = distribution == INTEGERS;
    enum dtype dtype = call_dtype(call, DTYPE, is_whole ? DTYPE_INT64 : DTYPE_FLOAT64);
    if (dtype_is_complex(dtype))
        return call_fail(call, DTYPE, ERROR_DTYPE_MISMATCH,
                         "random gives no complex numbers; draw two parts for complex(x, y)");
    if (dtype_is_float(dtype) == is_whole)
        return call_fail(call, DTYPE, ERROR_DTYPE_MISMATCH,
                         "the %s distribution cannot give %s; use \"distribution\":\"%s\"", name,
                         dtype_name(dtype), is_whole ? "uniform" : "integers");
    if (is_whole)
        return build_integers(call, dtype);
    return distribution == NORMAL ? build_normal(call, dtype) : build_uniform(call, dtype);
}

const struct op op_random = {
    "random",
    "Random numbers from a counter-based generator, Philox4x32-10.",
    (const struct parameter[]){
        {"shape", PARAMETER_SHAPE, REQUIRED, "The result's shape."},
        {"dtype", PARAMETER_DTYPE, KEYWORD, "By default int64 for integers, else float64."},
        {"seed", PARAMETER_SEED, KEYWORD,
         "Fresh by default, and the result carries it. An expression must give it.",
         .may_vary = true},
        {"distribution", PARAMETER_CHOICE, KEYWORD, "uniform by default.",
         (const char *const[]){"uniform", "normal", "integers", NULL}},
        {"low", PARAMETER_NUMBER, KEYWORD, "The least value; 0 by default."},
        {"high", PARAMETER_NUMBER, KEYWORD, "All values are below it; 1 by default for uniform."},
        {"mean", PARAMETER_NUMBER, KEYWORD, "The normal's centre; 0 by default."},
        {"std", PARAMETER_NUMBER, KEYWORD, "The normal's standard deviation; 1 by default."},
        {0},
    },
    "{\"shape\":[2,3],\"seed\":1}",
    build_random,
    .takes_launch_shape = true,
};
