/* The same elements in another arrangement. Where their order stays, the result shares memory. */

#include "gpu/ops/op.h"

enum { A, HOW };

static struct expr *with_view(const struct call *call, const struct expr *a,
                              const struct view *view)
{
    return expr_input(call->builder, a->input.value, a->dtype, view);
}

static struct expr *build_transpose(const struct call *call)
{
    struct expr *a = lower_to_input(call->builder, call_operand(call, A));
    if (!a)
        return NULL;
    const struct argument *axes = &call->arguments[HOW];
    int rank = a->shape.rank;
    int order[SHAPE_MAX_RANK] = {0};
    unsigned seen = 0;
    for (int i = 0; i < rank; i++) {
        int64_t axis = axes->is_given ? axes->shape.extents[i] : rank - 1 - i;
        if (!shape_axis(&a->shape, axis, &order[i], call->builder->error))
            return call_blame(call, HOW, NULL);
        seen |= 1U << order[i];
    }
    if (axes->is_given && (axes->shape.rank != rank || seen != (1U << rank) - 1))
        return call_fail(call, HOW, ERROR_SHAPE_MISMATCH,
                         "axes %s must name each axis of shape %s once",
                         shape_text(&axes->shape).text, shape_text(&a->shape).text);
    struct view view = view_permute(&a->input.view, order);
    return with_view(call, a, &view);
}

const struct op op_transpose = {
    "transpose",
    "The array with its axes in another order.",
    (const struct parameter[]){
        {"a", PARAMETER_OPERAND, REQUIRED, "The array."},
        {"axes", PARAMETER_INTEGERS, OPTIONAL, "The new order; reversed by default."},
        {0},
    },
    "{\"op\":\"transpose\",\"a\":[[1,2,3],[4,5,6]]}",
    build_transpose,
};

static struct expr *build_reshape(const struct call *call)
{
    struct expr *a = lower_to_value(call->builder, call_operand(call, A));
    if (!a)
        return NULL;
    const struct shape *asked = &call->arguments[HOW].shape;
    struct shape shape = *asked;
    int64_t *unknown = NULL;
    for (int axis = 0; axis < shape.rank && !unknown; axis++) {
        if (shape.extents[axis] == -1) {
            unknown = &shape.extents[axis];
            *unknown = 1;
        }
    }
    if (!shape_check(&shape, &(struct error){0}))
        return call_fail(call, HOW, ERROR_INVALID_REQUEST,
                         "shape %s is too large, or has a negative extent other than one -1",
                         shape_text(asked).text);

    int64_t elements = shape_elements(&a->shape);
    int64_t known = shape_elements(&shape);
    if (unknown ? known == 0 || elements % known != 0 : known != elements)
        return call_fail(call, HOW, ERROR_SHAPE_MISMATCH, "cannot reshape %s into %s",
                         shape_text(&a->shape).text, shape_text(asked).text);
    if (unknown)
        *unknown = elements / known;
    struct view view = view_row_major(&shape);
    return with_view(call, a, &view);
}

const struct op op_reshape = {
    "reshape",
    "The same elements, in the same order, in another shape. Nothing is copied.",
    (const struct parameter[]){
        {"a", PARAMETER_OPERAND, REQUIRED, "The array."},
        {"shape", PARAMETER_INTEGERS, REQUIRED, "The new shape. One extent may be -1."},
        {0},
    },
    "{\"op\":\"reshape\",\"a\":[1,2,3,4,5,6],\"shape\":[2,-1]}",
    build_reshape,
};

static struct expr *build_slice(const struct call *call)
{
    struct expr *a = lower_to_input(call->builder, call_operand(call, A));
    struct view view;
    if (!a || !slice_apply(call->arguments[HOW].slice, &a->input.view, &view, call->builder->error))
        return call_blame(call, HOW, NULL);
    return with_view(call, a, &view);
}

const struct op op_slice = {
    "slice",
    "Part of an array, by NumPy's basic indexing.",
    (const struct parameter[]){
        {"a", PARAMETER_OPERAND, REQUIRED, "The array."},
        {"slice", PARAMETER_SLICE, REQUIRED, "What would stand between Python's brackets."},
        {0},
    },
    "{\"op\":\"slice\",\"a\":[[1,2,3],[4,5,6]],\"slice\":\"1:,::-1\"}",
    build_slice,
};
