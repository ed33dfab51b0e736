#include "gpu/expr/expr.h"

#include <math.h>

#include "gpu/expr/complex.h"

/* Larger literal exponents call pow, which is slower but loses less. */
#define MAX_UNROLLED_EXPONENT 16

/* Bounds the memory of a job's trees, and the time that binding them holds a workspace's lock. */
#define MAX_NODES 250000

struct expr *expr_node(struct builder *builder, struct expr node)
{
    if (!shape_check(&node.shape, builder->error))
        return NULL;
    if (node.height >= FORMULA_MAX_LENGTH)
        return fail_null(builder->error, ERROR_INVALID_EXPRESSION,
                         "the expression has more than %d operations", FORMULA_MAX_LENGTH);
    if (++builder->nodes > MAX_NODES)
        return fail_null(builder->error, ERROR_TOO_LARGE,
                         "a job can have at most %d operands and operations, counting again those "
                         "that each slice or roll applies to",
                         MAX_NODES);
    node.walk = 0;
    if (node.function == FUNCTION_CONSTANT && builder->fixed_depth > 0)
        node.constant.is_fixed = true;
    return arena_copy(&builder->program->arena, &node, sizeof node, builder->error);
}

struct expr *expr_weak(struct builder *builder, struct number number)
{
    return expr_node(builder, (struct expr){FUNCTION_CONSTANT, number_dtype(number),
                                            .constant = {number, .is_weak = true}});
}

struct expr *expr_typed(struct builder *builder, struct number number, enum dtype dtype)
{
    if (!number_fits(number, dtype) && !scalar_check_fit(number_fix(number), dtype, builder->error))
        return NULL;
    return expr_node(builder, (struct expr){FUNCTION_CONSTANT, dtype, .constant = {number}});
}

struct expr *expr_number(struct builder *builder, struct scalar scalar)
{
    return expr_weak(builder, (struct number){scalar});
}

struct expr *expr_constant(struct builder *builder, struct scalar scalar, enum dtype dtype)
{
    return expr_typed(builder, (struct number){scalar}, dtype);
}

struct expr *expr_input(struct builder *builder, int value, enum dtype dtype,
                        const struct view *view)
{
    return expr_node(builder,
                     (struct expr){FUNCTION_INPUT, dtype, view->shape, .input = {value, *view}});
}

struct expr *expr_value(struct builder *builder, struct value value, enum dtype dtype,
                        const struct shape *shape)
{
    if (!shape_check(shape, builder->error))
        return NULL;
    value.bytes = shape_elements(shape) * dtype_size(dtype);
    int index = program_add_value(builder->program, value, builder->error);
    struct view view = view_row_major(shape);
    return index < 0 ? NULL : expr_input(builder, index, dtype, &view);
}

struct expr *expr_array(struct builder *builder, struct array *array, const char *name)
{
    struct value value = {.array = array, .name = name};
    struct expr *input = expr_value(builder, value, array->dtype, &array->shape);
    if (input)
        input->label = name;
    return input;
}

struct expr *expr_counter(struct builder *builder, enum dtype dtype, const struct shape *shape)
{
    if (!shape_check(shape, builder->error))
        return NULL;
    struct view view = view_row_major(shape);
    return expr_input(builder, VALUE_COUNTER, dtype, &view);
}

struct expr *expr_broadcast(struct builder *builder, struct expr *a, const struct shape *shape)
{
    if (!a)
        return NULL;
    struct expr node = *a;
    node.shape = *shape;
    node.is_bare = false;
    if (node.function == FUNCTION_INPUT)
        node.input.view = view_broadcast(&a->input.view, shape);
    if (node.function == FUNCTION_CONSTANT)
        node.constant.is_weak = false;
    return expr_node(builder, node);
}

/* Applies a function to operands that already have the dtypes it works in. */
static struct expr *combine(struct builder *builder, enum function function, enum dtype dtype,
                            struct expr *a, struct expr *b, struct expr *c)
{
    struct expr node = {function, dtype, .operands = {a, b, c}};
    const char *label = NULL;
    for (int i = 0; i < function_info(function)->arity; i++) {
        const struct expr *operand = node.operands[i];
        if (!operand)
            return NULL;
        if (!shape_broadcast(&node.shape, &operand->shape, &node.shape))
            return fail_null(builder->error, ERROR_SHAPE_MISMATCH,
                             "%s is %s and %s is %s: they do not broadcast",
                             label ? label : "one operand", shape_text(&node.shape).text,
                             operand->label ? operand->label : "the other",
                             shape_text(&operand->shape).text);
        label = i == 0 ? operand->label : NULL;
        node.height = (int)larger(node.height, operand->height + 1);
    }
    node.label = function == FUNCTION_CAST ? label : NULL;
    return expr_node(builder, node);
}

