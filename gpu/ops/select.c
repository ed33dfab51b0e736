/* Each element from one of several operands. */

#include "gpu/expr/op.h"

enum { CONDITION, X, Y };

static struct expr *build_where(const struct call *call)
{
    struct expr *condition = call_operand(call, CONDITION);
    struct expr *x = call_operand(call, X);
    return call_blame(call, Y, expr_where(call->builder, condition, x, call_operand(call, Y)));
}

const struct op op_where = {
    "where",
    "x where the condition holds, and y elsewhere.",
    (const struct parameter[]){
        {"condition", PARAMETER_OPERAND, REQUIRED, "It holds where it is not 0."},
        {"x", PARAMETER_OPERAND, REQUIRED, "The values where it holds."},
        {"y", PARAMETER_OPERAND, REQUIRED, "The others."},
        {0},
    },
    "{\"condition\":[true,false,true],\"x\":[1,2,3],\"y\":0}",
    build_where,
    .takes_launch_shape = true,
};

enum { A, LOW, HIGH };

/* A bare integer that is beyond the dtype's range on its own side clips nothing. */
static struct expr *clip_side(struct builder *builder, enum function function, struct expr *a,
                              struct expr *bound)
{
    if (!a || dtype_is_inexact(a->dtype) || a->dtype == DTYPE_BOOL)
        return expr_binary(builder, function, a, bound);
    bool is_lower = function == FUNCTION_MAXIMUM;
    wide_integer end = is_lower ? scalar_lowest(a->dtype) : scalar_highest(a->dtype);
    if (expr_is_weak(bound) && number_kind(bound->constant.number) == SCALAR_INTEGER &&
        !number_fits(bound->constant.number, a->dtype) &&
        number_is_negative(bound->constant.number) == is_lower)
        return a;
    if (bound->is_bare && end <= INT64_MAX)
        bound = expr_cast(
            builder, expr_binary(builder, function, bound, expr_integer(builder, end)), a->dtype);
    return expr_binary(builder, function, a, bound);
}

static struct expr *build_clip(const struct call *call)
{
    struct expr *operands[3] = {NULL};
    for (int i = A; i <= HIGH; i++) {
        operands[i] = call->arguments[i].is_given ? call_operand(call, i) : NULL;
        if (call->arguments[i].is_given && !operands[i])
            return NULL;
    }
    /* All three decide the dtype: first the typed operands, then the bare numbers. */
    struct expr common = {.dtype = DTYPE_BOOL};
    for (int pass = 0; pass < 2; pass++) {
        for (int i = A; i <= HIGH; i++) {
            if (operands[i] && expr_is_bare(operands[i]) == pass)
                common.dtype = expr_common_dtype(&common, operands[i]);
        }
    }
    struct expr *a = call_blame(call, A, expr_cast(call->builder, operands[A], common.dtype));
    for (int i = LOW; i <= HIGH; i++) {
        enum function function = i == LOW ? FUNCTION_MAXIMUM : FUNCTION_MINIMUM;
        if (operands[i])
            a = call_blame(call, i, clip_side(call->builder, function, a, operands[i]));
    }
    return a;
}

const struct op op_clip = {
    "clip",
    "Each element, brought within two bounds.",
    (const struct parameter[]){
        {"a", PARAMETER_OPERAND, REQUIRED, "The array."},
        {"a_min", PARAMETER_OPERAND, OPTIONAL, "The lower bound; none by default."},
        {"a_max", PARAMETER_OPERAND, OPTIONAL, "The upper bound; none by default."},
        {0},
    },
    "{\"a\":[1,5,9],\"a_min\":2,\"a_max\":8}",
    build_clip,
    .takes_launch_shape = true,
};
