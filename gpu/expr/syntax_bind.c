#include <stdlib.h>
#include <string.h>

#include "gpu/expr/fold.h"
#include "gpu/expr/syntax_argument.h"
#include "gpu/expr/syntax_tuple.h"

/* Python's integers have no limit. Ours do, and must not pass for exact beyond it. */
static bool check_exact(enum function function, struct scalar a, struct scalar b,
                        struct scalar result, struct error *error)
{
    bool should_be_whole = scalar_is_exact(a) && scalar_is_exact(b) &&
                           function != FUNCTION_DIVIDE &&
                           !(function == FUNCTION_POWER && b.integer < 0);
    return !should_be_whole || result.kind != SCALAR_REAL ||
           fail(error, ERROR_INVALID_EXPRESSION,
                "the integer result passes 2**125; write an operand with a point to work in "
                "float64");
}

static bool fold_operator(const struct rule *rule, struct scalar a, struct scalar b,
                          struct scalar *result, struct error *error)
{
    enum function function = (enum function)rule->detail;
    return fold(function, a, b, result) && check_exact(function, a, b, *result, error);
}

static bool may_be_negative(const struct expr *bare)
{
    return bare->is_bare ? bare->may_be_negative : number_is_negative(bare->constant.number);
}

/* Python's arithmetic, where an operand varies with `iteration`. A unary one is passed twice. */
static struct expr *bind_varying(struct builder *builder, enum function function, struct expr *a,
                                 struct expr *b)
{
    struct expr *left = function == FUNCTION_POWER && may_be_negative(b)
                            ? expr_cast(builder, a, dtype_double(a->dtype))
                            : a;
    const struct expr *result = function_info(function)->arity == 1
                                    ? expr_unary(builder, function, left)
                                    : expr_binary(builder, function, left, b);
    if (!result)
        return NULL;
    struct expr bare = *result;
    bare.is_bare = bare.dtype != DTYPE_BOOL;
    bare.may_be_negative = function == FUNCTION_NEGATIVE || function == FUNCTION_INVERT ||
                           function == FUNCTION_SUBTRACT || may_be_negative(b) ||
                           (function != FUNCTION_REMAINDER && may_be_negative(a));
    return expr_node(builder, bare);
}

/* Python would join or repeat the list, where an array's operator works on each element. */
static bool is_list_arithmetic(const struct syntax *left, const struct expr *a,
                               const struct expr *b)
{
    const struct syntax *right = left->next ? left->next : left;
    bool lists[] = {left->kind == SYNTAX_LIST, right->kind == SYNTAX_LIST};
    return (lists[0] && (lists[1] || expr_is_bare(b))) || (lists[1] && expr_is_bare(a));
}

/* Whoever writes 10^6 means a million, and Python's 12 would pass unnoticed. */
static bool is_mistaken_power(const struct expr *a, const struct expr *b)
{
    return dtype_is_inexact(expr_common_dtype(a, b)) ||
           (expr_is_weak(a) && expr_is_weak(b) && expr_common_dtype(a, b) != DTYPE_BOOL);
}

static struct expr *bind_operator(const struct syntax *syntax, struct builder *builder,
                                  struct expr *const *operands)
{
    struct expr *a = operands[0];
    struct expr *b = operands[1] ? operands[1] : a;
    if (is_list_arithmetic(syntax->first, a, b))
        return fail_null(builder->error, ERROR_INVALID_EXPRESSION,
                         "an operator takes a list only with an array; write float64([1, 2])");
    if (syntax->function == FUNCTION_XOR && is_mistaken_power(a, b))
        return fail_null(builder->error,
                         expr_is_weak(a) && expr_is_weak(b) ? ERROR_INVALID_EXPRESSION
                                                            : ERROR_DTYPE_MISMATCH,
                         "^ is exclusive or, for arrays of integers or bools; write ** for a "
                         "power, or bitwise_xor(a, b) for two bare integers");
    struct number folded;
    if (expr_is_weak(a) && expr_is_weak(b) &&
        number_derive((struct rule){fold_operator, syntax->function}, a->constant.number,
                      b->constant.number, &folded, builder->error))
        return expr_weak(builder, folded);
    if (error_is_set(builder->error))
        return NULL;
    if (expr_is_bare(a) && expr_is_bare(b) && (a->is_bare || b->is_bare))
        return bind_varying(builder, syntax->function, a, b);
    return operands[1] ? expr_binary(builder, syntax->function, a, b)
                       : expr_unary(builder, syntax->function, a);
}

