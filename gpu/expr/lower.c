#include "gpu/expr/lower.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "gpu/expr/complex.h"
#include "gpu/ir/axes.h"

/* A task's parts while their sizes are unknown. */
struct lowering {
    struct builder *builder;
    struct task task;
    struct shape shape; /* what every input is broadcast to */
    struct instruction *code;
    int length;
    int input_instructions[TASK_MAX_INPUTS];   /* in this formula; -1 if it has none yet */
    struct access inputs[TASK_MAX_INPUTS + 1]; /* with room for a histogram's edges */
    uint64_t constants[TASK_MAX_CONSTANTS];
    bool is_fixed[TASK_MAX_CONSTANTS];
};

static int too_many(struct lowering *lowering, int limit, const char *things)
{
    error_set(lowering->builder->error, ERROR_INVALID_EXPRESSION,
              "the expression has more than %d %s; compute part of it in an earlier step", limit,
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
static int emit_constant(struct lowering *lowering, struct number number, enum dtype dtype)
{
    if (dtype_is_complex(dtype)) {
        enum dtype part = dtype_of_part(dtype);
        int real = emit_constant(lowering, number_part(number, FUNCTION_REAL), part);
        int other =
            real < 0 ? -1 : emit_constant(lowering, number_part(number, FUNCTION_IMAGINARY), part);
        return other < 0
                   ? -1
                   : emit(lowering, (struct instruction){FUNCTION_COMPLEX, dtype, {real, other}});
    }
    int index = lowering->task.constant_count++;
    if (index == TASK_MAX_CONSTANTS)
        return too_many(lowering, TASK_MAX_CONSTANTS, "numbers");
    lowering->constants[index] = number_as_constant(number, dtype);
    return emit(lowering, (struct instruction){FUNCTION_CONSTANT, dtype, {index}});
}

/* Fixed ones can be shared. */
static int emit_fixed(struct lowering *lowering, struct number number, enum dtype dtype)
{
    uint64_t bits = number_as_constant(number, dtype);
    for (int i = 0; i < lowering->length; i++) {
        const struct instruction *old = &lowering->code[i];
        if (old->function == FUNCTION_CONSTANT && old->dtype == dtype &&
            lowering->is_fixed[old->operands[0]] && lowering->constants[old->operands[0]] == bits)
            return i;
    }
    int instruction = emit_constant(lowering, number, dtype);
    if (instruction >= 0)
        lowering->is_fixed[lowering->task.constant_count - 1] = true;
    return instruction;
}

static struct access access_for(const struct lowering *lowering, const struct expr *node)
{
    struct view view = view_broadcast(&node->input.view, &lowering->shape);
    struct access access = {node->input.value, node->dtype, view.offset, {0}};
    memcpy(access.strides, view.strides, sizeof access.strides);
    return access;
}

static int emit_input(struct lowering *lowering, const struct expr *node)
{
    struct access access = access_for(lowering, node);
    int index = 0;
    while (index < lowering->task.input_count && !access_equal(&lowering->inputs[index], &access))
        index++;
    if (index == TASK_MAX_INPUTS)
        return too_many(lowering, TASK_MAX_INPUTS, "arrays");
    if (index == lowering->task.input_count)
        lowering->inputs[lowering->task.input_count++] = access;
    if (lowering->input_instructions[index] < 0)
        lowering->input_instructions[index] =
            emit(lowering, (struct instruction){FUNCTION_INPUT, node->dtype, {index}});
    return lowering->input_instructions[index];
}

/* Recurses no deeper than the tree's height, which expr.c bounds. */
static int emit_tree(struct lowering *lowering, struct expr *node, bool is_finish)
{
    if (node->walk == lowering->builder->walks)
        return node->instruction;
    struct instruction instruction = {node->function, node->dtype, {0}};
    for (int i = 0; i < function_info(node->function)->arity; i++) {
        instruction.operands[i] = emit_tree(lowering, node->operands[i], is_finish);
        if (instruction.operands[i] < 0)
            return -1;
    }
    node->walk = lowering->builder->walks;
    if (node->function == FUNCTION_CONSTANT && node->constant.is_fixed &&
        !dtype_is_complex(node->dtype))
        node->instruction = emit_fixed(lowering, node->constant.number, node->dtype);
    else if (node->function == FUNCTION_CONSTANT)
        node->instruction = emit_constant(lowering, node->constant.number, node->dtype);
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
    lowering->builder->walks++;
    lowering->length = 0;
    memset(lowering->input_instructions, -1, sizeof lowering->input_instructions);
    bool is_finish = formula == &lowering->task.finish && lowering->task.kind != TASK_SCATTER;
    if (emit_tree(lowering, tree, is_finish) < 0)
        return false;
    formula->length = lowering->length;
    formula->code = keep(lowering, lowering->code, lowering->length, sizeof *formula->code);
    return formula->code;
}

/* `output` reads just what a placed task writes. For others, it starts where they do. */
static bool add_task(struct builder *builder, struct task task, struct expr *body,
                     unsigned reduced_axes, struct expr *finish, const struct expr *output)
{
    struct instruction code[FORMULA_MAX_LENGTH];
    struct lowering lowering = {builder, task, task.is_placed ? output->shape : body->shape, code};
    struct task *result = &lowering.task;
    if (!emit_formula(&lowering, body, &result->body) ||
        (finish && !emit_formula(&lowering, finish, &result->finish)))
        return false;

    struct access write = {output->input.value, output->dtype, output->input.view.offset};
    write = task.is_placed ? access_for(&lowering, output) : write;
    for (int i = 0; i < task.read_count; i++)
        lowering.inputs[result->input_count + i] = task.reads[i];
    result->read_count += result->input_count;
    result->reads = lowering.inputs;
    result->write_count = 1;
    result->writes = &write;
    axes_arrange(result, &lowering.shape, reduced_axes);
    result->constants =
        keep(&lowering, lowering.constants, result->constant_count, sizeof *result->constants);
    result->options = builder->options;
    return result->constants && program_add_task(builder->program, result, builder->error);
}

struct expr *lower_output(struct builder *builder, enum dtype dtype, const struct shape *shape)
{
    return expr_value(builder, (struct value){0}, dtype, shape);
}

struct expr *lower_into(struct builder *builder, struct expr *tree, struct expr *output)
{
    if (!tree || !output)
        return NULL;
    const struct view *view = &output->input.view;
    struct task task = {TASK_MAP, .is_placed = view->offset != 0 || !view_is_contiguous(view)};
    assert(tree->dtype == output->dtype);
    output->label = tree->label;
    if (!shape_equal(&tree->shape, &output->shape))
        tree = expr_broadcast(builder, tree, &output->shape);
    return tree && add_task(builder, task, tree, 0, NULL, output) ? output : NULL;
}

struct expr *lower_scatter(struct builder *builder, struct expr *tree, struct expr *positions,
                           struct expr *output)
{
    if (!tree || !positions || !output)
        return NULL;
    assert(tree->dtype == output->dtype && positions->dtype == DTYPE_INT64);
    struct expr anywhere = *output;
    anywhere.shape = positions->shape;
    anywhere.input.view = (struct view){positions->shape};
    struct task task = {TASK_SCATTER, .is_placed = true};
    return add_task(builder, task, tree, 0, positions, &anywhere) ? output : NULL;
}

struct expr *lower_copy(struct builder *builder, struct expr *tree)
{
    return tree ? lower_into(builder, tree, lower_output(builder, tree->dtype, &tree->shape))
                : NULL;
}

static bool is_in_memory(const struct expr *tree)
{
    return tree->function == FUNCTION_INPUT && tree->input.value != VALUE_COUNTER;
}

struct expr *lower_to_input(struct builder *builder, struct expr *tree)
{
    return !tree || is_in_memory(tree) ? tree : lower_copy(builder, tree);
}

bool lower_is_value(const struct builder *builder, const struct expr *tree)
{
    int64_t bytes = shape_elements(&tree->shape) * dtype_size(tree->dtype);
    return is_in_memory(tree) && view_is_contiguous(&tree->input.view) &&
           builder->program->values[tree->input.value].bytes == bytes;
}

struct expr *lower_to_value(struct builder *builder, struct expr *tree)
{
    return !tree || lower_is_value(builder, tree) ? tree : lower_copy(builder, tree);
}

bool lower_result(struct builder *builder, struct expr *tree, struct output output)
{
    /* An older value may change in iterations that skip this one's step. */
    bool must_last = output.is_downloaded && region_is_conditional(builder->program->open);
    tree = must_last ? lower_copy(builder, tree) : lower_to_value(builder, tree);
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
    return expr_input(builder, VALUE_COUNTER,
                      reducer_gives_index(reducer) ? DTYPE_INT64 : terms->dtype, &(struct view){0});
}

bool lower_reduction(struct builder *builder, const struct reduction *reduction,
                     const struct expr *output, int64_t offset)
{
    if (!reduction->terms || !reduction->finish || !output)
        return false;
    if (dtype_is_complex(reduction->terms->dtype))
        return complex_refuse(builder, "this reduction");
    struct task task = {TASK_REDUCE, .reducer = reduction->reducer};
    struct expr start = *output;
    start.input.view.offset = offset;
    task.identity = reducer_identity(task.reducer, reduction->terms->dtype);
    return add_task(builder, task, reduction->terms, reduction->axes, reduction->finish, &start);
}

struct expr *lower_scan(struct builder *builder, const struct reduction *sum)
{
    if (!sum->terms || !sum->finish)
        return NULL;
    struct expr *output = lower_output(builder, sum->finish->dtype, &sum->terms->shape);
    if (!output || shape_elements(&output->shape) == 0)
        return output;
    struct task task = {TASK_SCAN, .is_placed = true};
    /* Adding -0.0 changes nothing, where adding 0.0 would change -0.0. */
    scalar_store(scalar_real(-0.0), dtype_of_running_sum(output->dtype), &task.identity);
    return add_task(builder, task, sum->terms, sum->axes, sum->finish, output) ? output : NULL;
}

struct expr *lower_histogram(struct builder *builder, struct expr *terms, const struct expr *edges,
                             bool are_even)
{
    struct bins bins = {(int)edges->shape.extents[0] - 1, are_even};
    struct shape shape = shape_vector(bins.count);
    struct expr *output = terms ? lower_output(builder, DTYPE_INT64, &shape) : NULL;
    if (!output)
        return NULL;
    struct access read = {edges->input.value, edges->dtype};
    struct task task = {TASK_HISTOGRAM, .reads = &read, .read_count = 1, .bins = bins};
    return add_task(builder, task, terms, ~0U, NULL, output) ? output : NULL;
}

static int list_members(struct access *accesses, struct expr *const *values, int64_t members)
{
    int count = 0;
    for (const struct expr *value; (value = values[count]); count++)
        accesses[count] = (struct access){value->input.value, value->dtype,
                                          .strides = {shape_elements(&value->shape) / members}};
    return count;
}

bool lower_library(struct builder *builder, enum library_function function,
                   const struct shape *space, struct expr *const *reads, struct expr *const *writes)
{
    if (error_is_set(builder->error))
        return false;
    struct access accesses[2][5];
    int64_t members = space->extents[0];
    struct task task = {TASK_LIBRARY,      .reads = accesses[0],    .writes = accesses[1],
                        .space = *space,   .kept = {0, 1, members}, .reduced = {1, space->rank, 1},
                        .called = function};
    task.read_count = list_members(task.reads, reads, members);
    task.write_count = list_members(task.writes, writes, members);
    for (int axis = 1; axis < (library_is_transform(function) ? space->rank : 3); axis++)
        task.reduced.elements *= space->extents[axis];
    return program_add_task(builder->program, &task, builder->error);
}

struct expr *lower_before(struct builder *builder, const struct region *region, struct expr *tree,
                          struct expr *output)
{
    struct program *program = builder->program;
    struct region *open = program->open;
    program->open = region->parent;
    output = output ? lower_into(builder, tree, output) : lower_copy(builder, tree);
    program->open = open;
    return output;
}

struct expr *lower_before_loop(struct builder *builder, struct expr *tree, struct expr *output)
{
    return lower_before(builder, region_loop(builder->program->open), tree, output);
}

static struct expr *lower_greatest(struct builder *builder, struct expr *terms)
{
    if (!terms || terms->shape.rank == 0)
        return terms;
    struct reduction greatest = {REDUCER_MAXIMUM, terms, ~0U,
                                 lower_reduced(builder, REDUCER_MAXIMUM, terms)};
    struct expr *flag = lower_output(builder, terms->dtype, &(struct shape){0});
    return lower_reduction(builder, &greatest, flag, 0) ? flag : NULL;
}

bool lower_alarm(struct builder *builder, struct expr *condition, const struct error *fate)
{
    struct program *program = builder->program;
    const struct region *outermost = NULL; /* of those that may not run it exactly once */
    for (const struct region *region = program->open; region; region = region->parent)
        outermost = region->kind == REGION_SEQUENCE ? outermost : region;
    struct expr *flag = lower_greatest(builder, condition);
    if (flag && outermost) {
        struct expr *no = expr_constant(builder, scalar_bool(false), flag->dtype);
        struct expr *ever = lower_before(builder, outermost, no, NULL);
        flag = lower_into(builder, expr_where(builder, ever, ever, flag), ever);
    }
    flag = lower_to_value(builder, flag);
    struct alarm alarm = {flag, program_current_step(program), *fate};
    struct alarm *kept =
        flag ? arena_copy(&program->arena, &alarm, sizeof alarm, builder->error) : NULL;
    *(builder->last_alarm ? &builder->last_alarm->next : &builder->first_alarm) = kept;
    builder->last_alarm = kept;
    return kept;
}

bool lower_batch_alarm(struct builder *builder, struct expr *condition, const struct error *fate)
{
    if (!condition || condition->shape.rank == 0 || shape_elements(&condition->shape) == 0)
        return lower_alarm(builder, condition, fate);
    struct expr *marks =
        expr_binary(builder, FUNCTION_SUBTRACT, expr_integer(builder, ALARM_FIRST_MEMBER),
                    expr_counter(builder, DTYPE_INT64, &condition->shape));
    return lower_alarm(builder, expr_where(builder, condition, marks, expr_integer(builder, 0)),
                       fate);
}

/* Counting first runs all that comes before once more, so that must hold no loop or branch. */
static bool can_count_first(const struct builder *builder)
{
    const struct program *program = builder->program;
    bool can = builder->counts && builder->counts_used < MAX_COUNTS;
    for (int i = 0; can && i < program->region_count; i++)
        can = program->regions[i]->kind == REGION_SEQUENCE;
    return can;
}

static bool use_count(struct builder *builder, struct expr *count, int64_t *length)
{
    static const struct error fate = {
        ERROR_CONFLICT, "an array changed after a result's size was counted; send the job again"};
    bool can_count = count && can_count_first(builder);
    if (can_count && builder->counts_used < builder->counts->count) {
        *length = builder->counts->known[builder->counts_used++];
        return lower_alarm(
            builder,
            expr_binary(builder, FUNCTION_NOT_EQUAL, count, expr_integer(builder, *length)), &fate);
    }
    builder->uncounted = can_count ? count : NULL;
    return fail(builder->error, ERROR_INVALID_REQUEST,
                "the result's size depends on the data, and cannot be counted first here; give the "
                "most that it can be, as in extract(x > 0, x, size=100)");
}

bool lower_count(struct builder *builder, struct expr *count, const int64_t *size, int64_t *length)
{
    if (!size)
        return use_count(builder, count, length);
    struct error fate = {0};
    error_set(&fate, ERROR_INVALID_DATA, "the result does not fit in size=%" PRId64, *size);
    *length = *size;
    return lower_alarm(builder,
                       expr_binary(builder, FUNCTION_GREATER, count, expr_integer(builder, *size)),
                       &fate);
}
