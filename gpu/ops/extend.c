/* Arrays that are made larger from their own elements. Each is a lookup, which fuses. */

#include "gpu/expr/arrange.h"
#include "gpu/expr/index.h"
#include "gpu/ops/definition.h"

/* numpy.pad's modes, and then each element several times over. */
enum mode { CONSTANT, EDGE, WRAP, REFLECT, SYMMETRIC, STRETCH };

struct extension {
    enum mode mode;
    struct shape shape;
    int64_t before[SHAPE_MAX_RANK];
    struct expr *filler; /* for CONSTANT */
};

/* Where along the old extent each place of the new comes from. Places count from the old start. */
static struct expr *source_of(struct builder *builder, enum mode mode, struct expr *places,
                              int64_t old, int64_t new)
{
    if (mode == STRETCH)
        return expr_binary(builder, FUNCTION_FLOOR_DIVIDE, places,
                           expr_integer(builder, new / old));
    if (mode == CONSTANT || mode == EDGE || old == 1)
        return index_within(builder, places, old, INDEX_CLIP, NULL);
    int64_t period = mode == WRAP ? old : mode == REFLECT ? 2 * old - 2 : 2 * old;
    struct expr *phases = index_within(builder, places, period, INDEX_WRAP, NULL);
    if (mode == WRAP)
        return phases;
    struct expr *mirror = expr_integer(builder, period - (mode == SYMMETRIC));
    return expr_binary(builder, FUNCTION_MINIMUM, phases,
                       expr_binary(builder, FUNCTION_SUBTRACT, mirror, phases));
}

static struct expr *extend(struct builder *builder, struct expr *a, const struct extension *how)
{
    if (!shape_check(&how->shape, builder->error))
        return NULL;
    if (shape_elements(&how->shape) == 0)
        return expr_broadcast(builder, expr_constant(builder, scalar_integer(0), a->dtype),
                              &how->shape);
    if (shape_elements(&a->shape) == 0)
        return how->mode == CONSTANT
                   ? expr_broadcast(builder, how->filler, &how->shape)
                   : fail_null(builder->error, ERROR_SHAPE_MISMATCH,
                               "an empty array can be padded only with a constant");
    struct expr *coordinates[SHAPE_MAX_RANK] = {NULL};
    struct expr *is_inside = expr_constant(builder, scalar_bool(true), DTYPE_BOOL);
    for (int axis = 0; axis < a->shape.rank; axis++) {
        struct shape line = shape_vector(how->shape.extents[axis]);
        if (line.extents[0] == a->shape.extents[axis])
            continue;
        struct expr *places =
            expr_binary(builder, FUNCTION_SUBTRACT, expr_counter(builder, DTYPE_INT64, &line),
                        expr_integer(builder, how->before[axis]));
        struct expr *sources =
            source_of(builder, how->mode, places, a->shape.extents[axis], line.extents[0]);
        /* Dividing is slow, so it is done once for the axis rather than for each element. */
        if (how->mode > EDGE && line.extents[0] < shape_elements(&how->shape))
            sources = lower_copy(builder, sources);
        int after = a->shape.rank - 1 - axis;
        coordinates[axis] = arrange_expand(builder, sources, 0, after);
        struct expr *is_own = expr_binary(builder, FUNCTION_EQUAL, sources, places);
        is_inside = expr_binary(builder, FUNCTION_AND, is_inside,
                                arrange_expand(builder, is_own, 0, after));
    }
    struct expr *elements = index_gather(builder, a, coordinates);
    return how->mode == CONSTANT ? expr_where(builder, is_inside, elements, how->filler) : elements;
}

enum { A, AMOUNT, MODE, FILLER };

/* The widths broadcast to a pair for each axis. */
static bool read_widths(const struct operand *operand, struct extension *how)
{
    const struct operand fixed = operand_fix(operand);
    const struct operand *widths = &fixed;
    struct shape pairs = {2, {how->shape.rank, 2}};
    struct shape given =
        widths->kind == OPERAND_LITERAL ? widths->literal.shape : (struct shape){0};
    if ((widths->kind != OPERAND_LITERAL && widths->kind != OPERAND_NUMBER) ||
        !shape_broadcasts_to(&given, &pairs))
        return false;
    struct view view = view_row_major(&given);
    view = view_broadcast(&view, &pairs);
    for (int axis = 0; axis < how->shape.rank; axis++) {
        for (int side = 1; side >= 0; side--) {
            wide_integer width = 0;
            int64_t position = axis * view.strides[0] + side * view.strides[1];
            if (!scalar_to_integer(operand_element(widths, position), &width) || width < 0 ||
                width > SHAPE_MAX_ELEMENTS)
                return false;
            how->before[axis] = (int64_t)width;
            how->shape.extents[axis] += (int64_t)width;
        }
    }
    return true;
}

