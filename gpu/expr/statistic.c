#include "gpu/expr/statistic.h"

#include <math.h>

#include "gpu/expr/arrange.h"
#include "gpu/expr/complex_statistics.h"
#include "gpu/expr/nan_statistics.h"

static const struct {
    const char *name;
    enum reducer reducer;
} statistics[STATISTIC_COUNT] = {
    [STATISTIC_SUM] = {"sum", REDUCER_SUM},
    [STATISTIC_MEAN] = {"mean", REDUCER_SUM},
    [STATISTIC_MIN] = {"min", REDUCER_MINIMUM},
    [STATISTIC_MAX] = {"max", REDUCER_MAXIMUM},
    [STATISTIC_ARGMIN] = {"argmin", REDUCER_ARGMIN},
    [STATISTIC_ARGMAX] = {"argmax", REDUCER_ARGMAX},
    [STATISTIC_VAR] = {"var", REDUCER_DEVIATIONS},
    [STATISTIC_STD] = {"std", REDUCER_DEVIATIONS},
    [STATISTIC_NORM] = {"norm", REDUCER_SUM},
    [STATISTIC_ANY] = {"any", REDUCER_MAXIMUM},
    [STATISTIC_ALL] = {"all", REDUCER_MINIMUM},
    [STATISTIC_PROD] = {"prod", REDUCER_PRODUCT},
};

const char *statistic_name(enum statistic statistic)
{
    return statistics[statistic].name;
}

/* Integers of either sign add and multiply as uint64, which wraps as they would. */
static struct expr *widen(struct builder *builder, struct expr *a)
{
    if (!a)
        return NULL;
    /* The first cast gives a bare number its dtype, so that a negative one wraps. */
    return expr_cast(builder, expr_cast(builder, a, a->dtype),
                     dtype_is_inexact(a->dtype) ? dtype_double(a->dtype) : DTYPE_UINT64);
}

/* Reduces the terms and casts the result. */
static struct reduction plain(struct builder *builder, enum reducer reducer, struct expr *terms,
                              unsigned axes, enum dtype dtype)
{
    struct expr *finish = expr_cast(builder, lower_reduced(builder, reducer, terms), dtype);
    return (struct reduction){reducer, terms, axes, finish};
}

struct reduction statistic_sum(struct builder *builder, struct expr *a, unsigned axes)
{
    if (!a)
        return (struct reduction){0};
    enum dtype dtype = a->dtype;
    if (!dtype_is_inexact(dtype))
        dtype = dtype_kind(dtype) == KIND_UNSIGNED ? DTYPE_UINT64 : DTYPE_INT64;
    return plain(builder, REDUCER_SUM, widen(builder, a), axes, dtype);
}

struct reduction statistic_sum_of_products(struct builder *builder, struct expr *a, struct expr *b,
                                           unsigned axes)
{
    if (!a || !b)
        return (struct reduction){0};
    enum dtype dtype = dtype_promote(a->dtype, b->dtype);
    a = widen(builder, expr_cast(builder, a, dtype));
    b = widen(builder, expr_cast(builder, b, dtype));
    return plain(builder, REDUCER_SUM, expr_binary(builder, FUNCTION_MULTIPLY, a, b), axes, dtype);
}

/* The statistics that are computed in float64 whatever the input. */
static struct reduction real_valued(struct builder *builder, enum statistic statistic,
                                    struct expr *a, unsigned axes, double divisor)
{
    enum reducer reducer = statistics[statistic].reducer;
    struct expr *terms = expr_cast(builder, a, DTYPE_FLOAT64);
    struct expr *finish = lower_reduced(builder, reducer, terms);
    if (statistic == STATISTIC_NORM)
        terms = expr_binary(builder, FUNCTION_MULTIPLY, terms, terms);
    else
        finish = expr_binary(builder, FUNCTION_DIVIDE, finish, expr_real(builder, divisor));
    if (statistic == STATISTIC_NORM || statistic == STATISTIC_STD)
        finish = expr_unary(builder, FUNCTION_SQRT, finish);
    finish = expr_cast(builder, finish, dtype_is_float(a->dtype) ? a->dtype : DTYPE_FLOAT64);
    return (struct reduction){reducer, terms, axes, finish};
}

