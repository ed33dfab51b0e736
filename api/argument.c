#include "api/argument.h"

#include <assert.h>
#include <string.h>

#include "api/fields.h"
#include "api/launch_request.h"
#include "api/operand.h"
#include "gpu/array/name.h"
#include "gpu/base/entropy.h"
#include "gpu/base/macros.h"
#include "gpu/ops/table.h"

/* A fresh seed survives a reader that keeps numbers as float64. */
#define FRESH_SEED_BITS 53
/* Names are looked up one by one, under the workspace's lock. */
#define MAX_VARIABLES 256

static bool decode_operand(const struct decoding *in, struct argument *out)
{
    return operand_decode(in->value, in->name, in->arena, &out->operand, in->error);
}

static bool decode_operands(const struct decoding *in, struct argument *out)
{
    size_t count = json_array_size(in->value);
    if (count < 1 || count > OP_MAX_OPERANDS)
        return fail(in->error, ERROR_INVALID_REQUEST, "%s must be a list of 1 to %d operands",
                    in->name, OP_MAX_OPERANDS);
    struct operand *operands = arena_allocate(in->arena, count * sizeof *operands, in->error);
    out->list = (struct list){operands, (int)count};
    for (size_t i = 0; operands && i < count; i++) {
        if (!operand_decode(json_array_get(in->value, i), in->name, in->arena, &operands[i],
                            in->error))
            return error_prefix(in->error, "in %s[%zu]: ", in->name, i);
    }
    return operands;
}

static bool decode_variables(const struct decoding *in, struct argument *out)
{
    if (!json_is_object(in->value))
        return field_fail(in->value, in->name, "an object of names and operands", in->error);
    if (json_object_size(in->value) > MAX_VARIABLES)
        return fail(in->error, ERROR_INVALID_REQUEST, "%s can hold at most %d names", in->name,
                    MAX_VARIABLES);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (in->value, key, value) {
        struct variable variable = {arena_copy(in->arena, key, strlen(key), in->error),
                                    .next = out->variables};
        if (!variable.name || !name_check_local(key, in->error))
            return false;
        if (!operand_decode(value, key, in->arena, &variable.operand, in->error))
            return error_prefix(in->error, "in %s.%s: ", in->name, key);
        out->variables = arena_copy(in->arena, &variable, sizeof variable, in->error);
        if (!out->variables)
            return false;
    }
    return true;
}

static bool decode_expression(const struct decoding *in, struct argument *out)
{
    const char *text = NULL;
    if (!field_text(in->value, in->name, &text, in->error))
        return false;
    out->expression = syntax_parse(text, op_find_function, in->arena, in->error);
    return out->expression;
}

static bool decode_number(const struct decoding *in, struct argument *out)
{
    return (in->parameter->takes_complex ? document_any_scalar : document_scalar)(in->value,
                                                                                  &out->number) ||
           field_fail(in->value, in->name, "a number", in->error);
}

static bool decode_order(const struct decoding *in, struct argument *out)
{
    const char *text = document_string(in->value);
    return (text && argument_name_order(out, text)) || document_scalar(in->value, &out->number) ||
           field_fail(in->value, in->name, "a number, \"fro\" or \"nuc\"", in->error);
}

static bool decode_count(const struct decoding *in, struct argument *out)
{
    return field_integer(in->value, in->name, 0, SHAPE_MAX_ELEMENTS, &out->count, in->error);
}

static bool decode_axis(const struct decoding *in, struct argument *out)
{
    return field_integer(in->value, in->name, INT32_MIN, INT32_MAX, &out->count, in->error);
}

static bool decode_seed(const struct decoding *in, struct argument *out)
{
    struct scalar seed;
    if (!document_scalar(in->value, &seed) || seed.kind == SCALAR_BOOL ||
        !scalar_fits(seed, DTYPE_UINT64))
        return field_fail(in->value, in->name, "an integer from 0 to 2^64 - 1", in->error);
    out->number = scalar_round(seed, DTYPE_UINT64);
    return true;
}

static bool decode_boolean(const struct decoding *in, struct argument *out)
{
    return field_boolean(in->value, in->name, &out->boolean, in->error);
}

static bool decode_choice(const struct decoding *in, struct argument *out)
{
    const char *const *choices = in->parameter->choices;
    const char *text = NULL;
    if (!field_text(in->value, in->name, &text, in->error) ||
        !field_check_key(text, in->name, choices, in->error))
        return false;
    while (strcmp(choices[out->choice], text) != 0)
        out->choice++;
    return true;
}

static bool decode_dtype(const struct decoding *in, struct argument *out)
{
    return field_dtype(in->value, in->name, &out->dtype, in->error);
}

