#include "gpu/expr/syntax_argument.h"

#include <assert.h>
#include <string.h>

#include "gpu/base/buffer.h"
#include "gpu/expr/join.h"
#include "gpu/expr/syntax_subscript.h"
#include "gpu/expr/syntax_tuple.h"

struct reading {
    const struct parameter *parameter;
    struct scope *scope;
    struct builder *builder;
};

static bool place_error(const struct reading *in, const struct syntax *syntax)
{
    return error_prefix(in->builder->error, "at column %d: ", syntax->column);
}

static bool refuse(const struct reading *in, const struct syntax *syntax, const char *expected)
{
    error_set(in->builder->error, ERROR_INVALID_EXPRESSION, "%s must be %s", in->parameter->name,
              expected);
    return place_error(in, syntax);
}

static bool is_sequence(const struct syntax *syntax)
{
    return syntax->kind == SYNTAX_LIST || syntax->kind == SYNTAX_TUPLE;
}

static int count_items(const struct syntax *syntax)
{
    int count = 0;
    for (const struct syntax *item = syntax->first; item; item = item->next)
        count++;
    return count;
}

/* Anything that binds to a bare number will do: 2*pi, or a number in `vars`. */
static bool read_number(const struct reading *in, const struct syntax *syntax, const char *expected,
                        struct number *number)
{
    const struct expr *tree = syntax_bind(syntax, in->scope, in->builder);
    if (!tree || !expr_is_weak(tree))
        return tree && refuse(in, syntax, expected);
    *number = tree->constant.number;
    return number_kind(*number) != SCALAR_COMPLEX || in->parameter->takes_complex ||
           refuse(in, syntax, "real");
}

static bool give_number(const struct reading *in, struct number number, struct argument *out)
{
    out->number = in->parameter->may_vary ? number.unchecked : number_fix(number);
    out->term = number.term;
    return true;
}

static bool make_seed(const struct rule *rule, struct scalar a, struct scalar b,
                      struct scalar *result, struct error *error)
{
    if (!scalar_fits(a, DTYPE_UINT64))
        return false;
    *result = scalar_round(a, DTYPE_UINT64);
    return true;
}

static bool read_integer(const struct reading *in, const struct syntax *syntax, int64_t low,
                         int64_t high, int64_t *integer)
{
    struct number number = {0};
    wide_integer whole = 0;
    if (!read_number(in, syntax, "a bare integer, known before the job runs", &number))
        return false;
    if (!scalar_to_integer(number_fix(number), &whole))
        return refuse(in, syntax, "an integer");
    *integer = (int64_t)whole;
    return (whole >= low && whole <= high) ||
           refuse(in, syntax, low ? "smaller in magnitude" : "from 0 to 2^56");
}

static bool read_integers(const struct reading *in, const struct syntax *syntax, struct shape *out)
{
    if (syntax_is_tuple(syntax, in->scope))
        return syntax_tuple(syntax, in->scope, in->builder, out);
    bool is_one = !is_sequence(syntax);
    out->rank = is_one ? 1 : count_items(syntax);
    if (out->rank > SHAPE_MAX_RANK)
        return refuse(in, syntax, "at most 8 integers");
    const struct syntax *item = is_one ? syntax : syntax->first;
    for (int i = 0; i < out->rank; i++, item = item->next) {
        if (!read_integer(in, item, INT64_MIN, INT64_MAX, &out->extents[i]))
            return false;
    }
    return true;
}

/* Appends to the trees in `leaves`. Recurses no deeper than the shape's rank. */
static bool collect(const struct reading *in, const struct syntax *syntax,
                    const struct shape *shape, int axis, struct buffer *leaves)
{
    if (is_sequence(syntax) ? axis == shape->rank || count_items(syntax) != shape->extents[axis]
                            : axis < shape->rank)
        return refuse(in, syntax, "rectangular, with at most 8 dimensions");
    if (axis == shape->rank) {
        struct expr *leaf = syntax_bind(syntax, in->scope, in->builder);
        buffer_append(leaves, &leaf, sizeof leaf);
        return leaf && (!leaves->failed || fail_host_memory(in->builder->error));
    }
    for (const struct syntax *item = syntax->first; item; item = item->next) {
        if (!collect(in, item, shape, axis + 1, leaves))
            return false;
    }
    return true;
}

