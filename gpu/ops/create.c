/* Arrays made from a few numbers. */

#include <math.h>

#include "gpu/expr/fold.h"
#include "gpu/expr/op.h"

enum { FILL_SHAPE, FILL_VALUE, FILL_DTYPE };

static struct expr *build_fill(const struct call *call)
{
    struct number value = call_varying(call, FILL_VALUE);
    enum dtype dtype = call_dtype(call, FILL_DTYPE, number_dtype(value));
    struct expr *constant = call_blame(call, FILL_VALUE, expr_typed(call->builder, value, dtype));
    return expr_broadcast(call->builder, constant, &call->arguments[FILL_SHAPE].shape);
}

const struct op op_fill = {
    "fill",
    "An array with every element the same.",
    (const struct parameter[]){
        {"shape", PARAMETER_SHAPE, REQUIRED, "The result's shape."},
        {"value", PARAMETER_NUMBER, REQUIRED, "Each element.", .takes_complex = true,
         .may_vary = true},
        {"dtype", PARAMETER_DTYPE, OPTIONAL,
         "By default the value's: bool, int64, float64 or complex128."},
        {0},
    },
    "{\"shape\":[2,3],\"value\":1.5}",
    build_fill,
    .takes_launch_shape = true,
};

const struct op op_full = {
    "full",
    "fill, by NumPy's names.",
    (const struct parameter[]){
        {"shape", PARAMETER_SHAPE, REQUIRED, "The result's shape."},
        {"fill_value", PARAMETER_NUMBER, REQUIRED, "Each element.", .takes_complex = true,
         .may_vary = true},
        {"dtype", PARAMETER_DTYPE, OPTIONAL,
         "By default the value's: bool, int64, float64 or complex128."},
        {0},
    },
    "{\"shape\":[2,3],\"fill_value\":1.5}",
    build_fill,
    .takes_launch_shape = true,
};

/* first + n * step, for each n below the count. */
static struct expr *progression(struct builder *builder, struct expr *first, struct expr *step,
                                int64_t count)
{
    if (!first)
        return NULL;
    struct shape shape = shape_vector(count);
    enum dtype counting = dtype_is_float(first->dtype) ? DTYPE_FLOAT64 : DTYPE_INT64;
    struct expr *n = expr_cast(builder, expr_counter(builder, counting, &shape), first->dtype);
    return expr_binary(builder, FUNCTION_ADD, first,
                       expr_binary(builder, FUNCTION_MULTIPLY, n, step));
}

static struct scalar calculate(struct scalar a, enum function function, struct scalar b)
{
    fold(function, a, b, &a);
    return a;
}

enum { ARANGE_START, ARANGE_STOP, ARANGE_STEP, ARANGE_DTYPE };

static struct expr *arange_of_integers(const struct call *call, struct scalar start,
                                       struct scalar step, int64_t count, enum dtype dtype)
{
    struct builder *builder = call->builder;
    wide_integer first = 0;
    wide_integer stride = 0;
    if (!scalar_to_integer(start, &first) || !scalar_to_integer(step, &stride))
        return call_fail(call, ARANGE_DTYPE, ERROR_DTYPE_MISMATCH,
                         "%s needs a whole start and step", dtype_name(dtype));
    struct scalar span =
        calculate(scalar_integer(stride), FUNCTION_MULTIPLY, scalar_integer(larger(count - 1, 0)));
    struct scalar last = calculate(scalar_integer(first), FUNCTION_ADD, span);
    if (count > 0 && !(expr_constant(builder, start, dtype) && expr_constant(builder, last, dtype)))
        return call_blame(call, ARANGE_DTYPE, NULL);

    /* In uint64, a negative step wraps to the right answer. */
    struct expr *from = expr_constant(builder, scalar_integer((uint64_t)first), DTYPE_UINT64);
    return progression(builder, from, expr_integer(builder, (uint64_t)stride), count);
}

/* NumPy steps by the difference of the first two elements, once they are rounded to the dtype. */
static struct expr *arange_of_reals(struct builder *builder, struct scalar start,
                                    struct scalar step, int64_t count, enum dtype dtype)
{
    struct scalar first = scalar_round(start, dtype);
    struct scalar second = scalar_round(calculate(start, FUNCTION_ADD, step), dtype);
    return progression(builder, expr_constant(builder, first, dtype_working(dtype)),
                       expr_real(builder, count > 1 ? second.real - first.real : 0), count);
}

static struct expr *build_arange(const struct call *call)
{
    struct scalar start = call_number(call, ARANGE_START, 0);
    struct scalar stop = call_number(call, ARANGE_STOP, 0);
    struct scalar step = call_number(call, ARANGE_STEP, 1);
    if (scalar_to_double(step) == 0)
        return call_fail(call, ARANGE_STEP, ERROR_INVALID_REQUEST, "step cannot be 0");

