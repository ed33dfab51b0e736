/*
 * Decides where a runner sees each array. A large one is mapped where it lies. A small one shares
 * its granule with others' data, and a pitched one needs other rows, so those are copied: to the
 * runner's staging areas, or, once they are full, to two values that take the overflow. There each
 * has a gap on both sides.
 */

#include <math.h>
#include <string.h>

#include "gpu/array/name.h"
#include "gpu/ops/launch/binding.h"
#include "gpu/runner/runners.h"

/* Of rows and of arrays: what cudaMallocPitch gives, and what textures need. */
#define ALIGNMENT 512

static int area_for(struct layout *layout, int value, bool is_writable)
{
    int area = STAGING_AREAS;
    while (area < layout->area_count && layout->areas[area].value != value)
        area++;
    layout->area_count += area == layout->area_count;
    layout->areas[area].value = value;
    layout->areas[area].is_writable = is_writable;
    return area;
}

static bool find_room(struct binding *binding, int64_t bytes, bool is_output, struct place *place)
{
    int side = is_output ? AREA_STAGED_OUTPUTS : AREA_STAGED_INPUTS;
    bytes = round_up(bytes, ALIGNMENT) + (int64_t)2 * RUNNER_GAP_BYTES;
    if (binding->staged_bytes[side] + bytes <= RUNNER_STAGING_BYTES) {
        *place = (struct place){side, binding->staged_bytes[side] + RUNNER_GAP_BYTES};
        binding->staged_bytes[side] += bytes;
        return true;
    }
    struct layout *layout = &binding->trials->layout;
    struct program *program = binding->builder->program;
    if (!binding->overflow_areas[side]) {
        int value = program_add_value(program, (struct value){0}, binding->builder->error);
        if (value < 0)
            return false;
        binding->overflow_areas[side] = area_for(layout, value, is_output);
    }
    struct value *overflow = &program->values[layout->areas[binding->overflow_areas[side]].value];
    if (bytes > SHAPE_MAX_ELEMENTS - overflow->bytes)
        return fail(binding->builder->error, ERROR_OUT_OF_MEMORY,
                    "the arguments need more memory than any GPU has");
    *place = (struct place){binding->overflow_areas[side],
                            binding->overflow_bytes[side] + RUNNER_GAP_BYTES};
    binding->overflow_bytes[side] += bytes;
    overflow->bytes = round_up(binding->overflow_bytes[side], MEMORY_GRANULE);
    return true;
}

/* Also sets the passing's sizes. */
static bool place_array(struct binding *binding, const struct expr *array, bool is_pitched,
                        bool is_output, struct runner_argument *passing, struct place *place)
{
    struct layout *layout = &binding->trials->layout;
    struct staged_copy staged_copy = {array->input.value, .rows = 1, .is_output = is_output};
    staged_copy.row_bytes = staged_copy.pitch_bytes = shape_bytes(&array->shape, array->dtype);
    if (is_pitched) {
        if (array->shape.rank != 2)
            return fail(binding->builder->error, ERROR_SHAPE_MISMATCH,
                        "a pitched array must have 2 dimensions, not shape %s",
                        shape_text(&array->shape).text);
        staged_copy.rows = passing->rows = array->shape.extents[0];
        staged_copy.row_bytes = array->shape.extents[1] * dtype_size(array->dtype);
        staged_copy.pitch_bytes = passing->pitch_bytes = round_up(staged_copy.row_bytes, ALIGNMENT);
        passing->columns = array->shape.extents[1];
        layout->has_pitches = true;
    }
    passing->bytes =
        (int64_t)fmin((double)staged_copy.rows * (double)staged_copy.pitch_bytes, 0x1p60);
    *(place == &passing->source ? &passing->source_value : &passing->program_value) =
        staged_copy.value;
    layout->has_inputs |= !is_output && passing->kind == PASS_INPUT;

    if (staged_copy.pitch_bytes == staged_copy.row_bytes &&
        allocator_exports(binding->call->plan->device->memory, passing->bytes)) {
        *place = (struct place){area_for(layout, staged_copy.value, is_output)};
        layout->areas[place->area].used_bytes = passing->bytes;
        return true;
    }
    if (!find_room(binding, passing->bytes, is_output, place))
        return false;
    staged_copy.place = *place;
    if (passing->bytes > 0)
        layout->staged_copies[layout->staged_copy_count++] = staged_copy;
    return true;
}

