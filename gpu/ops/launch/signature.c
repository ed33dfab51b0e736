/* Checks a launch's arguments against the kernel's real parameters. */

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "gpu/base/suggestion.h"
#include "gpu/ops/launch/binding.h"

bool launch_check_count(const struct user_entry *entry, int count, struct error *error)
{
    if (count == entry->parameter_count)
        return true;
    struct buffer list = {0};
    buffer_append_text(&list, "");
    for (int i = 0; i < entry->parameter_count; i++) {
        const struct user_parameter *parameter = &entry->parameters[i];
        buffer_printf(&list, "%s%s%s%s", i ? ", " : "", parameter->spelling,
                      parameter->name ? " " : "", parameter->name ? parameter->name : "");
    }
    error_set(error, ERROR_INVALID_LAUNCH, "args has %d, and the kernel takes %d: %s(%s)", count,
              entry->parameter_count, entry->name, list.failed ? "..." : list.data);
    buffer_free(&list);
    return error_blame(error, "args");
}

bool launch_blame_argument(const struct user_entry *entry, int index, struct error *error)
{
    error_prefix(error, "%s: ", trial_label(entry, index).text);
    return error_blame(error, "args");
}

const struct user_constant *launch_find_constant(const struct module *module, const char *name,
                                                 bool is_device, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (int i = 0; i < module->constant_count; i++) {
        if (module->constants[i].is_device != is_device)
            continue;
        if (strcmp(module->constants[i].name, name) == 0)
            return &module->constants[i];
        suggestion_consider(&suggestion, module->constants[i].name);
    }
    return fail_null(error, ERROR_NOT_FOUND, "the source has no %s named \"%s\"%s",
                     is_device ? "__device__ variable" : "__constant__", name, suggestion.text);
}

static bool check_elements(const struct user_type *type, enum dtype dtype, struct error *error)
{
    return !type->has_dtype || type->dtype == dtype ||
           (type->count % 2 == 0 && type->dtype == dtype_of_part(dtype)) ||
           (type->is_plain_char && dtype == DTYPE_UINT8) ||
           fail(error, ERROR_DTYPE_MISMATCH, "it takes %s elements, and the array is %s",
                dtype_name(type->dtype), dtype_name(dtype));
}

static bool check_array(const struct user_parameter *parameter,
                        const struct runner_argument *passing, struct error *error)
{
    const struct user_type *type = &parameter->type;
    bool is_texture_handle = !parameter->is_pointer && type->has_dtype &&
                             type->dtype == DTYPE_UINT64 && type->count == 1;
    if (parameter->use == USE_SURFACE)
        return fail(error, ERROR_DTYPE_MISMATCH,
                    "it is a surface, which no argument gives; write through a pointer instead");
    if (parameter->use == USE_ADDRESS)
        return fail(error, ERROR_DTYPE_MISMATCH,
                    "it takes the address of pointers or of a function, which no array has; pass "
                    "each array through a pointer of its own");
    if (passing->kind == PASS_TEXTURE)
        return is_texture_handle || (parameter->use == USE_UNKNOWN && parameter->is_pointer) ||
               fail(error, ERROR_DTYPE_MISMATCH, "a texture needs a cudaTextureObject_t");
    if (!parameter->is_pointer)
        return fail(error, ERROR_DTYPE_MISMATCH,
                    "it is not a pointer, so it takes a number and not an array%s",
                    is_texture_handle ? "; for a texture, write {\"texture\":name}" : "");
    if (parameter->is_const && passing->kind != PASS_INPUT)
        return fail(error, ERROR_DTYPE_MISMATCH,
                    "the kernel cannot write through it, so it takes an input and not an output");
    return check_elements(type, passing->dtype, error);
}

static bool find_pitch(const struct binding *binding, const struct launch_argument *given,
                       struct operand *number, struct error *error)
{
    for (const struct bound_argument *other = binding->arguments;
         other < binding->arguments + binding->count; other++) {
        const struct operand *operand = &other->given->operand;
        if (!other->given->is_pitched || operand->kind != OPERAND_NAME ||
            strcmp(operand->name, given->operand.name) != 0)
            continue;
        int64_t unit = given->counts_elements ? dtype_size(other->passing.dtype) : 1;
        *number = (struct operand){OPERAND_NUMBER,
                                   .number = scalar_integer(other->passing.pitch_bytes / unit)};
        return true;
    }
    return fail(error, ERROR_INVALID_REQUEST, "no argument passes \"%s\" with \"pitched\":true",
                given->operand.name);
}