static struct expr *build_pad(const struct call *call)
{
    struct builder *builder = call->builder;
    struct expr *a = call_operand(call, A);
    if (!a)
        return NULL;
    struct extension how = {(enum mode)call->arguments[MODE].choice, a->shape};
    if (!read_widths(&call->arguments[AMOUNT].operand, &how))
        return call_fail(
            call, AMOUNT, ERROR_INVALID_REQUEST,
            "pad_width must be a count, [before, after], or such a pair for each axis");
    bool has_filler = call->arguments[FILLER].is_given;
    how.filler = has_filler ? call_operand(call, FILLER) : expr_integer(builder, 0);
    how.filler = call_blame(call, FILLER, expr_cast(builder, how.filler, a->dtype));
    if (how.filler && (how.filler->shape.rank > 0 || (has_filler && how.mode != CONSTANT)))
        return call_fail(call, FILLER, ERROR_INVALID_REQUEST,
                         "constant_values must be one number, and the mode constant");
    return how.filler ? call_blame(call, A, extend(builder, a, &how)) : NULL;
}

/* The array and the counts are lined up at their last axes. */
static struct expr *build_multiplied(const struct call *call)
{
    const struct shape *counts = &call->arguments[AMOUNT].shape;
    struct expr *a = call_operand(call, A);
    a = a ? arrange_expand(call->builder, a, (int)larger(counts->rank - a->shape.rank, 0), 0)
          : NULL;
    if (!a)
        return NULL;
    struct extension how = {(enum mode)call->op->variant, a->shape};
    for (int i = 0; i < counts->rank; i++) {
        int64_t *extent = &how.shape.extents[how.shape.rank - counts->rank + i];
        if (__builtin_mul_overflow(*extent, counts->extents[i], extent))
            *extent = INT64_MAX;
    }
    return call_blame(call, AMOUNT, extend(call->builder, a, &how));
}

/* clang-format off */
static const struct parameter multiplied[] = {
    ARRAY("A"), {"reps", PARAMETER_SHAPE, REQUIRED, "How many times, along each of the last axes."},
    {0}};

const struct op extend_ops[] = {
    {"pad", "The array with a border.",
     PARAMETERS(ARRAY("array"),
                OPERAND("pad_width", "A count, [before, after], or such a pair for each axis."),
                {"mode", PARAMETER_CHOICE, OPTIONAL,
                 "What the border holds; a constant by default.",
                 (const char *const[]){"constant", "edge", "wrap", "reflect", "symmetric", NULL}},
                {"constant_values", PARAMETER_OPERAND, KEYWORD, "That constant; 0 by default."}),
     JSON({"array":[1,2,3],"pad_width":[2,1],"mode":"reflect"}), build_pad},
    {"tile", "The whole array, several times over.", multiplied, JSON({"A":[1,2],"reps":[2,2]}),
     build_multiplied, WRAP},
    {"repeat", "Each element, several times over.",
     PARAMETERS(ARRAY("a"),
                OPERAND("repeats", "How many times: one count, or one for each element."),
                {"axis", PARAMETER_AXIS, OPTIONAL, "The axis; by default, the array is flattened."},
                MOST_RESULTS),
     JSON({"a":[1,2,3],"repeats":2}), DEFINITION(
        "if axis is None: return repeat(ravel(a), repeats, 0, size=size)",
        "axis = _axis(a, axis)",
        "if repeats.size > 0: if repeats is inexact: raise dtype_mismatch: repeats must be integers",
        "if repeats < 0: raise invalid_data: repeats cannot be negative",
        "ones = a.ndim - 1 - axis",
        "if repeats is bare: if size is None: return _stretch(a, (repeats,) + (1,) * ones)",
        "counts = broadcast_to(int64(repeats), a.shape[axis])",
        "places = arange(_count(sum(counts), size))",
        "sources = searchsorted(cumsum(counts), places, 'right')",
        "is_used = reshape(sources, places.shape + (1,) * ones) < counts.size",
        "return where(is_used, take(a, sources, axis, mode='clip'), False)")},
    {"kron", "The Kronecker product.",
     PARAMETERS(OPERAND("a", "Each element scales one block."), OPERAND("b", "The block.")),
     JSON({"a":[[1,2],[3,4]],"b":[1,10]}),
     DEFINITION("return _stretch(a, b.shape) * tile(b, a.shape)")},
    {"_stretch", NULL, multiplied, NULL, build_multiplied, STRETCH},
    {0},
};
/* clang-format on */