/* A bare list or number, in the dtype that the kernel wants. */
static struct expr *retype(struct builder *builder, const struct operand *operand, enum dtype dtype)
{
    bool is_number = operand->kind == OPERAND_NUMBER;
    struct shape shape = is_number ? (struct shape){0} : operand->literal.shape;
    int64_t count = shape_elements(&shape);
    char *elements = arena_allocate(&builder->program->arena, (size_t)(count * dtype_size(dtype)),
                                    builder->error);
    for (int64_t i = 0; elements && i < count; i++) {
        if (!launch_store_number(operand_element(operand, i), dtype,
                                 elements + i * dtype_size(dtype), builder->error))
            return NULL;
    }
    return elements ? expr_value(builder, (struct value){.literal = elements}, dtype, &shape)
                    : NULL;
}

static bool store_element(const struct rule *rule, struct scalar a, struct scalar b,
                          struct scalar *result, struct error *error)
{
    return launch_store_number(a, (enum dtype)rule->detail, rule->place, error);
}

static struct expr *retype_number(struct builder *builder, struct number number, enum dtype dtype)
{
    void *element =
        arena_allocate(&builder->program->arena, (size_t)dtype_size(dtype), builder->error);
    return element && number_test((struct rule){store_element, dtype, .place = element}, number,
                                  builder->error)
               ? expr_value(builder, (struct value){.literal = element}, dtype, &(struct shape){0})
               : NULL;
}

static struct expr *bind_input(struct binding *binding, const struct operand *operand,
                               const struct user_type *type)
{
    bool is_bare = operand->kind == OPERAND_NUMBER ||
                   (operand->kind == OPERAND_LITERAL && !operand->literal.has_dtype);
    if (is_bare && type && type->has_dtype)
        return retype(binding->builder, operand, type->dtype);
    struct expr *tree = call_bind(binding->call, operand, "an argument");
    if (tree && expr_is_weak(tree) && binding->call->step->takes_formulas && type &&
        type->has_dtype)
        return retype_number(binding->builder, tree->constant.number, type->dtype);
    return lower_to_value(binding->builder, tree);
}

/* Always a copy, so that the kernel may update in place what it is made from. */
static struct expr *bind_expression(struct binding *binding, const struct syntax *expression)
{
    return lower_copy(binding->builder,
                      syntax_bind(expression, binding->call->names, binding->builder));
}

static bool mentions(const struct syntax *syntax, const char *name)
{
    for (; syntax; syntax = syntax->next) {
        if (syntax->kind == SYNTAX_NAME ? strcmp(syntax->text, name) == 0
                                        : mentions(syntax->first, name))
            return true;
    }
    return false;
}

/* Gives the output its values, and places the one that the kernel writes. */
static bool add_output(struct binding *binding, struct bound_argument *argument, enum dtype dtype,
                       const struct shape *shape)
{
    struct builder *builder = binding->builder;
    struct layout *layout = &binding->trials->layout;
    const char *name = argument->given->operand.name;
    if (!name_check_local(name, builder->error))
        return false;
    for (const struct bound_argument *other = binding->arguments;
         other < binding->arguments + binding->count; other++) {
        if (launch_is_output(other) && strcmp(other->given->operand.name, name) == 0)
            return fail(builder->error, ERROR_INVALID_REQUEST, "\"%s\" is already an output", name);
        if (launch_is_output(other) && other->given->expression &&
            mentions(argument->given->expression, other->given->operand.name))
            return fail(builder->error, ERROR_INVALID_REQUEST,
                        "its subscript uses \"%s\", part of which the kernel may change; work it "
                        "out in an earlier step",
                        other->given->operand.name);
    }
    argument->passing.dtype = dtype;
    enum dtype stored = dtype == DTYPE_BOOL ? DTYPE_UINT8 : dtype;
    argument->array =
        argument->is_in_place ? argument->array : lower_output(builder, stored, shape);
    argument->kept =
        binding->trials->is_sweep ? lower_output(builder, stored, shape) : argument->array;
    if (!argument->array || !argument->kept)
        return false;
    int64_t bytes = shape_bytes(shape, dtype);
    if (binding->trials->is_sweep && bytes > 0)
        layout->kept_outputs[layout->kept_output_count++] =
            (struct kept_output){argument->array->input.value, argument->kept->input.value, bytes};
    return place_array(binding, argument->array, argument->given->is_pitched, true,
                       &argument->passing, &argument->passing.place);
}

