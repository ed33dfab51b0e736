#include "gpu/expr/fold.h"
#include "gpu/expr/syntax.h"

static struct expr *bind_node(const struct syntax *syntax, struct scope *scope,
                              struct builder *builder, struct expr *const *operands)
{
    switch (syntax->kind) {
    case SYNTAX_NUMBER:
        return expr_number(builder, syntax->number);
    case SYNTAX_NAME:
        return scope->find(scope, builder, syntax->name);
    case SYNTAX_CALL:
        return syntax->builtin->apply(builder, syntax->builtin, operands);
    default:
        break;
    }
    struct expr *a = operands[0];
    struct expr *b = operands[1] ? operands[1] : a;
    struct scalar folded;
    if (a && expr_is_weak(a) && expr_is_weak(b) &&
        fold(syntax->function, a->constant.scalar, b->constant.scalar, &folded))
        return expr_number(builder, folded);
    return operands[1] ? expr_binary(builder, syntax->function, a, b)
                       : expr_unary(builder, syntax->function, a);
}

struct expr *syntax_bind(const struct syntax *syntax, struct scope *scope, struct builder *builder)
{
    struct expr *operands[FUNCTION_MAX_ARITY] = {NULL};
    for (int i = 0; i < FUNCTION_MAX_ARITY && syntax->operands[i]; i++) {
        operands[i] = syntax_bind(syntax->operands[i], scope, builder);
        if (!operands[i])
            return NULL;
    }
    struct expr *result = bind_node(syntax, scope, builder, operands);
    if (!result)
        error_prefix(builder->error, "at column %d: ", syntax->column);
    return result;
}