struct expr *expr_lookup(struct builder *builder, const struct expr *input, struct expr *positions)
{
    if (!input)
        return NULL;
    struct expr *table = expr_input(builder, input->input.value, input->dtype, &(struct view){0});
    return combine(builder, FUNCTION_LOOKUP, input->dtype, positions, table, NULL);
}

struct expr *expr_complex(struct builder *builder, struct expr *real, struct expr *imaginary)
{
    if (!real || !imaginary)
        return NULL;
    enum dtype part = expr_common_dtype(real, imaginary);
    enum dtype dtype = dtype_promote(part, DTYPE_COMPLEX64);
    real = expr_cast(builder, real, dtype_of_part(dtype));
    imaginary = expr_cast(builder, imaginary, dtype_of_part(dtype));
    return combine(builder, FUNCTION_COMPLEX, dtype, real, imaginary, NULL);
}

struct expr *expr_part(struct builder *builder, enum function part, struct expr *a)
{
    if (!a || (part == FUNCTION_REAL && !dtype_is_complex(a->dtype)))
        return a;
    enum dtype dtype = dtype_of_part(a->dtype);
    struct expr *known = NULL;
    if (dtype == a->dtype)
        known = expr_constant(builder, scalar_integer(0), dtype);
    else if (a->function == FUNCTION_COMPLEX)
        known = a->operands[part == FUNCTION_IMAGINARY];
    else if (a->function == FUNCTION_CONSTANT)
        known = expr_typed(builder, number_part(a->constant.number, part), dtype);
    else
        return combine(builder, part, dtype, a, NULL, NULL);
    return known && shape_equal(&known->shape, &a->shape)
               ? known
               : expr_broadcast(builder, known, &a->shape);
}

static struct expr *typed(struct builder *builder, struct expr *a)
{
    if (!a || !a->is_bare)
        return a;
    struct expr node = *a;
    node.is_bare = false;
    return expr_node(builder, node);
}

static bool convert(const struct rule *rule, struct scalar a, struct scalar b,
                    struct scalar *result, struct error *error)
{
    enum dtype dtype = (enum dtype)rule->detail;
    *result = dtype == DTYPE_BOOL ? scalar_bool(scalar_magnitude(a) != 0)
              : a.kind == SCALAR_REAL && !dtype_is_inexact(dtype) ? scalar_real(trunc(a.real))
                                                                  : a;
    return true;
}

struct expr *expr_cast(struct builder *builder, struct expr *a, enum dtype dtype)
{
    if (!a)
        return NULL;
    if (expr_is_weak(a)) {
        struct number number = a->constant.number;
        number_derive((struct rule){convert, dtype}, number, number, &number, NULL);
        return expr_typed(builder, number, dtype);
    }
    if (a->dtype == dtype)
        return typed(builder, a);
    if (dtype_is_complex(a->dtype) || dtype_is_complex(dtype))
        return complex_cast(builder, a, dtype);

    bool through_float32 = dtype_is_half(a->dtype) || dtype_is_half(dtype);
    if (through_float32 && a->dtype != DTYPE_FLOAT32 && dtype != DTYPE_FLOAT32) {
        if (a->dtype == DTYPE_FLOAT64 && dtype == DTYPE_FLOAT16)
            a = combine(builder, FUNCTION_ROUND_TO_ODD, DTYPE_FLOAT64, a, NULL, NULL);
        return expr_cast(builder, expr_cast(builder, a, DTYPE_FLOAT32), dtype);
    }
    return combine(builder, dtype == DTYPE_BOOL ? FUNCTION_NONZERO : FUNCTION_CAST, dtype, a, NULL,
                   NULL);
}

static enum scalar_kind bare_kind(const struct expr *a)
{
    if (expr_is_weak(a))
        return number_kind(a->constant.number);
    return dtype_is_complex(a->dtype) ? SCALAR_COMPLEX
           : dtype_is_float(a->dtype) ? SCALAR_REAL
                                      : SCALAR_INTEGER;
}