/* Works out those that are constant. The rest go in `trees`, or if that is NULL are refused. */
static bool fold_dimensions(struct binding *binding, const struct argument *argument,
                            struct dimensions *known, struct expr **trees)
{
    struct error *error = binding->builder->error;
    *known = *(const struct dimensions *)argument->list.items;
    for (int axis = 0; axis < known->shape.rank; axis++) {
        if (!known->expressions[axis])
            continue;
        struct expr *extent =
            syntax_bind(known->expressions[axis], binding->call->names, binding->builder);
        if (!extent)
            return false;
        if (extent->shape.rank > 0 || dtype_is_inexact(extent->dtype))
            return fail(error, ERROR_DTYPE_MISMATCH,
                        "a dimension must be one integer, not %s of shape %s",
                        dtype_name(extent->dtype), shape_text(&extent->shape).text);
        wide_integer number = extent->function == FUNCTION_CONSTANT ? expr_fix(extent).integer : 0;
        if (extent->function == FUNCTION_CONSTANT && (number > 0 || !trees)) {
            known->shape.extents[axis] = (int64_t)(number < 0           ? -1
                                                   : number > INT64_MAX ? INT64_MAX
                                                                        : number);
            known->expressions[axis] = NULL;
        } else if (trees) {
            trees[axis] = extent;
        } else {
            return fail(error, ERROR_INVALID_REQUEST,
                        "an out's shape must be known before the job runs, so it can use sizes "
                        "but not counters or arrays' elements");
        }
    }
    return true;
}

static bool bind_out(struct binding *binding, struct bound_argument *argument,
                     const struct user_type *type)
{
    const struct launch_argument *given = argument->given;
    struct error *error = binding->builder->error;
    enum dtype dtype = type && type->has_dtype ? type->dtype : DTYPE_COUNT;
    struct dimensions known = {0};
    if (given->shape.is_given && !fold_dimensions(binding, &given->shape, &known, NULL))
        return false;
    struct shape shape = known.shape;
    if (!shape_check(&shape, error))
        return false;
    if (given->like.is_given) {
        const struct expr *like = call_bind(binding->call, &given->like.operand, "like");
        if (!like)
            return false;
        dtype = like->dtype;
        shape = given->shape.is_given ? shape : like->shape;
    }
    dtype = given->dtype.is_given ? given->dtype.dtype : dtype;
    if (dtype == DTYPE_COUNT || !(given->like.is_given || given->shape.is_given))
        return fail(error, ERROR_INVALID_REQUEST,
                    "an out needs \"like\", or \"dtype\" and \"shape\"");
    argument->passing.kind = PASS_OUT;
    return add_output(binding, argument, dtype, &shape);
}

static bool count_texture_array(struct binding *binding, int64_t bytes)
{
    struct program *program = binding->builder->program;
    if (!binding->texture_array_value)
        binding->texture_array_value =
            1 + program_add_value(program, (struct value){0}, binding->builder->error);
    if (binding->texture_array_value)
        program->values[binding->texture_array_value - 1].bytes += bytes;
    return binding->texture_array_value;
}

