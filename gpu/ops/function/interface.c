#include "gpu/ops/function/interface.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "gpu/base/suggestion.h"

const struct formal *interface_find(const struct interface *interface, const char *function,
                                    const char *name, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (int i = 0; i < interface->formal_count; i++) {
        if (strcmp(interface->formals[i].name, name) == 0)
            return &interface->formals[i];
    }
    for (int i = 0; i < interface->formal_count; i++)
        suggestion_consider(&suggestion, interface->formals[i].name);
    error_set(error, ERROR_INVALID_REQUEST, "%s has no parameter \"%.60s\"%s", function, name,
              suggestion.text);
    for (int i = 0; !*suggestion.text && i < interface->formal_count; i++)
        error_append(error, "%s%s", i ? ", " : "; it takes ", interface->formals[i].name);
    error_blame(error, name);
    return NULL;
}

/* Starts the message, for the caller to say what came instead. */
static bool expect_number(const struct formal *formal, struct error *error)
{
    error_set(error, ERROR_INVALID_REQUEST, "%s must be %s", formal->name,
              formal->type == FORMAL_BOOLEAN   ? "true or false"
              : formal->type == FORMAL_INTEGER ? "an integer"
                                               : "a number");
    if (isfinite(formal->minimum) && isfinite(formal->maximum))
        error_append(error, " from %.15g to %.15g", formal->minimum, formal->maximum);
    else if (isfinite(formal->minimum))
        error_append(error, " of at least %.15g", formal->minimum);
    else if (isfinite(formal->maximum))
        error_append(error, " of at most %.15g", formal->maximum);
    return false;
}

bool formal_check_number(const struct formal *formal, struct scalar *number, struct error *error)
{
    double value = scalar_to_double(*number);
    bool is_bounded = isfinite(formal->minimum) || isfinite(formal->maximum);
    if ((number->kind == SCALAR_BOOL) != (formal->type == FORMAL_BOOLEAN) ||
        number->kind == SCALAR_COMPLEX ||
        (formal->type == FORMAL_INTEGER && !scalar_fits(*number, DTYPE_INT64)) ||
        (is_bounded && !(value >= formal->minimum && value <= formal->maximum)))
        return expect_number(formal, error) ||
               error_append(error, ", not %s",
                            number->kind != SCALAR_BOOL ? scalar_text(*number).text
                            : number->integer           ? "true"
                                                        : "false");
    if (formal->type != FORMAL_BOOLEAN)
        *number =
            scalar_round(*number, formal->type == FORMAL_NUMBER ? DTYPE_FLOAT64 : DTYPE_INT64);
    return true;
}

struct local *local_find(struct local *locals, const char *name)
{
    while (locals && strcmp(locals->name, name) != 0)
        locals = locals->next;
    return locals;
}

static bool add_local(struct builder *builder, struct local **locals, struct local local)
{
    local.next = *locals;
    *locals = local.value
                  ? arena_copy(&builder->program->arena, &local, sizeof local, builder->error)
                  : NULL;
    return *locals;
}

static bool check_number(const struct rule *rule, struct scalar a, struct scalar b,
                         struct scalar *result, struct error *error)
{
    *result = a;
    return formal_check_number(rule->subject, result, error);
}

/* Bounds are checked before the job runs, so a name will do only if it stands for a number. */
static struct expr *bind_number(const struct formal *formal, const struct operand *operand,
                                const struct call *call)
{
    struct builder *builder = call->builder;
    struct error unknown = {0};
    struct error *error = builder->error;
    builder->error = operand->kind == OPERAND_NAME ? &unknown : error;
    const struct expr *given = call_bind(call, operand, formal->name);
    builder->error = error;
    if (given && expr_is_weak(given)) {
        struct number number = given->constant.number;
        struct rule rule = {check_number, .subject = formal};
        return number_derive(rule, number, number, &number, error) ? expr_weak(builder, number)
                                                                   : NULL;
    }
    if (error_is_set(error))
        return NULL;
    expect_number(formal, error);
    if (operand->kind == OPERAND_NAME)
        error_append(error, ", not \"%s\"", operand->name);
    else
        error_append(error, ", not an array");
    return NULL;
}

