#include "gpu/expr/syntax_subscript.h"

#include <string.h>

#include "gpu/base/suggestion.h"
#include "gpu/expr/arrange.h"
#include "gpu/expr/syntax_argument.h"
#include "gpu/expr/window.h"

static bool place_error(const struct syntax *syntax, struct builder *builder)
{
    return error_prefix(builder->error, "at column %d: ", syntax->column);
}

/* In t["volts"], the name stands for the column's number. */
static bool find_column(const struct syntax *subscript, struct scope *scope,
                        struct builder *builder, struct slice *slice)
{
    const struct syntax *name = subscript->first->next;
    const struct expr *table = syntax_bind(subscript->first, scope, builder);
    if (!table)
        return false;
    const struct array *array =
        lower_is_value(builder, table) ? builder->program->values[table->input.value].array : NULL;
    if (!array || !array->columns || !shape_equal(&array->shape, &table->shape)) {
        error_set(builder->error, ERROR_INVALID_EXPRESSION,
                  "only an array that was uploaded with a header has named columns");
        return place_error(name, builder);
    }
    struct suggestion suggestion = {.typed = name->text};
    for (int64_t column = 0; column < shape_columns(&array->shape); column++) {
        if (strcmp(array->columns[column], name->text) == 0) {
            *slice = (struct slice){array->shape.rank < 2 ? 1 : 2,
                                    {{SLICE_ELLIPSIS}, {SLICE_INDEX, .start = column}}};
            return true;
        }
    }
    for (int64_t column = 0; column < shape_columns(&array->shape); column++)
        suggestion_consider(&suggestion, array->columns[column]);
    error_set(builder->error, ERROR_INVALID_EXPRESSION, "%s has no column \"%s\"%s",
              subscript->first->text, name->text, suggestion.text);
    return place_error(name, builder);
}

static bool fill_in(const struct syntax *syntax, struct scope *scope, struct builder *builder,
                    struct index *index, struct expr **stops)
{
    static const struct parameter parameter = {"an index", PARAMETER_OPERAND, REQUIRED};
    struct argument argument;
    if (!syntax_argument(syntax, &parameter, scope, builder, &argument))
        return false;
    argument.operand = operand_fix(&argument.operand);
    int n = syntax->parameter / BOUND_COUNT;
    struct slice_item *item = &index->slice.items[n];
    enum bound bound = (enum bound)(syntax->parameter % BOUND_COUNT);
    if (argument.operand.kind != OPERAND_NUMBER && bound != BOUND_STEP) {
        struct expr **trees = item->kind == SLICE_INDEX ? index->arrays
                              : bound == BOUND_START    ? index->starts
                                                        : stops;
        trees[n] = call_bind(&(struct call){.builder = builder}, &argument.operand, NULL);
        return trees[n] || place_error(syntax, builder);
    }
    const struct scalar *number = &argument.operand.number;
    if (argument.operand.kind != OPERAND_NUMBER)
        error_set(builder->error, ERROR_INVALID_EXPRESSION,
                  "a slice's step must be a bare integer, known before the job runs");
    else if (number->kind != SCALAR_INTEGER)
        error_set(builder->error, ERROR_INVALID_EXPRESSION, "an index must be an integer, not %s",
                  scalar_text(*number).text);
    else if (bound == BOUND_STEP && number->integer == 0)
        error_set(builder->error, ERROR_INVALID_EXPRESSION, "a slice's step cannot be 0");
    if (error_is_set(builder->error))
        return place_error(syntax, builder);

    wide_integer far = 2 * SHAPE_MAX_ELEMENTS; /* beyond any extent, yet safe to add to one */
    int64_t *fields[] = {&item->start, &item->stop, &item->step};
    *fields[bound] = (int64_t)(number->integer > far    ? far
                               : number->integer < -far ? -far
                                                        : number->integer);
    item->has_start |= bound == BOUND_START;
    item->has_stop |= bound == BOUND_STOP;
    return true;
}

const struct index *syntax_index(const struct syntax *subscript, struct scope *scope,
                                 struct builder *builder)
{
    struct index *index = arena_allocate(&builder->program->arena, sizeof *index, builder->error);
    if (!index)
        return NULL;
    index->slice = *subscript->slice;
    const struct syntax *part = subscript->first->next;
    if (part && part->kind == SYNTAX_STRING && subscript->first->kind == SYNTAX_NAME &&
        index->slice.count == 1 && index->slice.items->kind == SLICE_INDEX)
        return find_column(subscript, scope, builder, &index->slice) ? index : NULL;
    struct expr *stops[SLICE_MAX_ITEMS] = {NULL};
    for (; part; part = part->next) {
        if (!fill_in(part, scope, builder, index, stops))
            return NULL;
    }
    for (int n = 0; n < index->slice.count; n++) {
        if ((index->starts[n] || stops[n]) &&
            !window_measure(builder, index->starts[n], stops[n], &index->slice.items[n]) &&
            !place_error(subscript, builder))
            return NULL;
    }
    return index;
}

bool syntax_subscript(const struct syntax *subscript, struct scope *scope, struct builder *builder,
                      struct operand *operand)
{
    struct expr *a = syntax_bind(subscript->first, scope, builder);
    if (!a)
        return false;
    *operand = (struct operand){OPERAND_TREE};
    if (!subscript->first->next) {
        operand->tree = arrange_slice(builder, a, subscript->slice);
        return operand->tree || place_error(subscript, builder);
    }
    const struct index *index = syntax_index(subscript, scope, builder);
    if (!index)
        return false;
    if (index_is_mask(index)) {
        struct masked selection = {a, index->arrays[0]};
        operand->kind = OPERAND_SELECTION;
        operand->selection =
            arena_copy(&builder->program->arena, &selection, sizeof selection, builder->error);
        return operand->selection;
    }
    operand->tree = index_read(builder, a, index);
    return operand->tree || place_error(subscript, builder);
}