static bool bind_texture(struct binding *binding, struct bound_argument *argument)
{
    const struct expr *array = argument->array;
    if (dtype_size(array->dtype) > 4 || array->dtype == DTYPE_BOOL ||
        array->dtype == DTYPE_BFLOAT16)
        return fail(binding->builder->error, ERROR_DTYPE_MISMATCH,
                    "a texture holds float16, float32 or integers of up to 32 bits, not %s",
                    dtype_name(array->dtype));
    int rank = array->shape.rank;
    if (rank < 1 || rank > 3 || shape_elements(&array->shape) == 0)
        return fail(binding->builder->error, ERROR_SHAPE_MISMATCH,
                    "a texture has 1 to 3 dimensions and some elements, not shape %s",
                    shape_text(&array->shape).text);
    struct runner_argument *passing = &argument->passing;
    passing->kind = PASS_TEXTURE;
    passing->modes = argument->given->modes;
    if (passing->modes.is_linear && !dtype_is_float(array->dtype))
        return fail(binding->builder->error, ERROR_DTYPE_MISMATCH,
                    "a linear filter needs float16 or float32, not %s", dtype_name(array->dtype));
    passing->needs_array = rank == 3 || (rank == 1 && argument->given->has_modes);
    passing->columns = array->shape.extents[rank - 1];
    passing->rows = rank > 1 ? array->shape.extents[rank - 2] : 0;
    passing->planes = rank > 2 ? array->shape.extents[0] : 0;
    return place_array(binding, array, rank == 2, false, passing, &passing->place) &&
           (!passing->needs_array || count_texture_array(binding, passing->bytes));
}

static bool is_name(const struct operand *operand, const char *name)
{
    return operand->kind == OPERAND_NAME && operand->name && strcmp(operand->name, name) == 0;
}

/* An inout's subscript is worked out again after the launch. */
static int count_mentions(const struct list *arguments, const char *name)
{
    const struct launch_argument *given = arguments->items;
    int count = 0;
    for (int i = 0; i < arguments->count; i++)
        count += count_mentions(&given[i].members, name) +
                 (given[i].role == ROLE_INOUT && mentions(given[i].expression, name)) +
                 (given[i].role != ROLE_PITCH && is_name(&given[i].operand, name));
    return count;
}

/* Whether nothing else, in the launch or beyond it, needs an inout's old value. */
static bool can_update_in_place(const struct binding *binding, const struct bound_argument *inout)
{
    const struct call *call = binding->call;
    const char *name = inout->given->operand.name;
    if (inout->array->dtype == DTYPE_BOOL || call->arguments[LAUNCH_EXPECT].is_given)
        return false;
    if (inout->given->expression) /* the part has been copied */
        return !call->plan->repeat && !binding->trials->is_sweep;
    bool can = call->names->is_private(call->names, name) &&
               count_mentions(&call->arguments[LAUNCH_ARGS].list, name) +
                       count_mentions(&call->arguments[LAUNCH_VARIABLES].list, name) ==
                   1;
    for (const struct variable *constant = call->arguments[LAUNCH_CONSTANTS].variables; constant;
         constant = constant->next)
        can &= !is_name(&constant->operand, name);
    return can;
}

/* A function's sizes and numbers are known by now, so the launch need not wait for the device. */
static bool fold_number(struct binding *binding, struct bound_argument *argument,
                        const struct user_parameter *parameter)
{
    struct builder *builder = binding->builder;
    const struct call *call = binding->call;
    struct launch_argument given = *argument->given;
    if (!call->step->takes_formulas || parameter->is_pointer || given.role != ROLE_IN ||
        !(given.expression || given.operand.kind == OPERAND_NAME) ||
        is_name(&given.operand, NAME_OF_ITERATION))
        return true;
    const struct expr *tree = given.expression ? syntax_bind(given.expression, call->names, builder)
                                               : call_bind(call, &given.operand, "an argument");
    if (!tree || !expr_is_weak(tree))
        return tree;
    given.expression = NULL;
    given.operand = (struct operand){OPERAND_NUMBER};
    argument->folded = &tree->constant.number;
    argument->given = arena_copy(&builder->program->arena, &given, sizeof given, builder->error);
    return argument->given;
}

