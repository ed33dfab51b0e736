/* Arithmetic, element by element. */

#include "gpu/ops/complex.h"
#include "gpu/ops/definition.h"

enum { A, B, K };

static struct expr *build_binary(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    struct expr *b = call_operand(call, B);
    return call_blame(call, B, expr_binary(call->builder, (enum function)call->op->variant, a, b));
}

static struct expr *build_unary(const struct call *call)
{
    enum function function = (enum function)call->op->variant;
    struct expr *a = call_operand(call, A);
    return call_blame(call, A,
                      a && dtype_is_complex(a->dtype) ? complex_unary(call->builder, function, a)
                                                      : expr_unary(call->builder, function, a));
}

static struct expr *build_logical(const struct call *call)
{
    struct expr *a = expr_cast(call->builder, call_operand(call, A), DTYPE_BOOL);
    struct expr *b = expr_cast(call->builder, call_operand(call, B), DTYPE_BOOL);
    return call_blame(call, B, expr_binary(call->builder, (enum function)call->op->variant, a, b));
}

static struct expr *build_square(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    a = a ? expr_cast(call->builder, a, a->dtype == DTYPE_BOOL ? DTYPE_INT8 : a->dtype) : NULL;
    return expr_binary(call->builder, FUNCTION_MULTIPLY, a, a);
}

/* Unlike rint, it leaves integers as they are. */
static struct expr *build_round(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    bool is_integer = a && a->dtype != DTYPE_BOOL && !dtype_is_inexact(a->dtype);
    return expr_unary(call->builder, is_integer ? FUNCTION_TRUNC : FUNCTION_RINT, a);
}

static struct expr *build_nextafter(const struct call *call)
{
    struct expr *next = build_binary(call);
    /* Those compute in float32, whose step would round away. */
    if (next && dtype_is_half(next->dtype))
        return call_fail(call, A, ERROR_DTYPE_MISMATCH,
                         "nextafter takes float32 or float64, not %s", dtype_name(next->dtype));
    return next;
}

static const struct parameter unary_parameters[] = {
    {"a", PARAMETER_OPERAND, REQUIRED, "The array."},
    {0},
};

static const struct parameter binary_parameters[] = {
    {"a", PARAMETER_OPERAND, REQUIRED, "The left operand."},
    {"b", PARAMETER_OPERAND, REQUIRED, "The right operand, broadcast with a."},
    {0},
};

#define AS_NUMPY "What NumPy or SciPy has by this name, element by element."
#define TWO_VECTORS "{\"a\":[1,2,3],\"b\":[4,5,6]}"

/* clang-format off */
#define UNARY(name, build, variant) \
    {name, AS_NUMPY, unary_parameters, "{\"a\":[1,2,3]}", build, variant, true}
#define BINARY(name, build, variant) \
    {name, AS_NUMPY, binary_parameters, TWO_VECTORS, build, variant, true}
#define OF_ARITY_1(name, ID) UNARY(name, build_unary, FUNCTION_##ID)
#define OF_ARITY_2(name, ID) BINARY(name, build_binary, FUNCTION_##ID)
#define FROM_TABLE(ID, name, arity, ...) OF_ARITY_##arity(name, ID),

const struct op elementwise_ops[] = {
    FOR_EACH_FUNCTION(FROM_TABLE, FROM_TABLE, FROM_TABLE)
    UNARY("square", build_square, 0),
    UNARY("round", build_round, 0),
    BINARY("nextafter", build_nextafter, FUNCTION_NEXTAFTER),
    {"positive", AS_NUMPY, unary_parameters, "{\"a\":[1,2,3]}", DEFINITION("return a"),
     .takes_launch_shape = true},
    {"logaddexp", AS_NUMPY, binary_parameters, TWO_VECTORS, DEFINITION(
        "x = astype(a, hypot(a, b).dtype)",
        "y = astype(b, x.dtype)",
        "return maximum(x, y) + log1p(exp(where(x == y, 0, -abs(x - y))))"),
     .takes_launch_shape = true},
    BINARY("logical_and", build_logical, FUNCTION_AND),
    BINARY("logical_or", build_logical, FUNCTION_OR),
    BINARY("logical_xor", build_logical, FUNCTION_XOR),
    /* Other spellings. */
    OF_ARITY_1("absolute", ABS), OF_ARITY_2("pow", POWER), OF_ARITY_2("mod", REMAINDER),
    OF_ARITY_1("asin", ARCSIN), OF_ARITY_1("acos", ARCCOS), OF_ARITY_1("atan", ARCTAN),
    OF_ARITY_1("asinh", ARCSINH), OF_ARITY_1("acosh", ARCCOSH), OF_ARITY_1("atanh", ARCTANH),
    OF_ARITY_2("atan2", ARCTAN2), OF_ARITY_1("rad2deg", DEGREES), OF_ARITY_1("deg2rad", RADIANS),
    OF_ARITY_1("bitwise_invert", INVERT), OF_ARITY_2("bitwise_left_shift", LEFT_SHIFT),
    OF_ARITY_2("bitwise_right_shift", RIGHT_SHIFT), OF_ARITY_2("true_divide", DIVIDE),
    {"hadamard", "The Hadamard product: another name for multiply.", binary_parameters, TWO_VECTORS,
     build_binary, FUNCTION_MULTIPLY, true},
    {0},
};
/* clang-format on */

const struct op op_scale = {
    "scale",
    "k * a.",
    (const struct parameter[]){
        {"a", PARAMETER_OPERAND, REQUIRED, "The array."},
        {"k", PARAMETER_OPERAND, REQUIRED, "The factor."},
        {0},
    },
    "{\"a\":[[1,2],[3,4]],\"k\":10}",
    build_binary,
    FUNCTION_MULTIPLY,
    .takes_launch_shape = true,
};

static struct expr *build_axpy(const struct call *call)
{
    struct expr *k = call_operand(call, K);
    struct expr *a = call_operand(call, A);
    struct expr *b = call_operand(call, B);
    struct expr *product = call_blame(call, K, expr_binary(call->builder, FUNCTION_MULTIPLY, a, k));
    if (product)
        product->label = "k*a";
    return call_blame(call, B, expr_binary(call->builder, FUNCTION_ADD, product, b));
}

const struct op op_axpy = {
    "axpy",
    "k * a + b.",
    (const struct parameter[]){
        {"a", PARAMETER_OPERAND, REQUIRED, "The array that is scaled."},
        {"b", PARAMETER_OPERAND, REQUIRED, "The array that is added."},
        {"k", PARAMETER_OPERAND, REQUIRED, "The factor."},
        {0},
    },
    "{\"k\":2,\"a\":[1,2,3],\"b\":[4,5,6]}",
    build_axpy,
    .takes_launch_shape = true,
};
