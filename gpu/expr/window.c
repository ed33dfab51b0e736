#include "gpu/expr/window.h"

#include <inttypes.h>
#include <stdlib.h>

#include "gpu/expr/index.h"

#define MAX_TERMS 16
/* Trees share nodes, so only low ones are walked. */
#define MAX_HEIGHT 10

/* A constant, and multiples of trees that are not taken apart. */
struct linear {
    wide_integer constant;
    int count;
    struct term {
        const struct expr *tree;
        wide_integer factor;
    } terms[MAX_TERMS];
};

static bool are_equal(const struct expr *a, const struct expr *b)
{
    if (a->function != b->function || a->dtype != b->dtype || a->height > MAX_HEIGHT)
        return false;
    if (a->function == FUNCTION_INPUT)
        return a->input.value == b->input.value && a->input.view.offset == b->input.view.offset;
    if (a->function == FUNCTION_CONSTANT)
        return scalar_to_double(expr_fix(a)) == scalar_to_double(expr_fix(b));
    bool are = true;
    for (int i = 0; are && i < function_info(a->function)->arity; i++)
        are = are_equal(a->operands[i], b->operands[i]);
    return are;
}

static bool is_small_constant(const struct expr *tree)
{
    return tree->function == FUNCTION_CONSTANT && scalar_is_exact(expr_fix(tree)) &&
           expr_fix(tree).integer <= INT64_MAX;
}

static bool add_multiple(struct linear *sum, const struct expr *tree, wide_integer factor)
{
    struct expr *const *operands = tree->operands;
    if (tree->height > MAX_HEIGHT || factor > INT32_MAX || factor < INT32_MIN)
        return false;
    if (is_small_constant(tree)) {
        sum->constant += factor * expr_fix(tree).integer;
        return true;
    }
    if (tree->function == FUNCTION_ADD || tree->function == FUNCTION_SUBTRACT)
        return add_multiple(sum, operands[0], factor) &&
               add_multiple(sum, operands[1], tree->function == FUNCTION_ADD ? factor : -factor);
    if (tree->function == FUNCTION_NEGATIVE)
        return add_multiple(sum, operands[0], -factor);
    for (int side = 0; tree->function == FUNCTION_MULTIPLY && side < 2; side++) {
        if (is_small_constant(operands[side]))
            return add_multiple(sum, operands[!side], factor * expr_fix(operands[side]).integer);
    }
    int n = 0;
    while (n < sum->count && !are_equal(sum->terms[n].tree, tree))
        n++;
    if (n == MAX_TERMS)
        return false;
    sum->count += n == sum->count;
    sum->terms[n] = (struct term){tree, sum->terms[n].factor + factor};
    return true;
}

bool window_stays_within(const struct expr *tree, int64_t least, int64_t most)
{
    struct linear sum = {0};
    if (!tree->is_bare || tree->dtype != DTYPE_INT64 || !add_multiple(&sum, tree, 1))
        return false;
    wide_integer ends[2] = {sum.constant, sum.constant};
    for (const struct term *term = sum.terms; term < sum.terms + sum.count; term++) {
        if (term->tree->function != FUNCTION_INPUT || term->tree->input.iterations == 0)
            return false;
        ends[term->factor > 0] += term->factor * (term->tree->input.iterations - 1);
    }
    return least <= ends[0] && ends[1] <= most;
}

static bool is_integer(const struct expr *bound)
{
    return bound->shape.rank == 0 && !dtype_is_inexact(bound->dtype) && bound->dtype != DTYPE_BOOL;
}

bool window_measure(struct builder *builder, const struct expr *start, const struct expr *stop,
                    struct slice_item *range)
{
    if ((start && !is_integer(start)) || (stop && !is_integer(stop)))
        return fail(builder->error, ERROR_INVALID_EXPRESSION,
                    "a slice's bound must be one integer");
    struct linear span = {0};
    bool is_fixed = start && stop && add_multiple(&span, stop, 1) && add_multiple(&span, start, -1);
    for (int n = 0; n < span.count; n++)
        is_fixed &= span.terms[n].factor == 0;
    if (!is_fixed)
        return fail(builder->error, ERROR_INVALID_EXPRESSION,
                    "a slice's length must be known before the job runs, as in k:k+8");
    wide_integer length = range->step > 0 ? span.constant : -span.constant;
    if (length <= 0 || length > SHAPE_MAX_ELEMENTS)
        return fail(builder->error, ERROR_SHAPE_MISMATCH, "the slice is %s wherever it starts",
                    length > 0 ? "too long" : "empty");
    *range = (struct slice_item){SLICE_RANGE, true, true, 0, (int64_t)span.constant, range->step};
    return true;
}

static struct expr *with_integer(struct builder *builder, enum function function, struct expr *a,
                                 int64_t b)
{
    return expr_binary(builder, function, a, expr_integer(builder, b));
}

struct expr *window_shift(struct builder *builder, struct expr *start, int64_t extent,
                          struct slice_item *range)
{
    int64_t span = range->stop;
    int64_t step = llabs(range->step);
    int64_t reach = (llabs(span) - 1) / step * step;
    if (reach >= extent)
        return fail_null(builder->error, ERROR_SHAPE_MISMATCH,
                         "the slice spans %" PRId64 " elements, and its axis has %" PRId64,
                         reach + 1, extent);
    *range = (struct slice_item){SLICE_RANGE,          true,      span > 0,
                                 span > 0 ? 0 : reach, reach + 1, range->step};

    if (span > 0 && window_stays_within(start, 0, extent - reach - 1))
        return index_within(builder, start, extent - reach, INDEX_CLIP, NULL);

    /* NumPy counts a bound below 0 from the end, so the length holds only if both are, or neither.
     */
    if (start->dtype == DTYPE_UINT64)
        start = with_integer(builder, FUNCTION_MINIMUM, start, INT64_MAX);
    start = expr_cast(builder, start, DTYPE_INT64);
    struct expr *is_negative = with_integer(builder, FUNCTION_LESS, start, 0);
    struct expr *is_outside = expr_binary(builder, FUNCTION_NOT_EQUAL, is_negative,
                                          with_integer(builder, FUNCTION_LESS, start, -span));
    struct expr *shift =
        expr_where(builder, is_negative, with_integer(builder, FUNCTION_ADD, start, extent), start);
    shift = span > 0 ? shift : with_integer(builder, FUNCTION_SUBTRACT, shift, reach);
    struct expr *within = index_within(builder, shift, extent - reach, INDEX_CLIP, NULL);
    is_outside = expr_binary(builder, FUNCTION_OR, is_outside,
                             expr_binary(builder, FUNCTION_NOT_EQUAL, within, shift));
    struct error fate = {0};
    error_set(&fate, ERROR_SHAPE_MISMATCH, "a slice runs outside its axis of %" PRId64, extent);
    return is_outside && lower_alarm(builder, is_outside, &fate) ? within : NULL;
}
