#include "gpu/expr/complex.h"

#define UNARY(ID, a) expr_unary(builder, FUNCTION_##ID, a)
#define BINARY(a, ID, b) expr_binary(builder, FUNCTION_##ID, a, b)
#define WHERE(condition, a, b) expr_where(builder, condition, a, b)
#define NUMBER(value) expr_real(builder, value)
#define ADD(a, b) BINARY(a, ADD, b)
#define SUB(a, b) BINARY(a, SUBTRACT, b)
#define MUL(a, b) BINARY(a, MULTIPLY, b)
#define DIV(a, b) BINARY(a, DIVIDE, b)

struct pair {
    struct expr *x;
    struct expr *y;
};

struct expr *complex_refuse(struct builder *builder, const char *subject)
{
    return fail_null(builder->error, ERROR_DTYPE_MISMATCH,
                     "%s takes no complex numbers; use real(z), imag(z) or abs(z)", subject);
}

static struct pair parts_of(struct builder *builder, struct expr *a, enum dtype dtype)
{
    if (!a)
        return (struct pair){0};
    enum dtype part = dtype_of_part(dtype);
    return (struct pair){expr_cast(builder, expr_part(builder, FUNCTION_REAL, a), part),
                         expr_cast(builder, expr_part(builder, FUNCTION_IMAGINARY, a), part)};
}

static struct expr *join(struct builder *builder, struct pair z)
{
    return expr_complex(builder, z.x, z.y);
}

struct expr *complex_cast(struct builder *builder, struct expr *a, enum dtype dtype)
{
    if (dtype == DTYPE_BOOL)
        return complex_apply(builder, FUNCTION_NONZERO, a->dtype, a, NULL);
    return dtype_is_complex(dtype) ? join(builder, parts_of(builder, a, dtype))
                                   : complex_refuse(builder, dtype_name(dtype));
}

static struct pair choose(struct builder *builder, struct expr *condition, struct pair a,
                          struct pair b)
{
    return (struct pair){WHERE(condition, a.x, b.x), WHERE(condition, a.y, b.y)};
}

struct expr *complex_where(struct builder *builder, struct expr *condition, struct expr *a,
                           struct expr *b)
{
    if (!a || !b)
        return NULL;
    return join(builder, choose(builder, expr_cast(builder, condition, DTYPE_BOOL),
                                parts_of(builder, a, a->dtype), parts_of(builder, b, b->dtype)));
}

static struct pair multiply(struct builder *builder, struct pair a, struct pair b)
{
    return (struct pair){SUB(MUL(a.x, b.x), MUL(a.y, b.y)), ADD(MUL(a.x, b.y), MUL(a.y, b.x))};
}

/* Smith's way, which squares nothing and so overflows only with the quotient. */
static struct pair divide(struct builder *builder, struct pair a, struct pair b)
{
    struct expr *is_wide = BINARY(UNARY(ABS, b.x), GREATER_EQUAL, UNARY(ABS, b.y));
    a = choose(builder, is_wide, a, (struct pair){a.y, UNARY(NEGATIVE, a.x)});
    b = choose(builder, is_wide, b, (struct pair){b.y, UNARY(NEGATIVE, b.x)});
    struct expr *slope = WHERE(b.x, DIV(b.y, b.x), NUMBER(0));
    struct expr *scale = ADD(b.x, MUL(b.y, slope));
    return (struct pair){DIV(ADD(a.x, MUL(a.y, slope)), scale),
                         DIV(SUB(a.y, MUL(a.x, slope)), scale)};
}

/* The operand is scaled by a power of 4 first, away from both ends of the range. */
static struct pair square_root(struct builder *builder, struct pair z)
{
    struct expr *x = UNARY(ABS, z.x);
    struct expr *y = UNARY(ABS, z.y);
    struct expr *root =
        x ? expr_cast(builder,
                      WHERE(BINARY(ADD(x, y), LESS, NUMBER(1)), NUMBER(0x1p32), NUMBER(0.5)),
                      x->dtype)
          : NULL;
    struct expr *scale = MUL(root, root);
    x = MUL(x, scale);
    struct expr *greater =
        DIV(UNARY(SQRT, MUL(ADD(x, BINARY(x, HYPOT, MUL(y, scale))), NUMBER(0.5))), root);
    struct expr *lesser = WHERE(greater, DIV(y, ADD(greater, greater)), greater);
    struct pair sizes = choose(builder, BINARY(z.x, LESS, NUMBER(0)),
                               (struct pair){lesser, greater}, (struct pair){greater, lesser});
    sizes = choose(builder, UNARY(ISINF, y), (struct pair){y, y}, sizes);
    return (struct pair){sizes.x, BINARY(sizes.y, COPYSIGN, z.y)};
}

static struct expr *is_zero(struct builder *builder, struct pair z)
{
    return BINARY(UNARY(LOGICAL_NOT, z.x), AND, UNARY(LOGICAL_NOT, z.y));
}