enum dtype expr_common_dtype(const struct expr *a, const struct expr *b)
{
    if (expr_is_bare(a) == expr_is_bare(b))
        return dtype_promote(a->dtype, b->dtype);
    enum scalar_kind bare = bare_kind(expr_is_bare(a) ? a : b);
    enum dtype partner = (expr_is_bare(a) ? b : a)->dtype;
    if (bare == SCALAR_COMPLEX)
        return dtype_is_inexact(partner) ? dtype_promote(partner, DTYPE_COMPLEX64)
                                         : DTYPE_COMPLEX128;
    if (bare == SCALAR_REAL && !dtype_is_inexact(partner))
        return DTYPE_FLOAT64;
    return bare == SCALAR_INTEGER && partner == DTYPE_BOOL ? DTYPE_INT64 : partner;
}

/* The smallest float that holds the operand, or a bare number's partner. */
static enum dtype real_dtype(const struct expr *a, const struct expr *b)
{
    if (expr_is_bare(a) != expr_is_bare(b))
        return dtype_promote(expr_common_dtype(a, b), DTYPE_FLOAT16);
    return dtype_promote(dtype_promote(a->dtype, DTYPE_FLOAT16), b->dtype);
}

/* The dtype that the operands are converted to. A unary function passes its operand twice. */
static enum dtype operand_dtype(enum typing typing, const struct expr *a, const struct expr *b)
{
    enum dtype common = expr_common_dtype(a, b);
    if (dtype_is_inexact(common))
        return common;
    switch (typing) {
    case TYPING_NUMERIC:
        return common == DTYPE_BOOL ? DTYPE_INT8 : common;
    case TYPING_REAL:
        return real_dtype(a, b);
    case TYPING_QUOTIENT:
        return DTYPE_FLOAT64;
    default:
        return common;
    }
}

/* Rounds to the dtype, then widens to the one that calculations are done in. */
static struct expr *working(struct builder *builder, struct expr *a, enum dtype dtype)
{
    return expr_cast(builder, expr_cast(builder, a, dtype), dtype_working(dtype));
}

/* What a function means for bools, where the code for uint8 would leave 0 and 1. */
static bool adapt_to_bool(enum function *function, struct error *error)
{
    if (*function == FUNCTION_SUBTRACT || *function == FUNCTION_NEGATIVE)
        return fail(error, ERROR_DTYPE_MISMATCH,
                    "cannot subtract or negate bool values; use ^ or ~, or cast them first");
    if (*function == FUNCTION_ADD)
        *function = FUNCTION_OR;
    if (*function == FUNCTION_INVERT)
        *function = FUNCTION_LOGICAL_NOT;
    return true;
}

static struct expr *apply(struct builder *builder, enum function function, struct expr *a,
                          struct expr *b)
{
    const struct function_info *info = function_info(function);
    enum dtype dtype = operand_dtype(info->typing, a, b ? b : a);
    if (dtype_is_complex(dtype))
        return complex_apply(builder, function, dtype, a, b);
    if (dtype_is_float(dtype) && !info->float_code)
        return fail_null(builder->error, ERROR_DTYPE_MISMATCH, "%s takes integers or bools, not %s",
                         info->name, dtype_name(dtype));
    if (dtype == DTYPE_BOOL && !adapt_to_bool(&function, builder->error))
        return NULL;
    if (function == FUNCTION_DIVIDE && dtype == DTYPE_FLOAT64 && builder->options.may_contract)
        function = builder->options.fast_math ? FUNCTION_DIVIDE_QUICKLY : FUNCTION_DIVIDE_CLOSELY;

    enum dtype result = info->typing == TYPING_TEST ? DTYPE_BOOL : dtype;
    a = working(builder, a, dtype);
    b = working(builder, b, dtype);
    return expr_cast(builder, combine(builder, function, dtype_working(result), a, b, NULL),
                     result);
}

struct expr *expr_unary(struct builder *builder, enum function function, struct expr *a)
{
    return a ? apply(builder, function, a, NULL) : NULL;
}

/* Squares and multiplies. */
static struct expr *whole_power(struct builder *builder, struct expr *base, int exponent)
{
    if (exponent == 1)
        return base;
    struct expr *half = whole_power(builder, base, exponent / 2);
    struct expr *square = expr_binary(builder, FUNCTION_MULTIPLY, half, half);
    return exponent % 2 ? expr_binary(builder, FUNCTION_MULTIPLY, square, base) : square;
}