bool launch_store_number(struct scalar number, enum dtype dtype, void *element, struct error *error)
{
    if (!scalar_check_fit(number, dtype, error))
        return false;
    scalar_store(number, dtype, element);
    return isfinite(scalar_to_double(scalar_load(dtype, element))) ||
           !isfinite(scalar_to_double(number)) ||
           fail(error, ERROR_DTYPE_MISMATCH, "%s is beyond the range of %s",
                scalar_text(number).text, dtype_name(dtype));
}

/* With only a size to go by, a number has the kind that it was written in: 2 or 2.0. */
static bool store_by_size(const struct user_parameter *parameter, struct scalar number,
                          unsigned char *value, struct error *error)
{
    static const enum dtype kinds[][3] = {[1] = {DTYPE_INT8, DTYPE_UINT8, DTYPE_INT8},
                                          [2] = {DTYPE_INT16, DTYPE_UINT16, DTYPE_FLOAT16},
                                          [4] = {DTYPE_INT32, DTYPE_UINT32, DTYPE_FLOAT32},
                                          [8] = {DTYPE_INT64, DTYPE_UINT64, DTYPE_FLOAT64}};
    const enum dtype *sized = kinds[parameter->is_pointer ? 8 : dtype_size(parameter->type.dtype)];
    int kind = scalar_is_exact(number) ? number.integer > 0 : 2;
    return launch_store_number(number, sized[kind], value, error);
}

bool launch_store_value(const struct user_parameter *parameter, const struct operand *operand,
                        unsigned char *value, int capacity, struct error *error)
{
    const struct user_type *type = &parameter->type;
    if (parameter->use == USE_UNKNOWN && operand->kind == OPERAND_NUMBER && capacity >= 8)
        return store_by_size(parameter, operand->number, value, error);
    if (parameter->is_pointer)
        return fail(error, ERROR_DTYPE_MISMATCH,
                    "it is a pointer, so it takes an array and not a number");
    if (!type->has_dtype || type->count * dtype_size(type->dtype) > capacity)
        return fail(
            error, ERROR_DTYPE_MISMATCH,
            "a struct goes by value only if the source defines it, with public members that "
            "are numbers, arrays of them, pointers or such structs; pass its fields, or a "
            "pointer");
    bool is_number = operand->kind == OPERAND_NUMBER;
    if (is_number && operand->number.kind == SCALAR_COMPLEX && type->count == 2 &&
        (type->dtype == DTYPE_FLOAT32 || type->dtype == DTYPE_FLOAT64))
        return launch_store_number(operand->number, dtype_promote(type->dtype, DTYPE_COMPLEX64),
                                   value, error);
    int64_t count = is_number ? 1 : shape_elements(&operand->literal.shape);
    if (type->count == 1 && !is_number && operand->literal.shape.rank > 0)
        return fail(error, ERROR_DTYPE_MISMATCH,
                    "it is not a pointer, so it takes a number and not a list");
    if (count != type->count)
        return fail(error, ERROR_DTYPE_MISMATCH, "it takes a list of %" PRId64 " numbers",
                    type->count);

    for (int64_t i = 0; i < count; i++) {
        struct scalar number = operand_element(operand, i);
        enum dtype dtype =
            type->is_plain_char && !scalar_fits(number, DTYPE_INT8) ? DTYPE_UINT8 : type->dtype;
        if (!launch_store_number(number, dtype, value + i * dtype_size(dtype), error))
            return false;
    }
    return true;
}

static bool store_folded(const struct rule *rule, struct scalar a, struct scalar b,
                         struct scalar *result, struct error *error)
{
    struct runner_argument *passing = rule->place;
    return launch_store_value(rule->subject, &(struct operand){OPERAND_NUMBER, .number = a},
                              passing->value, sizeof passing->value, error);
}

