#include "gpu/expr/op.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "gpu/expr/index.h"

const struct op *op_function(const struct op *op)
{
    if (!op->build || op->parameters->type == PARAMETER_EXPRESSION)
        return NULL;
    return op->function ? op->function : op;
}

bool argument_name_order(struct argument *argument, const char *word)
{
    argument->is_none = strcmp(word, "fro") == 0;
    argument->is_given = !argument->is_none;
    argument->number = scalar_real(NAN);
    return argument->is_none || strcmp(word, "nuc") == 0;
}

struct operand operand_fix(const struct operand *operand)
{
    return operand->kind == OPERAND_TREE && expr_is_weak(operand->tree)
               ? (struct operand){OPERAND_NUMBER, .number = expr_fix(operand->tree)}
               : *operand;
}

struct scalar operand_element(const struct operand *operand, int64_t index)
{
    if (operand->kind == OPERAND_NUMBER)
        return operand->number;
    enum dtype dtype = operand->literal.dtype;
    return scalar_load(dtype, (const char *)operand->literal.elements + index * dtype_size(dtype));
}

struct expr *call_bind(const struct call *call, const struct operand *operand, const char *label)
{
    struct builder *builder = call->builder;
    struct expr *result = NULL;
    switch (operand->kind) {
    case OPERAND_NAME:
        result = call->names->find(call->names, builder, operand->name);
        break;
    case OPERAND_NUMBER:
        result = expr_number(builder, operand->number);
        break;
    case OPERAND_LITERAL:
        result = expr_value(builder, (struct value){.literal = operand->literal.elements},
                            operand->literal.dtype, &operand->literal.shape);
        break;
    case OPERAND_ARRAY:
        result = expr_array(builder, operand->array, label);
        break;
    case OPERAND_TREE:
        return operand->tree;
    case OPERAND_SELECTION:
        if (!operand->selection->elements)
            operand->selection->elements =
                index_select(builder, operand->selection->tree, operand->selection->mask);
        return operand->selection->elements;
    }
    if (result)
        result->label = label;
    return result;
}

struct expr *call_blame(const struct call *call, int parameter, struct expr *result)
{
    if (!result)
        error_blame(call->builder->error, call->op->parameters[parameter].name);
    return result;
}

struct expr *call_operand(const struct call *call, int parameter)
{
    const char *name = call->op->parameters[parameter].name;
    return call_blame(call, parameter, call_bind(call, &call->arguments[parameter].operand, name));
}

struct expr **call_operands(const struct call *call, int parameter)
{
    const struct list *list = &call->arguments[parameter].list;
    const struct operand *operands = list->items;
    struct expr **trees = arena_allocate(&call->builder->program->arena,
                                         (size_t)list->count * sizeof *trees, call->builder->error);
    for (int i = 0; trees && i < list->count; i++) {
        trees[i] = call_blame(call, parameter, call_bind(call, &operands[i], NULL));
        if (!trees[i])
            return NULL;
    }
    return trees;
}

struct expr *call_fail(const struct call *call, int parameter, enum error_code code,
                       const char *format, ...)
{
    struct error cause = {.code = code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    error_adopt(call->builder->error, &cause);
    return call_blame(call, parameter, NULL);
}