static bool store(struct builder *builder, struct expr *const *numbers, struct operand *out)
{
    int64_t count = shape_elements(&out->literal.shape);
    assert(numbers || count == 0);
    enum dtype dtype = count ? DTYPE_BOOL : DTYPE_FLOAT64;
    for (int64_t i = 0; i < count; i++)
        dtype = dtype_promote(dtype, numbers[i]->dtype);
    char *elements = arena_allocate(&builder->program->arena, (size_t)(count * dtype_size(dtype)),
                                    builder->error);
    for (int64_t i = 0; elements && i < count; i++)
        scalar_store(expr_fix(numbers[i]), dtype, elements + i * dtype_size(dtype));
    out->literal.dtype = dtype;
    out->literal.elements = elements;
    return elements;
}

static bool read_literal(const struct reading *in, const struct syntax *syntax, struct operand *out)
{
    *out = (struct operand){OPERAND_LITERAL};
    struct shape *shape = &out->literal.shape;
    *shape = (struct shape){0};
    for (const struct syntax *row = syntax; row && is_sequence(row) && shape->rank < SHAPE_MAX_RANK;
         row = row->first)
        shape->extents[shape->rank++] = count_items(row);
    struct buffer leaves = {0};
    bool ok = collect(in, syntax, shape, 0, &leaves);
    struct expr **trees = (void *)leaves.data;
    int count = ok ? (int)(leaves.length / sizeof *trees) : 0;
    int numbers = 0;
    while (numbers < count && expr_is_weak(trees[numbers]))
        numbers++;
    if (numbers < count) {
        struct expr *array = join_nested(in->builder, trees, shape);
        *out = (struct operand){OPERAND_TREE, .tree = array};
        ok = array || place_error(in, syntax);
    } else {
        ok = ok && store(in->builder, trees, out);
    }
    buffer_free(&leaves);
    return ok;
}

static bool read_operand(const struct reading *in, const struct syntax *syntax, struct operand *out)
{
    if (is_sequence(syntax))
        return read_literal(in, syntax, out);
    if (syntax->kind == SYNTAX_SUBSCRIPT && !syntax_works_on_tuples(syntax, in->scope))
        return syntax_subscript(syntax, in->scope, in->builder, out);
    struct expr *tree = syntax_bind(syntax, in->scope, in->builder);
    *out = tree && expr_is_weak(tree) && !tree->constant.number.term
               ? (struct operand){OPERAND_NUMBER, .number = expr_fix(tree)}
               : (struct operand){OPERAND_TREE, .tree = tree};
    return tree;
}

static bool read_operands(const struct reading *in, const struct syntax *syntax, struct list *out)
{
    int count = is_sequence(syntax) ? count_items(syntax) : 0;
    if (count < 1 || count > OP_MAX_OPERANDS)
        return refuse(in, syntax, "a list of 1 to 1024 arrays, such as [a, b]");
    struct operand *operand = arena_allocate(&in->builder->program->arena,
                                             (size_t)count * sizeof *operand, in->builder->error);
    *out = (struct list){operand, count};
    for (const struct syntax *item = syntax->first; operand && item; item = item->next) {
        if (!read_operand(in, item, operand++))
            return false;
    }
    return operand;
}

static bool read_dtype(const struct reading *in, const struct syntax *syntax, enum dtype *dtype)
{
    if (syntax->kind == SYNTAX_ATTRIBUTE && strcmp(syntax->text, "dtype") == 0) {
        const struct expr *a = syntax_bind(syntax->first, in->scope, in->builder);
        if (a)
            *dtype = a->dtype;
        return a;
    }
    if (syntax->kind != SYNTAX_STRING && syntax->kind != SYNTAX_NAME)
        return refuse(in, syntax, "a dtype, such as float32");
    const char *name = strcmp(syntax->text, "float") == 0     ? "float64"
                       : strcmp(syntax->text, "int") == 0     ? "int64"
                       : strcmp(syntax->text, "complex") == 0 ? "complex128"
                                                              : syntax->text;
    return dtype_parse(name, dtype, in->builder->error) || place_error(in, syntax);
}