static bool check_argument(const struct binding *binding, int index, struct trial *trial)
{
    const struct bound_argument *argument = &binding->arguments[index];
    const struct user_parameter *parameter =
        argument->parameter ? argument->parameter : &trial->entry->parameters[index];
    struct runner_argument *passing = &trial->launch->arguments[index];
    *passing = argument->passing;
    if (passing->is_struct || parameter->use == USE_STRUCT)
        return launch_structs_agree(parameter, &binding->model->entry->parameters[index]) ||
               fail(&trial->error, ERROR_DTYPE_MISMATCH,
                    "a sweep's rows must have the same struct");
    if (argument->given->role == ROLE_STRUCT &&
        (parameter->is_pointer || parameter->type.has_dtype))
        return error_adopt(&trial->error, argument->given->fault);
    if (argument->given->role == ROLE_NULL)
        return parameter->is_pointer || fail(&trial->error, ERROR_DTYPE_MISMATCH,
                                             "it is not a pointer, so it cannot be null");
    if (passing->kind == PASS_COMPUTED) {
        const struct user_type *type = &parameter->type;
        passing->parameter_dtype = type->dtype;
        return (!parameter->is_pointer && type->has_dtype && type->count == 1) ||
               fail(&trial->error, ERROR_DTYPE_MISMATCH, "it does not take a single number");
    }
    if (argument->array)
        return check_array(parameter, passing, &trial->error);
    if (argument->folded)
        return number_test((struct rule){store_folded, .subject = parameter, .place = passing},
                           *argument->folded, &trial->error);
    struct operand operand = argument->given->operand;
    if (argument->is_iteration) {
        /* If the last fits, they all do. */
        operand = (struct operand){
            OPERAND_NUMBER, .number = scalar_integer(binding->call->step->iteration_bound - 1)};
        passing->dtype = parameter->type.is_plain_char ? DTYPE_UINT8 : parameter->type.dtype;
        trial->launch->iteration_arguments |= (uint64_t)1 << index;
    }
    return (argument->given->role != ROLE_PITCH ||
            find_pitch(binding, argument->given, &operand, &trial->error)) &&
           launch_store_value(parameter, &operand, passing->value, sizeof passing->value,
                              &trial->error);
}

static bool copy_symbol(char *to, size_t capacity, const char *symbol, struct error *error)
{
    return (size_t)snprintf(to, capacity, "%s", symbol) < capacity ||
           fail(error, ERROR_INVALID_LAUNCH, "a symbol is longer than %zu characters",
                capacity - 1);
}

static bool check_variable(const struct bound_argument *bound, const char *name, bool is_device,
                           struct trial *trial)
{
    struct error *error = &trial->error;
    const char *kind = is_device ? "variable" : "constant";
    const struct user_constant *constant =
        launch_find_constant(trial->module, name, is_device, error);
    if (!constant)
        return false;
    if (!check_elements(&constant->type, is_device ? bound->passing.dtype : bound->array->dtype,
                        error))
        return error_prefix(error, "%s %s: ", kind, name);
    if (bound->passing.bytes > constant->bytes)
        return fail(error, ERROR_SHAPE_MISMATCH,
                    "%s %s holds %" PRId64 " bytes, and its value takes %" PRId64, kind, name,
                    constant->bytes, bound->passing.bytes);
    if (trial->launch->constant_count == LAUNCH_MAX_CONSTANTS)
        return fail(error, ERROR_INVALID_REQUEST,
                    "a launch can set at most %d constants and variables", LAUNCH_MAX_CONSTANTS);
    struct runner_constant *setting = &trial->launch->constants[trial->launch->constant_count++];
    setting->source = bound->passing.place;
    setting->bytes = bound->passing.bytes;
    setting->is_output = launch_is_output(bound);
    return copy_symbol(setting->symbol, sizeof setting->symbol, constant->symbol, error);
}

static bool check_arguments(const struct binding *binding, struct trial *trial)
{
    int variables = binding->call->arguments[LAUNCH_VARIABLES].list.count;
    for (int i = 0; i < binding->count - variables; i++) {
        const char *label = binding->trials->layout.labels[i];
        if (!check_argument(binding, i, trial))
            return label ? error_prefix(&trial->error, "%s: ", label) ||
                               error_blame(&trial->error, "args")
                         : launch_blame_argument(trial->entry, i, &trial->error);
    }
    for (int i = binding->count - variables; i < binding->count; i++) {
        const struct bound_argument *variable = &binding->arguments[i];
        trial->launch->arguments[i] = variable->passing;
        if (!check_variable(variable, variable->parameter->name, true, trial))
            return error_blame(&trial->error, "variables");
    }
    return true;
}

bool launch_check_signature(const struct binding *binding, struct trial *trial)
{
    struct runner_launch *launch = trial->launch;
    if (!launch_check_count(trial->entry, binding->model->entry->parameter_count, &trial->error) ||
        !check_arguments(binding, trial))
        return false;
    launch->argument_count = binding->count;
    launch->struct_bytes = binding->struct_bytes;
    memcpy(launch->structs, binding->structs, (size_t)binding->struct_bytes);
    const struct bound_argument *bound = binding->constants;
    for (const struct variable *variable = binding->call->arguments[LAUNCH_CONSTANTS].variables;
         variable; variable = variable->next) {
        if (!check_variable(bound++, variable->name, false, trial))
            return error_blame(&trial->error, "constants");
    }
    return copy_symbol(launch->symbol, sizeof launch->symbol, trial->entry->symbol, &trial->error);
}