static struct reduction recipe(struct builder *builder, enum statistic statistic, struct expr *a,
                               unsigned axes, double divisor)
{
    enum reducer reducer = statistics[statistic].reducer;
    enum dtype working = dtype_working(a->dtype);
    switch (statistic) {
    case STATISTIC_SUM:
        return statistic_sum(builder, a, axes);
    case STATISTIC_PROD: {
        struct reduction product = statistic_sum(builder, a, axes);
        product.reducer = dtype_is_float(a->dtype) ? REDUCER_WIDE_PRODUCT : reducer;
        return product;
    }
    case STATISTIC_NORM: /* the square of any narrower number fits in float64 */
        return a->dtype == DTYPE_FLOAT64
                   ? plain(builder, REDUCER_NORM, expr_cast(builder, a, working), axes, working)
                   : real_valued(builder, statistic, a, axes, divisor);
    case STATISTIC_MIN:
    case STATISTIC_MAX:
        return plain(builder, reducer, expr_cast(builder, a, working), axes, a->dtype);
    case STATISTIC_ARGMIN:
    case STATISTIC_ARGMAX:
        return plain(builder, reducer, expr_cast(builder, a, working), axes, DTYPE_INT64);
    case STATISTIC_ANY:
    case STATISTIC_ALL:
        return plain(builder, reducer, expr_cast(builder, a, DTYPE_BOOL), axes, DTYPE_BOOL);
    default:
        return real_valued(builder, statistic, a, axes, divisor);
    }
}

struct expr *statistic_lower(struct builder *builder, const struct reduction *reduction,
                             const struct shape *shape)
{
    if (!reduction->finish)
        return NULL;
    if (dtype_is_complex(reduction->finish->dtype))
        return complex_sum(builder, reduction, shape);
    struct expr *output = lower_output(builder, reduction->finish->dtype, shape);
    return lower_reduction(builder, reduction, output, 0) ? output : NULL;
}

static bool choose_axes(const struct shape *shape, const struct statistic_options *options,
                        unsigned *axes, struct error *error)
{
    *axes = options->has_axes ? 0 : ~0U;
    for (int i = 0; options->has_axes && i < options->axes.rank; i++) {
        int axis = 0;
        /* NumPy lets a 0-d array pass for a vector here. */
        if (!shape_axis(shape->rank ? shape : &(struct shape){1, {1}}, options->axes.extents[i],
                        &axis, error))
            return false;
        if (*axes >> axis & 1)
            return fail(error, ERROR_INVALID_REQUEST, "axis %d is given twice", axis);
        *axes |= 1U << axis;
    }
    return true;
}

struct expr *statistic_compute(struct builder *builder, enum statistic statistic, struct expr *a,
                               const struct statistic_options *options)
{
    unsigned axes = 0;
    if (!a || !choose_axes(&a->shape, options, &axes, builder->error))
        return NULL;

    struct shape shape = {0};
    int64_t count = 1;
    for (int axis = 0; axis < a->shape.rank; axis++) {
        bool is_reduced = axes >> axis & 1;
        count *= is_reduced ? a->shape.extents[axis] : 1;
        if (!is_reduced || options->keepdims)
            shape.extents[shape.rank++] = is_reduced ? 1 : a->shape.extents[axis];
    }
    if (count == 0 && statistic >= STATISTIC_MIN && statistic <= STATISTIC_ARGMAX)
        return fail_null(builder->error, ERROR_SHAPE_MISMATCH,
                         "%s has no answer over an empty axis; the shape is %s",
                         statistic_name(statistic), shape_text(&a->shape).text);

    if (dtype_is_complex(a->dtype))
        return complex_statistic(builder, statistic, a, options, axes, &shape);
    if (options->mask || (options->skips_nan && dtype_is_float(a->dtype)))
        return arrange_reshape(builder, missing_statistic(builder, statistic, a, options), &shape);
    double divisor = fmax((double)count - options->ddof, 0);
    struct reduction reduction = recipe(builder, statistic, a, axes, divisor);
    return statistic_lower(builder, &reduction, &shape);
}

struct expr *statistic_running_sum(struct builder *builder, struct expr *a,
                                   const struct statistic_options *options)
{
    unsigned axes = 0;
    if (!a || !choose_axes(&a->shape, options, &axes, builder->error))
        return NULL;
    if (dtype_is_complex(a->dtype)) {
        a = lower_to_input(builder, a);
        struct expr *real =
            statistic_running_sum(builder, expr_part(builder, FUNCTION_REAL, a), options);
        return expr_complex(
            builder, real,
            statistic_running_sum(builder, expr_part(builder, FUNCTION_IMAGINARY, a), options));
    }
    struct reduction sum = statistic_sum(builder, a, axes);
    sum.terms = expr_cast(builder, a, dtype_working(a->dtype));
    struct expr *sums = lower_scan(builder, &sum);
    return options->has_axes && a->shape.rank > 0 ? sums : arrange_flatten(builder, sums);
}

struct expr *statistic_dot(struct builder *builder, struct expr *a, struct expr *b)
{
    if (!a || !b)
        return NULL;
    if (a->shape.rank != 1 || !shape_equal(&a->shape, &b->shape))
        return fail_null(builder->error, ERROR_SHAPE_MISMATCH,
                         "dot takes two vectors of one length, not %s and %s",
                         shape_text(&a->shape).text, shape_text(&b->shape).text);
    struct reduction reduction = statistic_sum_of_products(builder, a, b, 1);
    return statistic_lower(builder, &reduction, &(struct shape){0});
}