static struct pair power(struct builder *builder, struct pair a, struct pair b)
{
    struct pair logarithm = {UNARY(LOG, BINARY(a.x, HYPOT, a.y)), BINARY(a.y, ARCTAN2, a.x)};
    struct pair exponent = multiply(builder, b, logarithm);
    struct expr *size = UNARY(EXP, exponent.x);
    struct pair result = {MUL(size, UNARY(COS, exponent.y)), MUL(size, UNARY(SIN, exponent.y))};
    struct expr *vanishes = BINARY(is_zero(builder, a), AND, BINARY(b.x, GREATER, NUMBER(0)));
    result = choose(builder, vanishes, (struct pair){NUMBER(0), NUMBER(0)}, result);
    return choose(builder, is_zero(builder, b), (struct pair){NUMBER(1), NUMBER(0)}, result);
}

static struct expr *either(struct builder *builder, enum function test, struct pair z)
{
    return BINARY(expr_unary(builder, test, z.x), OR, expr_unary(builder, test, z.y));
}

/* As in NumPy, the real parts decide, and then the imaginary. */
static struct expr *compare(struct builder *builder, enum function function, struct pair a,
                            struct pair b)
{
    struct expr *is_tied = BINARY(BINARY(a.x, EQUAL, b.x), OR,
                                  either(builder, FUNCTION_ISNAN, (struct pair){a.y, b.y}));
    return WHERE(is_tied, expr_binary(builder, function, a.y, b.y),
                 expr_binary(builder, function, a.x, b.x));
}

static struct pair extreme(struct builder *builder, enum function beats, struct pair a,
                           struct pair b)
{
    return choose(builder,
                  BINARY(compare(builder, beats, a, b), OR, either(builder, FUNCTION_ISNAN, a)), a,
                  b);
}

/* A real factor or divisor takes half the work, and makes no NaN of an infinite part. */
static struct pair scale(struct builder *builder, enum function function, struct pair z,
                         struct expr *real)
{
    return (struct pair){expr_binary(builder, function, z.x, real),
                         expr_binary(builder, function, z.y, real)};
}

static struct expr *apply(struct builder *builder, enum function function, struct expr *left,
                          struct expr *right, struct pair a, struct pair b)
{
    bool has_real_right = right && !dtype_is_complex(right->dtype);
    switch (function) {
    case FUNCTION_ADD:
    case FUNCTION_SUBTRACT:
        return expr_complex(builder, expr_binary(builder, function, a.x, b.x),
                            expr_binary(builder, function, a.y, b.y));
    case FUNCTION_NEGATIVE:
    case FUNCTION_RINT:
        return expr_complex(builder, expr_unary(builder, function, a.x),
                            expr_unary(builder, function, a.y));
    case FUNCTION_MULTIPLY:
        return join(builder, has_real_right                  ? scale(builder, function, a, b.x)
                             : dtype_is_complex(left->dtype) ? multiply(builder, a, b)
                                                             : scale(builder, function, b, a.x));
    case FUNCTION_DIVIDE:
        return join(builder,
                    has_real_right ? scale(builder, function, a, b.x) : divide(builder, a, b));
    case FUNCTION_RECIPROCAL:
        return DIV(NUMBER(1), left);
    case FUNCTION_POWER:
        return join(builder, power(builder, a, b));
    case FUNCTION_SQRT:
        return join(builder, square_root(builder, a));
    case FUNCTION_ABS:
        return BINARY(a.x, HYPOT, a.y);
    case FUNCTION_MINIMUM:
    case FUNCTION_MAXIMUM:
        return join(builder, extreme(builder,
                                     function == FUNCTION_MINIMUM ? FUNCTION_LESS_EQUAL
                                                                  : FUNCTION_GREATER_EQUAL,
                                     a, b));
    case FUNCTION_EQUAL:
        return BINARY(BINARY(a.x, EQUAL, b.x), AND, BINARY(a.y, EQUAL, b.y));
    case FUNCTION_NOT_EQUAL:
        return BINARY(BINARY(a.x, NOT_EQUAL, b.x), OR, BINARY(a.y, NOT_EQUAL, b.y));
    case FUNCTION_LESS:
    case FUNCTION_LESS_EQUAL:
    case FUNCTION_GREATER:
    case FUNCTION_GREATER_EQUAL:
        return compare(builder, function, a, b);
    case FUNCTION_LOGICAL_NOT:
        return is_zero(builder, a);
    case FUNCTION_NONZERO:
    case FUNCTION_ISNAN:
    case FUNCTION_ISINF:
        return either(builder, function, a);
    case FUNCTION_ISFINITE:
        return BINARY(UNARY(ISFINITE, a.x), AND, UNARY(ISFINITE, a.y));
    default:
        return complex_refuse(builder, function_info(function)->name ? function_info(function)->name
                                                                     : "this function");
    }
}

struct expr *complex_apply(struct builder *builder, enum function function, enum dtype dtype,
                           struct expr *left, struct expr *right)
{
    struct pair a = parts_of(builder, left, dtype);
    struct pair b = parts_of(builder, right, dtype);
    builder->fixed_depth++;
    struct expr *result = apply(builder, function, left, right, a, b);
    builder->fixed_depth--;
    return result;
}
