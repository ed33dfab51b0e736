#include "gpu/expr/lower.h"

#include <math.h>
#include <string.h>

/* A task's parts while their sizes are unknown. */
struct lowering {
    struct builder *builder;
    struct task task;
    struct shape shape; /* what every input is broadcast to */
    struct instruction *code;
    int length;
    int input_instructions[TASK_MAX_INPUTS];
    struct access inputs[TASK_MAX_INPUTS];
    uint64_t constants[TASK_MAX_CONSTANTS];
};

static int too_many(struct lowering *lowering, int limit, const char *things)
{
    error_set(lowering->builder->error, ERROR_INVALID_EXPRESSION,
              "the expression has more than %d %s; compute part of it in another job", limit,
              things);
    return -1;
}

/* These return the instruction's index, or -1. */
static int emit(struct lowering *lowering, struct instruction instruction)
{
    if (lowering->length == FORMULA_MAX_LENGTH)
        return too_many(lowering, FORMULA_MAX_LENGTH, "operations");
    lowering->code[lowering->length] = instruction;
    return lowering->length++;
}

/* Equal constants stay apart, or a formula's code would depend on their values. */
static int emit_constant(struct lowering *lowering, const struct expr *node)
{
    int index = lowering->task.constant_count++;
    if (index == TASK_MAX_CONSTANTS)
        return too_many(lowering, TASK_MAX_CONSTANTS, "numbers");
    scalar_store(node->constant.scalar, node->dtype, &lowering->constants[index]);
    return emit(lowering, (struct instruction){FUNCTION_CONSTANT, node->dtype, {index}});
}

static int emit_input(struct lowering *lowering, const struct expr *node)
{
    struct view view = view_broadcast(&node->input.view, &lowering->shape);
    struct access access = {node->input.value, node->dtype, view.offset, {0}};
    memcpy(access.strides, view.strides, sizeof access.strides);

    int index = 0;
    for (; index < lowering->task.input_count; index++) {
        const struct access *known = &lowering->inputs[index];
        if (known->value == access.value && known->dtype == access.dtype &&
            known->offset == access.offset &&
            memcmp(known->strides, access.strides, sizeof access.strides) == 0)
            return lowering->input_instructions[index];
    }
    if (index == TASK_MAX_INPUTS)
        return too_many(lowering, TASK_MAX_INPUTS, "arrays");
    lowering->task.input_count++;
    lowering->inputs[index] = access;
    lowering->input_instructions[index] =
        emit(lowering, (struct instruction){FUNCTION_INPUT, node->dtype, {index}});
    return lowering->input_instructions[index];
}

/* Recurses no deeper than the tree's height, which expr.c bounds. */
static int emit_tree(struct lowering *lowering, struct expr *node, bool is_finish)
{
    if (node->lowering == lowering->builder->lowerings)
        return node->instruction;
    struct instruction instruction = {node->function, node->dtype, {0}};
    for (int i = 0; i < function_info(node->function)->arity; i++) {
        instruction.operands[i] = emit_tree(lowering, node->operands[i], is_finish);
        if (instruction.operands[i] < 0)
            return -1;
    }
    node->lowering = lowering->builder->lowerings;
    if (node->function == FUNCTION_CONSTANT)
        node->instruction = emit_constant(lowering, node);
    else if (node->function == FUNCTION_INPUT && !is_finish)
        node->instruction = emit_input(lowering, node);
    else
        node->instruction = emit(lowering, instruction);
    return node->instruction;
}

static const void *keep(struct lowering *lowering, const void *items, int count, size_t size)
{
    struct builder *builder = lowering->builder;
    return arena_copy(&builder->program->arena, items, (size_t)count * size, builder->error);
}

static bool emit_formula(struct lowering *lowering, struct expr *tree, struct formula *formula)
{
    lowering->builder->lowerings++;
    lowering->length = 0;
    if (emit_tree(lowering, tree, formula == &lowering->task.finish) < 0)
        return false;
    formula->length = lowering->length;
    formula->code = keep(lowering, lowering->code, lowering->length, sizeof *formula->code);
    return formula->code;
}

/* Whether every input walks the task's axis `last` and the tree's axis `next` as one. */
static bool can_merge(const struct lowering *lowering, const struct access *arranged, int last,
                      int next)
{
    for (int i = 0; i < lowering->task.input_count; i++) {
        int64_t span = lowering->inputs[i].strides[next] * lowering->shape.extents[next];
        if (arranged[i].strides[last] != span)
            return false;
    }
    return true;
}