bool launch_bind_argument(struct binding *binding, struct bound_argument *argument,
                          const struct user_parameter *parameter)
{
    const struct launch_argument *given = argument->given;
    if (given->role == ROLE_STRUCT && (parameter->is_pointer || parameter->type.has_dtype))
        return error_adopt(binding->builder->error, given->fault);
    const struct operand *operand = &given->operand;
    const struct user_type *type = parameter->is_pointer ? &parameter->type : NULL;
    argument->is_iteration = given->role == ROLE_IN && !given->expression &&
                             !parameter->is_pointer && operand->kind == OPERAND_NAME &&
                             strcmp(operand->name, NAME_OF_ITERATION) == 0 &&
                             binding->call->step->iteration_bound > 0;
    bool is_value = operand->kind == OPERAND_NUMBER || argument->is_iteration ||
                    (operand->kind == OPERAND_LITERAL && !parameter->is_pointer);
    if (given->role == ROLE_PITCH || given->role == ROLE_NULL || given->role == ROLE_STRUCT ||
        (given->role == ROLE_IN && is_value))
        return true;
    if (given->role == ROLE_OUT)
        return bind_out(binding, argument, type);

    struct expr *input = argument->array = given->expression
                                               ? bind_expression(binding, given->expression)
                                               : bind_input(binding, operand, type);
    if (!input)
        return false;
    struct runner_argument *passing = &argument->passing;
    passing->dtype = input->dtype;
    if (given->role == ROLE_TEXTURE)
        return bind_texture(binding, argument);
    bool is_number =
        !parameter->is_pointer && parameter->use == USE_PLAIN && input->shape.rank == 0;
    passing->kind = given->role != ROLE_IN ? PASS_INOUT : is_number ? PASS_COMPUTED : PASS_INPUT;
    if (given->role == ROLE_IN)
        return place_array(binding, input, given->is_pitched, false, passing, &passing->place);
    argument->is_in_place = can_update_in_place(binding, argument);
    return place_array(binding, input, given->is_pitched, false, passing, &passing->source) &&
           add_output(binding, argument, input->dtype, &input->shape);
}

struct bound_argument *launch_add_argument(struct binding *binding,
                                           const struct launch_argument *given,
                                           const struct user_parameter *parameter,
                                           const char *label)
{
    struct builder *builder = binding->builder;
    if (binding->count == LAUNCH_MAX_ARGUMENTS)
        return fail_null(
            builder->error, ERROR_TOO_LARGE,
            "a launch can pass at most %d arguments, with structs' arrays and variables",
            LAUNCH_MAX_ARGUMENTS);
    binding->trials->layout.labels[binding->count] =
        arena_copy(&builder->program->arena, label, strlen(label), builder->error);
    struct bound_argument *argument = &binding->arguments[binding->count++];
    argument->given = given;
    argument->parameter = parameter;
    return launch_bind_argument(binding, argument, parameter) && !error_is_set(builder->error)
               ? argument
               : NULL;
}

/* It is passed as a pointer would be. An out with no shape has the variable's. */
static bool bind_variable(struct binding *binding, const struct launch_argument *given)
{
    struct builder *builder = binding->builder;
    struct {
        struct launch_argument given;
        struct user_parameter pointer;
        struct dimensions dimensions;
    } *own = arena_allocate(&builder->program->arena, sizeof *own, builder->error);
    const struct user_constant *variable =
        launch_find_constant(binding->model->module, given->parameter, true, builder->error);
    if (!own || !variable)
        return false;
    own->given = *given;
    own->pointer = (struct user_parameter){variable->name, "", true, .type = variable->type};
    own->dimensions.shape = (struct shape){variable->type.count > 1, {variable->type.count}};
    if (!given->like.is_given && !given->shape.is_given)
        own->given.shape = (struct argument){true, .list = {&own->dimensions, 1}};
    if (given->role > ROLE_INOUT || given->is_pitched)
        return fail(builder->error, ERROR_INVALID_REQUEST,
                    "variable %s: it takes an operand, an out or an inout, with no pitch",
                    variable->name);
    if (given->role == ROLE_IN && given->operand.kind == OPERAND_NUMBER && !given->expression)
        own->given.operand = (struct operand){
            OPERAND_TREE, .tree = bind_input(binding, &given->operand, &variable->type)};
    return (!error_is_set(builder->error) &&
            launch_add_argument(binding, &own->given, &own->pointer, variable->name)) ||
           error_prefix(builder->error, "variable %s: ", variable->name);
}

static bool bind_variables(struct binding *binding)
{
    const struct list *list = &binding->call->arguments[LAUNCH_VARIABLES].list;
    const struct launch_argument *given = list->items;
    if (list->count > 0 && !given->parameter)
        return fail(binding->builder->error, ERROR_INVALID_REQUEST,
                    "variables must be an object, with the variables' names for keys");
    for (int i = 0; i < list->count; i++) {
        if (!bind_variable(binding, &given[i]))
            return false;
    }
    return true;
}