    bool are_whole =
        start.kind != SCALAR_REAL && stop.kind != SCALAR_REAL && step.kind != SCALAR_REAL;
    struct scalar back = calculate(start, FUNCTION_SUBTRACT, stop);
    back = calculate(back, are_whole ? FUNCTION_FLOOR_DIVIDE : FUNCTION_DIVIDE, step);
    double steps = -floor(scalar_to_double(back));
    if (!(steps <= (double)SHAPE_MAX_ELEMENTS) || !isfinite(scalar_to_double(start)))
        return call_fail(call, ARANGE_STOP, ERROR_INVALID_REQUEST,
                         "the range is not finite, or has more than 2^56 elements");

    /* An infinite step still leaves the start. */
    bool has_start =
        (scalar_to_double(stop) - scalar_to_double(start)) * scalar_to_double(step) > 0;
    int64_t count = (int64_t)fmax(steps, has_start);
    enum dtype dtype = call_dtype(call, ARANGE_DTYPE, are_whole ? DTYPE_INT64 : DTYPE_FLOAT64);
    struct expr *result =
        dtype_is_inexact(dtype)
            ? arange_of_reals(call->builder, start, step, count, dtype_of_part(dtype))
            : arange_of_integers(call, start, step, count, dtype);
    return expr_cast(call->builder, result, dtype);
}

const struct op op_arange = {
    "arange",
    "Evenly spaced values from start up to, but not including, stop.",
    (const struct parameter[]){
        {"start", PARAMETER_NUMBER, OPTIONAL, "The first value; 0 by default."},
        {"stop", PARAMETER_NUMBER, REQUIRED, "The end of the range."},
        {"step", PARAMETER_NUMBER, OPTIONAL, "The spacing; 1 by default."},
        {"dtype", PARAMETER_DTYPE, OPTIONAL, "By default int64 for integers, else float64."},
        {0},
    },
    "{\"start\":0,\"stop\":10,\"step\":2}",
    build_arange,
    .takes_launch_shape = true,
};

enum { LINSPACE_START, LINSPACE_STOP, LINSPACE_NUM, LINSPACE_DTYPE };

static struct expr *build_linspace(const struct call *call)
{
    struct builder *builder = call->builder;
    double start = scalar_to_double(call->arguments[LINSPACE_START].number);
    double stop = scalar_to_double(call->arguments[LINSPACE_STOP].number);
    const struct argument *num = &call->arguments[LINSPACE_NUM];
    int64_t count = num->is_given ? num->count : 50;
    enum dtype dtype = call_dtype(call, LINSPACE_DTYPE, DTYPE_FLOAT64);
    if (!isfinite(stop - start))
        return call_fail(call, LINSPACE_STOP, ERROR_INVALID_REQUEST, "the range is not finite");
    if (!scalar_fits(scalar_real(floor(start)), dtype) ||
        !scalar_fits(scalar_real(floor(stop)), dtype))
        return call_fail(call, LINSPACE_DTYPE, ERROR_DTYPE_MISMATCH, "the range does not fit in %s",
                         dtype_name(dtype));

    int64_t steps = larger(count - 1, 1);
    struct expr *first = expr_constant(builder, scalar_real(start), DTYPE_FLOAT64);
    struct expr *step = expr_real(builder, (stop - start) / (double)steps);
    struct expr *values = progression(builder, first, step, count);

    /* Rounding would miss the end. */
    struct shape shape = shape_vector(count);
    struct expr *is_last = expr_binary(builder, FUNCTION_EQUAL, expr_integer(builder, steps),
                                       expr_counter(builder, DTYPE_INT64, &shape));
    values = expr_where(builder, is_last, expr_real(builder, stop), values);
    if (!dtype_is_inexact(dtype) && dtype != DTYPE_BOOL)
        values = expr_unary(builder, FUNCTION_FLOOR, values);
    return expr_cast(builder, values, dtype);
}

const struct op op_linspace = {
    "linspace",
    "A given number of evenly spaced values, both ends included.",
    (const struct parameter[]){
        {"start", PARAMETER_NUMBER, REQUIRED, "The first value."},
        {"stop", PARAMETER_NUMBER, REQUIRED, "The last value."},
        {"num", PARAMETER_COUNT, OPTIONAL, "How many; 50 by default."},
        {"dtype", PARAMETER_DTYPE, KEYWORD, "float64 by default."},
        {0},
    },
    "{\"start\":0,\"stop\":1,\"num\":5}",
    build_linspace,
    .takes_launch_shape = true,
};
