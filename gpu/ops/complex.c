/*
 * Complex numbers' parts, and their functions beyond the operators. The branch cuts are C's, and
 * the inverse functions follow Kahan, "Branch Cuts for Complex Elementary Functions" (1987).
 */

#include "gpu/ops/complex.h"

#include "gpu/ops/definition.h"

enum { A, B };

static struct expr *build_complex(const struct call *call)
{
    struct expr *real = call_operand(call, A);
    return call_blame(call, B, expr_complex(call->builder, real, call_operand(call, B)));
}

static struct expr *build_part(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    a = a ? expr_cast(call->builder, a, a->dtype) : NULL;
    return expr_part(call->builder, (enum function)call->op->variant, a);
}

/* clang-format off */
static const struct parameter value[] = {ARRAY("val"), {0}};
static const struct parameter alone[] = {ARRAY("z"), {0}};

#define CONJUGATE(name) \
    {name, "The complex conjugate.", PARAMETERS(ARRAY("x")), JSON({"x":["1+2j",3]}), DEFINITION( \
        "if x is not complex: return x", \
        "return complex(x.real, -x.imag)")}
#define OF_PARTS(ID, ...) \
    {"_" #ID, NULL, alone, NULL, DEFINITION("x = z.real", "y = z.imag", __VA_ARGS__), \
     .variant = FUNCTION_##ID}
/* Turning the plane over its diagonal turns one function into the other. */
#define MIRROR(ID, name) \
    OF_PARTS(ID, "w = " name "(complex(y, x))", "return complex(w.imag, w.real)")

const struct op complex_ops[] = {
    {"complex", "Complex numbers, from their parts.",
     PARAMETERS(OPERAND("real", "The real parts."), OPERAND("imag", "The imaginary parts.")),
     JSON({"real":[1,2],"imag":0.5}), build_complex},
    {"real", "The real part.", value, JSON({"val":["1+2j",3]}), build_part, FUNCTION_REAL},
    {"imag", "The imaginary part.", value, JSON({"val":["1+2j",3]}), build_part, FUNCTION_IMAGINARY},
    CONJUGATE("conj"), CONJUGATE("conjugate"),
    {"angle", "The angle from the positive real axis.",
     PARAMETERS(ARRAY("z"), {"deg", PARAMETER_BOOLEAN, OPTIONAL, "In degrees, not radians."}),
     JSON({"z":["1+1j",-3]}), DEFINITION(
        "if z is bool: z = float64(z)",
        "if deg: return degrees(angle(z))",
        "return arctan2(z.imag, z.real)")},

    OF_PARTS(SIGN,
        "w = z / maximum(abs(x), abs(y))",
        "w = where(isinf(x) != isinf(y), complex(sign(x) * isinf(x), sign(y) * isinf(y)), w)",
        "return where(z, w / abs(w), 0)"),
    /* e^x may overflow where a part does not, so these three put a factor of it last. */
    OF_PARTS(EXP,
        "y = where((x == -inf) & ~isfinite(y), copysign(0, y), y)",
        "size = exp(where(x > 80, x - 60, x))",
        "return _turn(size, size, x, y) * _gain(x)"),
    OF_PARTS(SINH,
        "less = where(abs(x) > 80, x - copysign(60, x), x)",
        "w = _turn(sinh(less), cosh(less), x, y) * _gain(abs(x))",
        "return complex(where((x == 0) & ~isfinite(y), x, w.real), w.imag)"),
    OF_PARTS(COSH,
        "less = where(abs(x) > 80, x - copysign(60, x), x)",
        "w = _turn(cosh(less), sinh(less), x, y) * _gain(abs(x))",
        "return complex(w.real, where((x == 0) & ~isfinite(y), x, w.imag))"),
    OF_PARTS(EXP2, "return exp(z * 0.6931471805599453)"),
    /* Adding 0 makes 0 of -0, as the Array API asks. */
    OF_PARTS(EXPM1,
        "w = exp(z)",
        "return complex(where(abs(x) < 1, expm1(x) * cos(y) - 2 * sin(y / 2)**2 + 0, "
            "w.real - 1), w.imag)"),
    OF_PARTS(LOG,
        "high = maximum(abs(x), abs(y))",
        "low = minimum(abs(x), abs(y))",
        "near_one = log1p((high - 1) * (high + 1) + low * low) / 2",
        "size = log(high) + where(low, log1p((low / high)**2) / 2, 0)",
        "size = where(isinf(z), inf, where((high > 0.7) & (high < 2), near_one, size))",
        "return complex(size, arctan2(y, x))"),
    OF_PARTS(LOG2, "return log(z) / 0.6931471805599453"),
    OF_PARTS(LOG10, "return log(z) / 2.302585092994046"),
    OF_PARTS(LOG1P,
        "w = log(complex(1 + x, y))",
        "return complex(where(abs(z) < 0.5, log1p(x * (2 + x) + y * y) / 2, w.real), w.imag)"),
    OF_PARTS(TANH,
        "t = tan(y)",
        "s = sinh(x)",
        "b = 1 + t * t",
        "near = complex(b * cosh(x) * s, t) / (1 + b * s * s)",
        "near = complex(where(x, near.real, x), where(y, near.imag, y))",
        "tail = where(isinf(x), copysign(0, y), 4 * sin(y) * cos(y) * exp(-2 * abs(x)))",
        "return where(isinf(x) | ((abs(x) > 20) & isfinite(y)), complex(sign(x), tail), near)"),
    MIRROR(SIN, "sinh"), MIRROR(TAN, "tanh"), MIRROR(ARCSINH, "arcsin"), MIRROR(ARCTAN, "arctanh"),
    OF_PARTS(COS, "return cosh(complex(-y, x))"),
    OF_PARTS(ARCSIN,
        "p = sqrt(complex(1 - x, -y))",
        "q = sqrt(complex(1 + x, y))",
        "is_far = abs(z) > 1e18",
        "return complex(where(x, where(is_far, arctan2(x, abs(y)), arctan2(x, (p * q).real)), x), "
            "where(is_far, copysign(_far_arccosh(z), y), arcsinh((conj(p) * q).imag)))"),
    OF_PARTS(ARCCOS,
        "p = sqrt(complex(1 - x, -y))",
        "q = sqrt(complex(1 + x, y))",
        "w = where(abs(z) > 1e18, complex(arctan2(abs(y), x), -copysign(_far_arccosh(z), y)), "
            "complex(2 * arctan2(p.real, q.real), arcsinh((conj(q) * p).imag)))",
        "return complex(where(x, w.real, pi / 2), w.imag)"),
    OF_PARTS(ARCCOSH,
        "w = arccos(z)",
        "return complex(abs(w.imag), copysign(w.real, y))"),
    OF_PARTS(ARCTANH,
        "h = hypot(1 - abs(x), y)",
        "size = where(h < 0.5, (log(hypot(1 + abs(x), y)) - log(h)) / 2, "
            "log1p(abs(x) / h * 4 / h) / 4)",
        "turn = where(isinf(y), copysign(pi, y), arctan2(y, ((1 - x) * (1 + x) - y * y) / 2)) / 2",
        "return complex(copysign(where(isinf(z) | (x == 0), 0, size), x), turn)"),

    {"_gain", NULL, PARAMETERS(ARRAY("x")), NULL,
     DEFINITION("return astype(where(x > 80, 1.1420073898156842e26, 1), x.dtype)")}, /* e^60 */
    /* a cos y + i b sin y. As in C, no NaN comes of a y that is 0, nor of an infinite x. */
    {"_turn", NULL, PARAMETERS(ARRAY("a"), ARRAY("b"), ARRAY("x"), ARRAY("y")), NULL, DEFINITION(
        "return complex(where(isinf(x) & ~isfinite(y), a, a * cos(y)), "
            "where(y, b, copysign(1, b)) * sin(y))")},
    {"_far_arccosh", NULL, alone, NULL,
     DEFINITION("return log(abs(z / 2)) + 1.3862943611198906")},

    /* Three stable sorts. As in NumPy, whatever holds a NaN comes last. */
    {"_sort_complex", NULL, PARAMETERS(ARRAY("z"), ARRAY("axis"), ARRAY("gives_indices")), NULL,
     DEFINITION(
        "z = _store(z)",
        "order = _sort_again(z.real, argsort(z.imag, axis), axis)",
        "order = _sort_again(isnan(z), order, axis)",
        "if gives_indices: return order",
        "return take_along_axis(z, _store(order), axis, mode='clip')")},
    {"_sort_again", NULL, PARAMETERS(ARRAY("keys"), ARRAY("order"), ARRAY("axis")), NULL, DEFINITION(
        "order = _store(order)",
        "keys = take_along_axis(keys, order, axis, mode='clip')",
        "return take_along_axis(order, argsort(keys, axis), axis, mode='clip')")},
    {0},
};
/* clang-format on */

struct expr *complex_unary(struct builder *builder, enum function function, struct expr *z)
{
    const struct op *op = complex_ops;
    while (op->build && op->variant != (int)function)
        op++;
    if (!op->build)
        return expr_unary(builder, function, z);
    builder->fixed_depth++;
    struct expr *result = definition_call(builder, op->name, &z, 1);
    builder->fixed_depth--;
    return result;
}
