/* Sorting and binning. */

#include "gpu/expr/order.h"

#include <math.h>

#include "gpu/expr/arrange.h"
#include "gpu/ops/definition.h"

enum { A, AXIS };

static struct expr *build_sort(const struct call *call)
{
    int64_t axis = call->arguments[AXIS].is_given ? call->arguments[AXIS].count : -1;
    struct expr *a = call_operand(call, A);
    if (call->arguments[AXIS].is_none)
        a = arrange_flatten(call->builder, a);
    struct expr *operands[] = {a, expr_integer(call->builder, axis),
                               expr_integer(call->builder, call->op->variant)};
    struct expr *sorted =
        a && dtype_is_complex(a->dtype)
            ? definition_call(call->builder, "_sort_complex", operands, COUNT_OF(operands))
            : order_sort(call->builder, a, &axis, call->op->variant);
    return call_blame(call, call->arguments[AXIS].is_given ? AXIS : A, sorted);
}

static const struct parameter sort_parameters[] = {
    {"a", PARAMETER_OPERAND, REQUIRED, "The array."},
    {"axis", PARAMETER_AXIS, OPTIONAL, "The axis to sort along; the last by default."},
    {0},
};

const struct op op_sort = {
    "sort",     "The elements in rising order, with NaN last.", sort_parameters, "{\"a\":[3,1,2]}",
    build_sort,
};

const struct op op_argsort = {
    "argsort",       "The indices that would sort the array. Equal elements keep their order.",
    sort_parameters, "{\"a\":[3,1,2]}",
    build_sort,      .variant = true,
};

enum { BINS = 1, RANGE, WEIGHTS };

#define DEFAULT_BINS 10

static bool read_range(const struct operand *operand, double *range)
{
    if (operand->kind != OPERAND_LITERAL || dtype_is_complex(operand->literal.dtype) ||
        !shape_equal(&operand->literal.shape, &(struct shape){1, {2}}))
        return false;
    for (int i = 0; i < 2; i++)
        range[i] = scalar_to_double(operand_element(operand, i));
    return range[0] <= range[1] && isfinite(range[1] - range[0]);
}

static struct expr *count_in_bins(const struct call *call, struct expr *a, struct expr **edges)
{
    const struct argument *bins = &call->arguments[BINS];
    bool has_range = call->arguments[RANGE].is_given;
    const struct operand given = operand_fix(&bins->operand);
    if (bins->is_given && given.kind != OPERAND_NUMBER) {
        if (has_range)
            return call_fail(call, RANGE, ERROR_INVALID_REQUEST,
                             "bins gives the edges, so there can be no range");
        *edges = call_operand(call, BINS);
        return call_blame(call, BINS, order_count_between(call->builder, a, *edges));
    }

    wide_integer count = DEFAULT_BINS;
    double range[2];
    if (bins->is_given &&
        (!scalar_to_integer(given.number, &count) || count < 1 || count > HISTOGRAM_MAX_BINS))
        return call_fail(call, BINS, ERROR_INVALID_REQUEST,
                         "bins must be an integer from 1 to %d, or the edges", HISTOGRAM_MAX_BINS);
    if (has_range && !read_range(&call->arguments[RANGE].operand, range))
        return call_fail(call, RANGE, ERROR_INVALID_REQUEST,
                         "range must be a list of two finite numbers, the lower first");
    return call_blame(
        call, A, order_count_evenly(call->builder, a, (int)count, has_range ? range : NULL, edges));
}

static struct expr *build_histogram(const struct call *call)
{
    struct expr **edges = call->further;
    struct expr *a = call_operand(call, A);
    struct expr *counts = count_in_bins(call, a, edges);
    if (!counts || !call->arguments[WEIGHTS].is_given)
        return counts;
    struct expr *operands[] = {a, *edges, call_operand(call, WEIGHTS)};
    return definition_call(call->builder, "_weigh", operands, COUNT_OF(operands));
}

static const struct parameter histogram_parameters[] = {
    {"a", PARAMETER_OPERAND, REQUIRED, "The array."},
    {"bins", PARAMETER_OPERAND, OPTIONAL, "How many even bins, 10 by default; or their edges."},
    {"range", PARAMETER_OPERAND, OPTIONAL,
     "[low, high]; by default, the least and greatest element."},
    {"weights", PARAMETER_OPERAND, KEYWORD, "What each element adds, in place of 1."},
    {0},
};

const struct op op_histogram = {
    "histogram",
    "How many elements fall in each bin. The last bin includes its upper edge.",
    histogram_parameters,
    "{\"a\":[1,2,2,3,9],\"bins\":5,\"range\":[0,10]}",
    build_histogram,
    .function =
        &(const struct op){"histogram", "It gives the counts and the edges, as NumPy does.",
                           histogram_parameters, .build = build_histogram, .further_results = 1},
};