const void *operand_convert(const struct operand *operand, enum dtype dtype, struct arena *arena,
                            struct error *error)
{
    int64_t count = operand->kind == OPERAND_NUMBER ? 1 : shape_elements(&operand->literal.shape);
    char *elements = arena_allocate(arena, (size_t)(count * dtype_size(dtype)), error);
    for (int64_t i = 0; elements && i < count; i++) {
        struct scalar number = operand_element(operand, i);
        if (!scalar_check_fit(number, dtype, error))
            return NULL;
        scalar_store(number, dtype, elements + i * dtype_size(dtype));
    }
    return elements;
}

bool formal_type_list(const struct formal *formal, struct operand *operand, struct arena *arena,
                      struct error *error)
{
    if (!formal->has_dtype || operand->kind != OPERAND_LITERAL || operand->literal.has_dtype)
        return true;
    const void *elements = operand_convert(operand, formal->dtype, arena, error);
    if (elements)
        *operand = (struct operand){
            OPERAND_LITERAL, .literal = {formal->dtype, true, operand->literal.shape, elements}};
    return elements;
}

/* An array may only widen. */
static struct expr *bind_elements(const struct formal *formal, const struct operand *operand,
                                  const struct call *call)
{
    struct builder *builder = call->builder;
    struct operand typed = *operand;
    struct expr *array = formal_type_list(formal, &typed, &builder->program->arena, builder->error)
                             ? call_bind(call, &typed, formal->name)
                             : NULL;
    if (array && formal->has_dtype && !expr_is_weak(array) &&
        dtype_promote(array->dtype, formal->dtype) != formal->dtype)
        return fail_null(builder->error, ERROR_DTYPE_MISMATCH, "%s must be %s, not %s",
                         formal->name, dtype_name(formal->dtype), dtype_name(array->dtype));
    if (formal->has_dtype)
        array = expr_cast(builder, array, formal->dtype);
    if (!array)
        error_prefix(builder->error, "%s: ", formal->name);
    return array;
}

static bool refuse_shape(const struct formal *formal, const struct shape *given,
                         const struct local *letter, struct error *error)
{
    error_set(error, ERROR_SHAPE_MISMATCH, "%s must have shape [", formal->name);
    for (int axis = 0; axis < formal->shape.rank; axis++) {
        if (formal->letters[axis])
            error_append(error, "%s%s", axis ? "," : "", formal->letters[axis]);
        else
            error_append(error, "%s%" PRId64, axis ? "," : "", formal->shape.extents[axis]);
    }
    error_append(error, "], not %s", shape_text(given).text);
    return letter && error_append(error, "; %s is %s, from %s", letter->name,
                                  scalar_text(expr_fix(letter->value)).text, letter->origin);
}

static bool match_shape(const struct formal *formal, const struct shape *given,
                        struct builder *builder, struct local **locals)
{
    if (given->rank != formal->shape.rank)
        return refuse_shape(formal, given, NULL, builder->error);
    for (int axis = 0; axis < given->rank; axis++) {
        const char *name = formal->letters[axis];
        const struct local *letter = name ? local_find(*locals, name) : NULL;
        int64_t extent = given->extents[axis];
        if (name && !letter) {
            if (!add_local(builder, locals,
                           (struct local){name, expr_integer(builder, extent), formal->name}))
                return false;
        } else if (extent !=
                   (letter ? expr_fix(letter->value).integer : formal->shape.extents[axis])) {
            return refuse_shape(formal, given, letter, builder->error);
        }
    }
    return true;
}

bool formal_bind(const struct formal *formal, const struct operand *operand,
                 const struct call *call, struct local **locals)
{
    struct builder *builder = call->builder;
    struct expr *value = formal->type == FORMAL_ARRAY
                             ? lower_to_value(builder, bind_elements(formal, operand, call))
                             : bind_number(formal, operand, call);
    return (value && (!formal->has_shape || match_shape(formal, &value->shape, builder, locals)) &&
            add_local(builder, locals, (struct local){formal->name, value})) ||
           error_blame(builder->error, formal->name);
}