static struct expr *place_error(const struct syntax *syntax, struct builder *builder,
                                struct expr *result)
{
    if (!result)
        error_prefix(builder->error, "at column %d: ", syntax->column);
    return result;
}

static struct expr *bind_call(const struct syntax *syntax, struct scope *scope,
                              struct builder *builder, struct argument *arguments,
                              struct expr **results)
{
    const struct op *op = syntax->op;
    for (const struct syntax *given = syntax->first; given; given = given->next) {
        if (!syntax_argument(given, &op->parameters[given->parameter], scope, builder,
                             &arguments[given->parameter]))
            return NULL;
    }
    results[0] = op->build(&(struct call){op, arguments, scope, builder, .further = results + 1});
    if (results[0] && results[syntax->result])
        return results[syntax->result];
    if (results[0])
        error_set(builder->error, ERROR_SHAPE_MISMATCH, "%s has no result %d here", op->name,
                  syntax->result);
    if (!scope->parameter) /* the request's field is the expression, not the parameter */
        *builder->error->field = '\0';
    return place_error(syntax, builder, NULL);
}

struct expr *syntax_bind_call(const struct syntax *syntax, struct scope *scope,
                              struct builder *builder, struct expr **results)
{
    /* They are too large for the stack of a deep recursion. */
    struct argument *arguments =
        allocate_zeroed(OP_MAX_PARAMETERS * sizeof *arguments, builder->error);
    struct expr *result = arguments ? bind_call(syntax, scope, builder, arguments, results) : NULL;
    free(arguments);
    return result;
}

static struct expr *bind_operand(const struct syntax *syntax, struct scope *scope,
                                 struct builder *builder)
{
    static const struct parameter list = {"a list", PARAMETER_OPERAND};
    struct argument argument;
    return syntax_argument(syntax, &list, scope, builder, &argument)
               ? place_error(syntax, builder,
                             call_bind(&(struct call){.builder = builder}, &argument.operand,
                                       syntax->kind == SYNTAX_LIST ? "the list" : NULL))
               : NULL;
}

static struct expr *bind_count(const struct syntax *syntax, struct scope *scope,
                               struct builder *builder)
{
    if (strcmp(syntax->text, "dtype") == 0) {
        error_set(builder->error, ERROR_INVALID_EXPRESSION,
                  "expected an array or a number, not a dtype");
        return place_error(syntax, builder, NULL);
    }
    const struct expr *a = syntax_bind(syntax->first, scope, builder);
    if (!a)
        return NULL;
    return expr_integer(builder, strcmp(syntax->text, "ndim") == 0 ? a->shape.rank
                                                                   : shape_elements(&a->shape));
}

struct expr *syntax_bind(const struct syntax *syntax, struct scope *scope, struct builder *builder)
{
    struct expr *operands[2] = {NULL};
    if (syntax_works_on_tuples(syntax, scope))
        return syntax_bind_tuples(syntax, scope, builder);
    switch (syntax->kind) {
    case SYNTAX_NUMBER:
        return place_error(syntax, builder, expr_number(builder, syntax->number));
    case SYNTAX_NAME:
        return place_error(syntax, builder, scope->find(scope, builder, syntax->text));
    case SYNTAX_LIST:
    case SYNTAX_SUBSCRIPT:
        return bind_operand(syntax, scope, builder);
    case SYNTAX_ATTRIBUTE:
        return bind_count(syntax, scope, builder);
    case SYNTAX_CALL:
        return syntax_bind_call(syntax, scope, builder, (struct expr *[OP_MAX_RESULTS]){NULL});
    case SYNTAX_STRING:
    case SYNTAX_TUPLE:
        error_set(builder->error, ERROR_INVALID_EXPRESSION, "expected an array or a number, not %s",
                  syntax->kind == SYNTAX_TUPLE ? "a tuple" : "a string or a name from np");
        return place_error(syntax, builder, NULL);
    default:
        break;
    }
    const struct syntax *right = syntax->first->next;
    operands[0] = syntax_bind(syntax->first, scope, builder);
    operands[1] = operands[0] && right ? syntax_bind(right, scope, builder) : NULL;
    if (!operands[right != NULL])
        return NULL;
    return place_error(syntax, builder, bind_operator(syntax, builder, operands));
}
