#include "gpu/expr/complex_statistics.h"

#include <float.h>
#include <math.h>

#include "gpu/expr/arrange.h"
#include "gpu/expr/complex.h"
#include "gpu/expr/join.h"

struct expr *complex_sum(struct builder *builder, const struct reduction *sum,
                         const struct shape *shape)
{
    struct expr *parts[2];
    for (int i = 0; i < 2; i++) {
        struct reduction part = statistic_sum(
            builder, expr_part(builder, i ? FUNCTION_IMAGINARY : FUNCTION_REAL, sum->terms),
            sum->axes);
        parts[i] = statistic_lower(builder, &part, shape);
    }
    return expr_cast(builder, expr_complex(builder, parts[0], parts[1]), sum->finish->dtype);
}

static struct expr *every_other(struct builder *builder, struct expr *a, int axis, int64_t start)
{
    int64_t stop = a->shape.extents[axis] / 2 * 2;
    struct slice slice = {axis + 1};
    for (int i = 0; i <= axis; i++)
        slice.items[i] =
            (struct slice_item){SLICE_RANGE, i == axis, i == axis, start, stop, 1 + (i == axis)};
    return arrange_slice(builder, a, &slice);
}

/* Multiplies neighbours until one element is left. The work halves each time. */
static struct expr *product_along(struct builder *builder, struct expr *a, int axis)
{
    int64_t extent = a->shape.extents[axis];
    if (extent == 1)
        return a;
    struct expr *rest[] = {expr_binary(builder, FUNCTION_MULTIPLY, every_other(builder, a, axis, 0),
                                       every_other(builder, a, axis, 1)),
                           arrange_cut(builder, a, axis, extent / 2 * 2, extent)};
    a = join_along(builder, rest, 2, axis);
    return a ? product_along(builder, a, axis) : NULL;
}

static struct expr *product_over(struct builder *builder, struct expr *a, unsigned axes,
                                 const struct shape *shape)
{
    for (int axis = a ? a->shape.rank - 1 : 0; a && axis >= 0; axis--)
        a = axes >> axis & 1 ? product_along(builder, a, axis) : a;
    return arrange_reshape(builder, a, shape);
}

static struct expr *direction(struct builder *builder, struct expr *a, struct expr *size)
{
    size = expr_binary(builder, FUNCTION_MAXIMUM, size, expr_real(builder, DBL_TRUE_MIN));
    return expr_complex(
        builder, expr_binary(builder, FUNCTION_DIVIDE, expr_part(builder, FUNCTION_REAL, a), size),
        expr_binary(builder, FUNCTION_DIVIDE, expr_part(builder, FUNCTION_IMAGINARY, a), size));
}

static struct expr *product(struct builder *builder, struct expr *a,
                            const struct statistic_options *options, unsigned axes,
                            const struct shape *shape)
{
    struct expr *one = expr_constant(builder, scalar_integer(1), a->dtype);
    if (!one || shape_elements(&a->shape) == 0)
        return expr_broadcast(builder, one, shape);
    if (options->skips_nan)
        a = expr_where(builder, expr_unary(builder, FUNCTION_ISNAN, a), one, a);
    if (options->mask)
        a = expr_where(builder, options->mask, a, one);
    a = expr_cast(builder, a, DTYPE_COMPLEX128);
    struct expr *plain = product_over(builder, a, axes, shape);

    /* That is the more exact, unless it left the range of floats, which these factors cannot. */
    struct expr *sizes = expr_unary(builder, FUNCTION_ABS, a);
    struct expr *turns = product_over(builder, direction(builder, a, sizes), axes, shape);
    struct expr *size = statistic_compute(builder, STATISTIC_PROD, sizes, options);
    struct expr *safe = expr_binary(builder, FUNCTION_MULTIPLY, turns, size);
    struct expr *gap =
        expr_unary(builder, FUNCTION_ABS, expr_binary(builder, FUNCTION_SUBTRACT, plain, safe));
    struct expr *is_near =
        expr_binary(builder, FUNCTION_LESS, gap,
                    expr_binary(builder, FUNCTION_MULTIPLY, size, expr_real(builder, 1e-11)));
    safe = expr_where(builder, expr_unary(builder, FUNCTION_ISFINITE, size), safe, plain);
    return expr_cast(builder, expr_where(builder, is_near, plain, safe), one->dtype);
}

struct expr *complex_statistic(struct builder *builder, enum statistic statistic, struct expr *a,
                               const struct statistic_options *options, unsigned axes,
                               const struct shape *shape)
{
    if (statistic == STATISTIC_PROD)
        return product(builder, a, options, axes, shape);
    if (statistic == STATISTIC_ANY || statistic == STATISTIC_ALL)
        return statistic_compute(builder, statistic, expr_cast(builder, a, DTYPE_BOOL), options);
    if (statistic >= STATISTIC_MIN && statistic <= STATISTIC_ARGMAX)
        return complex_refuse(builder, statistic_name(statistic));
    if (options->skips_nan) /* both parts or neither */
        a = expr_where(builder, expr_unary(builder, FUNCTION_ISNAN, a),
                       expr_number(builder, scalar_complex(NAN, NAN)), a);
    struct expr *x =
        statistic_compute(builder, statistic, expr_part(builder, FUNCTION_REAL, a), options);
    struct expr *y =
        statistic_compute(builder, statistic, expr_part(builder, FUNCTION_IMAGINARY, a), options);
    if (statistic == STATISTIC_SUM || statistic == STATISTIC_MEAN)
        return expr_complex(builder, x, y);
    return expr_binary(builder, statistic == STATISTIC_VAR ? FUNCTION_ADD : FUNCTION_HYPOT, x, y);
}