static bool read_choice(const struct reading *in, const struct syntax *syntax, int *choice)
{
    const char *const *choices = in->parameter->choices;
    for (*choice = 0; syntax->kind == SYNTAX_STRING && choices[*choice]; ++*choice) {
        if (strcmp(choices[*choice], syntax->text) == 0)
            return true;
    }
    refuse(in, syntax, "one of");
    for (; *choices; choices++)
        error_append(in->builder->error, " '%s'%s", *choices, choices[1] ? "," : "");
    return false;
}

static bool read_slice(const struct reading *in, const struct syntax *syntax, struct argument *out)
{
    struct error *error = in->builder->error;
    if (syntax->kind != SYNTAX_STRING)
        return refuse(in, syntax, "a string");
    struct slice *slice = arena_allocate(&in->builder->program->arena, sizeof *slice, error);
    out->slice = slice;
    return (slice && slice_parse(syntax->text, slice, error)) || place_error(in, syntax);
}

/* A definition's argument goes on to a parameter of the same type as it came, and so does None. */
static const struct argument *passed_on(const struct reading *in, const struct syntax *syntax)
{
    const struct argument *argument = NULL;
    const struct parameter *own = syntax->kind == SYNTAX_NAME && in->scope->parameter
                                      ? in->scope->parameter(in->scope, syntax->text, &argument)
                                      : NULL;
    if (!own || !argument->is_given)
        return own && !parameter_is_needed_in_call(in->parameter) ? argument : NULL;
    /* A resident's name would mean something else in the definition. */
    bool is_name = own->type == PARAMETER_OPERAND && argument->operand.kind == OPERAND_NAME;
    return own->type == in->parameter->type && !is_name ? argument : NULL;
}

bool syntax_argument(const struct syntax *syntax, const struct parameter *parameter,
                     struct scope *scope, struct builder *builder, struct argument *out)
{
    const struct reading *in = &(struct reading){parameter, scope, builder};
    int64_t truth = 0;
    struct number number = {0};
    const struct argument *passed = passed_on(in, syntax);
    if (passed) {
        *out = *passed;
        out->is_none = !out->is_given;
        return true;
    }
    out->is_none = !parameter_is_needed_in_call(parameter) && syntax->kind == SYNTAX_NAME &&
                   strcmp(syntax->text, "None") == 0;
    out->is_given = !out->is_none;
    if (out->is_none)
        return true;
    switch (parameter->type) {
    case PARAMETER_OPERAND:
        return read_operand(in, syntax, &out->operand);
    case PARAMETER_OPERANDS:
        return read_operands(in, syntax, &out->list);
    case PARAMETER_ORDER:
        if (syntax->kind == SYNTAX_STRING)
            return argument_name_order(out, syntax->text) ||
                   refuse(in, syntax, "a number, 'fro' or 'nuc'");
        /* fall through */
    case PARAMETER_NUMBER:
        return read_number(in, syntax, "a bare number, known before the job runs", &number) &&
               give_number(in, number, out);
    case PARAMETER_COUNT:
        return read_integer(in, syntax, 0, SHAPE_MAX_ELEMENTS, &out->count);
    case PARAMETER_AXIS:
        return read_integer(in, syntax, INT64_MIN, INT64_MAX, &out->count);
    case PARAMETER_SEED:
        if (!read_number(in, syntax, "a bare integer", &number))
            return false;
        return number_derive((struct rule){make_seed}, number, number, &number, NULL)
                   ? give_number(in, number, out)
                   : refuse(in, syntax, "an integer from 0 to 2^64 - 1");
    case PARAMETER_BOOLEAN:
        if (!read_integer(in, syntax, INT64_MIN, INT64_MAX, &truth))
            return false;
        out->boolean = truth != 0;
        return true;
    case PARAMETER_CHOICE:
        return read_choice(in, syntax, &out->choice);
    case PARAMETER_DTYPE:
        return read_dtype(in, syntax, &out->dtype);
    case PARAMETER_SHAPE:
        return read_integers(in, syntax, &out->shape) &&
               (shape_check(&out->shape, builder->error) || place_error(in, syntax));
    case PARAMETER_INTEGERS:
        return read_integers(in, syntax, &out->shape);
    case PARAMETER_SLICE:
        return read_slice(in, syntax, out);
    case PARAMETER_TEXT:
        out->text = syntax->text;
        return syntax->kind == SYNTAX_STRING || refuse(in, syntax, "a string");
    default:
        return refuse(in, syntax, "given in a step of its own");
    }
}