static bool bind_constants(struct binding *binding)
{
    struct error *error = binding->builder->error;
    struct bound_argument *bound = binding->constants;
    for (const struct variable *variable = binding->call->arguments[LAUNCH_CONSTANTS].variables;
         variable; variable = variable->next, bound++) {
        if (bound == binding->constants + LAUNCH_MAX_CONSTANTS)
            return fail(error, ERROR_INVALID_REQUEST, "a launch can set at most %d constants",
                        LAUNCH_MAX_CONSTANTS);
        const struct user_constant *constant =
            launch_find_constant(binding->model->module, variable->name, false, error);
        if (!constant)
            return false;
        bound->array = bind_input(binding, &variable->operand, &constant->type);
        if (!bound->array || !place_array(binding, bound->array, false, false, &bound->passing,
                                          &bound->passing.place))
            return error_prefix(error, "constant %s: ", variable->name);
    }
    return true;
}

static bool bind_extents(struct binding *binding, enum launch_parameter which, int first)
{
    struct builder *builder = binding->builder;
    struct argument *setting = &binding->settings[which];
    struct expr *trees[SHAPE_MAX_RANK] = {NULL};
    struct dimensions known;
    if (!setting->is_given)
        return true;
    bool ok = fold_dimensions(binding, setting, &known, trees);
    setting->list.items =
        arena_copy(&builder->program->arena, &known, sizeof known, builder->error);
    for (int axis = 0; ok && axis < 3 && first + axis < LAUNCH_EXTENTS; axis++) {
        if (!trees[axis])
            continue;
        struct runner_argument *passing = &binding->extents[first + axis];
        struct expr *extent = lower_copy(builder, trees[axis]);
        ok = extent && place_array(binding, extent, false, false, passing, &passing->place);
        passing->kind = PASS_COMPUTED;
        passing->dtype = trees[axis]->dtype;
        passing->parameter_dtype = DTYPE_INT64;
    }
    return (ok && setting->list.items) ||
           error_blame(builder->error, op_launch.parameters[which].name);
}

/* The one at that position, or else with that parameter's name. */
static const struct launch_argument *
find_given(const struct list *list, const struct user_entry *entry, int index, struct error *error)
{
    const struct launch_argument *given = list->items;
    const char *name = entry->parameters[index].name;
    if (!given->parameter)
        return &given[index];
    for (int i = 0; name && i < list->count; i++) {
        if (strcmp(given[i].parameter, name) == 0)
            return &given[i];
    }
    return fail_null(error, ERROR_INVALID_LAUNCH,
                     name ? "args has nothing under this name"
                          : "it has no name, so args must be a list");
}

bool launch_lay_out(struct binding *binding)
{
    struct error *error = binding->builder->error;
    const struct user_entry *entry = binding->model->entry;
    const struct list *given = &binding->call->arguments[LAUNCH_ARGS].list;
    binding->trials->layout.area_count = STAGING_AREAS;
    binding->count = given->count;
    if (!launch_check_count(entry, given->count, error))
        return false;
    for (int i = 0; i < given->count; i++) {
        binding->arguments[i].given = find_given(given, entry, i, error);
        if (!binding->arguments[i].given ||
            !(entry->parameters[i].use == USE_STRUCT
                  ? launch_bind_struct(binding, i)
                  : fold_number(binding, &binding->arguments[i], &entry->parameters[i]) &&
                        launch_bind_argument(binding, &binding->arguments[i],
                                             &entry->parameters[i])))
            return launch_blame_argument(entry, i, error);
    }
    bool has_threads = binding->call->arguments[LAUNCH_THREADS].is_given;
    memcpy(binding->settings, binding->call->arguments, sizeof binding->settings);
    return (bind_constants(binding) || error_blame(error, "constants")) &&
           (bind_variables(binding) || error_blame(error, "variables")) &&
           bind_extents(binding, has_threads ? LAUNCH_THREADS : LAUNCH_GRID, 0) &&
           bind_extents(binding, LAUNCH_BLOCK, 3) && bind_extents(binding, LAUNCH_SHARED_BYTES, 6);
}