/* Appends some of the tree's axes to the task's space, as few as will describe them. */
static struct axis_group arrange_axes(struct lowering *lowering, unsigned axes,
                                      struct access *arranged)
{
    struct shape *space = &lowering->task.space;
    struct axis_group group = {space->rank, space->rank, 1};
    for (int axis = 0; axis < lowering->shape.rank; axis++) {
        int64_t extent = lowering->shape.extents[axis];
        if (!(axes >> axis & 1) || extent == 1)
            continue;
        if (group.last == group.first || !can_merge(lowering, arranged, group.last - 1, axis))
            space->extents[group.last++] = 1;
        space->extents[group.last - 1] *= extent;
        group.elements *= extent;
        for (int i = 0; i < lowering->task.input_count; i++)
            arranged[i].strides[group.last - 1] = lowering->inputs[i].strides[axis];
    }
    space->rank = group.last;
    return group;
}

static bool add_task(struct builder *builder, struct task task, struct expr *body,
                     unsigned reduced_axes, struct expr *finish)
{
    struct instruction code[FORMULA_MAX_LENGTH];
    struct lowering lowering = {builder, task, body->shape, code};
    struct task *result = &lowering.task;
    if (!emit_formula(&lowering, body, &result->body) ||
        (finish && !emit_formula(&lowering, finish, &result->finish)))
        return false;

    struct access arranged[TASK_MAX_INPUTS];
    for (int i = 0; i < result->input_count; i++) {
        const struct access *input = &lowering.inputs[i];
        arranged[i] = (struct access){input->value, input->dtype, input->offset, {0}};
    }
    result->kept = arrange_axes(&lowering, ~reduced_axes, arranged);
    result->reduced = arrange_axes(&lowering, reduced_axes, arranged);
    result->inputs = keep(&lowering, arranged, result->input_count, sizeof *arranged);
    result->constants =
        keep(&lowering, lowering.constants, result->constant_count, sizeof *result->constants);
    result->options = builder->options;
    return result->inputs && result->constants &&
           program_add_task(builder->program, result, builder->error);
}

struct expr *lower_output(struct builder *builder, enum dtype dtype, const struct shape *shape)
{
    return expr_value(builder, (struct value){0}, dtype, shape);
}

struct expr *lower_into(struct builder *builder, struct expr *tree, struct expr *output)
{
    if (!tree || !output)
        return NULL;
    struct task task = {.kind = TASK_MAP, .output = output->input.value, .dtype = tree->dtype};
    output->label = tree->label;
    return add_task(builder, task, tree, 0, NULL) ? output : NULL;
}

static struct expr *compute(struct builder *builder, struct expr *tree)
{
    return lower_into(builder, tree, lower_output(builder, tree->dtype, &tree->shape));
}

static bool is_in_memory(const struct expr *tree)
{
    return tree->function == FUNCTION_INPUT && tree->input.value != VALUE_COUNTER;
}

struct expr *lower_to_input(struct builder *builder, struct expr *tree)
{
    return !tree || is_in_memory(tree) ? tree : compute(builder, tree);
}

struct expr *lower_to_value(struct builder *builder, struct expr *tree)
{
    if (!tree)
        return NULL;
    int64_t bytes = shape_elements(&tree->shape) * dtype_size(tree->dtype);
    bool is_whole = is_in_memory(tree) && view_is_contiguous(&tree->input.view) &&
                    builder->program->values[tree->input.value].bytes == bytes;
    return is_whole ? tree : compute(builder, tree);
}

bool lower_result(struct builder *builder, struct expr *tree, struct output output)
{
    tree = lower_to_value(builder, tree);
    if (!tree)
        return false;
    output.value = tree->input.value;
    output.dtype = tree->dtype;
    output.shape = tree->shape;
    return program_add_output(builder->program, &output, builder->error);
}

struct expr *lower_reduced(struct builder *builder, enum reducer reducer, const struct expr *terms)
{
    if (!terms)
        return NULL;
    bool is_index = reducer == REDUCER_ARGMIN || reducer == REDUCER_ARGMAX;
    return expr_input(builder, VALUE_COUNTER, is_index ? DTYPE_INT64 : terms->dtype,
                      &(struct view){0});
}

/* The value that every term equals or beats. */
static struct scalar identity(enum reducer reducer, enum dtype dtype)
{
    if (reducer == REDUCER_SUM || reducer == REDUCER_DEVIATIONS)
        return scalar_integer(0);
    bool seeks_least = reducer == REDUCER_MINIMUM || reducer == REDUCER_ARGMIN;
    if (dtype_is_float(dtype))
        return scalar_real(seeks_least ? INFINITY : -INFINITY);
    return scalar_integer(seeks_least ? scalar_highest(dtype) : scalar_lowest(dtype));
}

bool lower_reduction(struct builder *builder, const struct reduction *reduction,
                     const struct expr *output, int64_t offset)
{
    if (!reduction->terms || !reduction->finish || !output)
        return false;
    struct task task = {
        .kind = TASK_REDUCE,
        .output = output->input.value,
        .output_offset = offset,
        .dtype = output->dtype,
        .reducer = reduction->reducer,
    };
    enum dtype dtype = reduction->terms->dtype;
    scalar_store(identity(task.reducer, dtype), dtype, &task.identity);
    return add_task(builder, task, reduction->terms, reduction->axes, reduction->finish);
}