static bool has_shortcut(const struct rule *rule, struct scalar a, struct scalar b,
                         struct scalar *result, struct error *error)
{
    double exponent = scalar_to_double(a);
    return exponent == 0.5 || exponent == -1 ||
           (exponent >= 1 && exponent <= MAX_UNROLLED_EXPONENT && exponent == trunc(exponent));
}

static struct expr *power(struct builder *builder, struct expr *a, struct expr *b)
{
    if (!expr_is_weak(b) || dtype_is_complex(b->dtype))
        return apply(builder, FUNCTION_POWER, a, b);
    enum dtype dtype = operand_dtype(TYPING_NUMERIC, a, b);
    if (!dtype_is_inexact(dtype) && number_is_negative(b->constant.number))
        return fail_null(builder->error, ERROR_DTYPE_MISMATCH,
                         "%s cannot be raised to a negative integer power; write the exponent "
                         "with a point",
                         dtype_name(dtype));

    if (!number_test((struct rule){has_shortcut}, b->constant.number, NULL))
        return apply(builder, FUNCTION_POWER, a, b);

    double exponent = scalar_to_double(expr_fix(b));
    struct expr *result = working(builder, a, dtype);
    if (exponent == 0.5)
        result = expr_unary(builder, FUNCTION_SQRT, result);
    else if (exponent == -1)
        result = expr_unary(builder, FUNCTION_RECIPROCAL, result);
    else
        result = whole_power(builder, result, (int)exponent);
    return expr_cast(builder, result, dtype);
}

/* A bare integer beyond its partner's range is compared at its own width, and not refused. */
static struct expr *comparable(struct builder *builder, struct expr *a, const struct expr *partner)
{
    if (a->is_bare && !dtype_is_float(partner->dtype))
        return typed(builder, a);
    if (!expr_is_weak(a) || number_kind(a->constant.number) != SCALAR_INTEGER ||
        number_fits(a->constant.number, expr_common_dtype(a, partner)))
        return a;
    if (a->dtype == DTYPE_FLOAT64)
        return expr_real(builder, number_is_negative(a->constant.number) ? -INFINITY : INFINITY);
    return expr_cast(builder, a, a->dtype);
}

/* Integers compare exactly, even where no dtype holds both. */
static struct expr *compare(struct builder *builder, enum function function, struct expr *a,
                            struct expr *b)
{
    a = comparable(builder, a, b);
    b = a ? comparable(builder, b, a) : NULL;
    if (!b)
        return NULL;
    if (dtype_is_float(a->dtype) || dtype_is_float(b->dtype) ||
        !dtype_is_float(expr_common_dtype(a, b)))
        return apply(builder, function, a, b);

    /* One is uint64 and the other signed. If that one is negative, it is the lesser. */
    bool a_is_signed = a->dtype != DTYPE_UINT64;
    struct expr *wide = expr_cast(builder, a_is_signed ? a : b, DTYPE_INT64);
    struct expr *wrapped = expr_cast(builder, wide, DTYPE_UINT64);
    struct expr *if_negative = expr_binary(builder, function, expr_integer(builder, !a_is_signed),
                                           expr_integer(builder, a_is_signed));
    struct expr *otherwise =
        expr_binary(builder, function, a_is_signed ? wrapped : a, a_is_signed ? b : wrapped);
    return expr_where(builder, expr_unary(builder, FUNCTION_SIGNBIT, wide), if_negative, otherwise);
}

struct expr *expr_binary(struct builder *builder, enum function function, struct expr *a,
                         struct expr *b)
{
    if (!a || !b)
        return NULL;
    if (function == FUNCTION_POWER)
        return power(builder, a, b);
    if (function_info(function)->typing == TYPING_TEST)
        return compare(builder, function, a, b);
    return apply(builder, function, a, b);
}

struct expr *expr_where(struct builder *builder, struct expr *condition, struct expr *a,
                        struct expr *b)
{
    if (!a || !b)
        return NULL;
    enum dtype dtype = expr_common_dtype(a, b);
    if (dtype_is_complex(dtype))
        return complex_where(builder, condition, expr_cast(builder, a, dtype),
                             expr_cast(builder, b, dtype));
    return combine(builder, FUNCTION_WHERE, dtype, expr_cast(builder, condition, DTYPE_BOOL),
                   expr_cast(builder, a, dtype), expr_cast(builder, b, dtype));
}