static bool decode_shape(const struct decoding *in, struct argument *out)
{
    return field_shape(in->value, in->name, &out->shape, in->error);
}

static bool decode_integers(const struct decoding *in, struct argument *out)
{
    return field_integers(in->value, in->name, &out->shape, in->error);
}

static bool decode_slice(const struct decoding *in, struct argument *out)
{
    const char *text = NULL;
    struct slice *slice = arena_allocate(in->arena, sizeof *slice, in->error);
    out->slice = slice;
    return slice && field_text(in->value, in->name, &text, in->error) &&
           slice_parse(text, slice, in->error);
}

static bool decode_text(const struct decoding *in, struct argument *out)
{
    return field_keep_text(in->value, in->name, in->arena, &out->text, in->error);
}

static bool decode_amount(const struct decoding *in, struct argument *out)
{
    return field_amount(in->value, in->name, &out->amount, in->error);
}

static bool decode_names(const struct decoding *in, struct argument *out)
{
    bool is_list = json_is_array(in->value);
    size_t count = is_list ? json_array_size(in->value) : 1;
    if (count > MAX_VARIABLES)
        return fail(in->error, ERROR_INVALID_REQUEST, "%s can hold at most %d names", in->name,
                    MAX_VARIABLES);
    const char **names = (const char **)arena_allocate(in->arena, count * sizeof *names, in->error);
    out->list = (struct list){(const void *)names, (int)count};
    for (size_t i = 0; names && i < count; i++) {
        if (!field_keep_text(is_list ? json_array_get(in->value, i) : in->value, in->name,
                             in->arena, &names[i], in->error) ||
            !name_check_local(names[i], in->error))
            return false;
        for (size_t other = 0; other < i; other++) {
            if (strcmp(names[other], names[i]) == 0)
                return fail(in->error, ERROR_INVALID_REQUEST, "%s has \"%s\" twice", in->name,
                            names[i]);
        }
    }
    return names;
}

static const struct {
    const char *name;
    bool (*decode)(const struct decoding *in, struct argument *out);
} types[] = {
    [PARAMETER_OPERAND] = {"operand", decode_operand},
    [PARAMETER_OPERANDS] = {"operands", decode_operands},
    [PARAMETER_VARIABLES] = {"variables", decode_variables},
    [PARAMETER_EXPRESSION] = {"expression", decode_expression},
    [PARAMETER_NUMBER] = {"number", decode_number},
    [PARAMETER_ORDER] = {"order", decode_order},
    [PARAMETER_COUNT] = {"integer", decode_count},
    [PARAMETER_AXIS] = {"integer", decode_axis},
    [PARAMETER_SEED] = {"integer", decode_seed},
    [PARAMETER_BOOLEAN] = {"boolean", decode_boolean},
    [PARAMETER_CHOICE] = {"choice", decode_choice},
    [PARAMETER_DTYPE] = {"dtype", decode_dtype},
    [PARAMETER_SHAPE] = {"shape", decode_shape},
    [PARAMETER_INTEGERS] = {"integers", decode_integers},
    [PARAMETER_SLICE] = {"slice", decode_slice},
    [PARAMETER_TEXT] = {"text", decode_text},
    [PARAMETER_AMOUNT] = {"number", decode_amount},
    [PARAMETER_NAMES] = {"names", decode_names},
    [PARAMETER_DEFINES] = {"defines", launch_decode_defines},
    [PARAMETER_FILES] = {"files", launch_decode_files},
    [PARAMETER_ARGUMENTS] = {"arguments", launch_decode_arguments},
    [PARAMETER_EXPECTATIONS] = {"expressions", launch_decode_expectations},
    [PARAMETER_SWEEP] = {"rows", launch_decode_sweep},
    [PARAMETER_DIMENSIONS] = {"dimensions", launch_decode_dimensions},
};
static_assert(COUNT_OF(types) == PARAMETER_TYPE_COUNT, "each type needs a row");

bool argument_draw_seed(struct argument *argument, struct error *error)
{
    uint64_t bits = 0;
    if (!entropy_draw(&bits, "a seed", error))
        return false;
    argument->number = scalar_integer(bits >> (64 - FRESH_SEED_BITS));
    return true;
}

bool argument_decode(json_t *value, const struct parameter *parameter, struct arena *arena,
                     struct argument *argument, struct error *error)
{
    assert(types[parameter->type].decode);
    argument->is_given = value;
    if (value)
        return types[parameter->type].decode(
            &(struct decoding){value, parameter->name, parameter, arena, error}, argument);
    return parameter->type != PARAMETER_SEED || argument_draw_seed(argument, error);
}

const char *argument_type_name(enum parameter_type type)
{
    return types[type].name;
}
