#include "gpu/ir/check.h"

#include <stdlib.h>

#define REQUIRE(condition)     \
    do {                       \
        if (!(condition))      \
            return #condition; \
    } while (0)

/* The functions here give the requirement that is not met, or NULL. */

static const char *check_formula(const struct task *task, const struct formula *formula, int inputs)
{
    REQUIRE(formula->length <= FORMULA_MAX_LENGTH);
    for (int i = 0; i < formula->length; i++) {
        const struct instruction *instruction = &formula->code[i];
        REQUIRE(instruction->function != FUNCTION_INPUT || instruction->operands[0] < inputs);
        REQUIRE(instruction->function != FUNCTION_CONSTANT ||
                instruction->operands[0] < task->constant_count);
        REQUIRE(instruction->function != FUNCTION_ACROSS ||
                (task_is_by_rows(task) && task->kept.elements % task->row_length == 0));
        for (int n = function_info(instruction->function)->arity - 1; n >= 0; n--)
            REQUIRE(instruction->operands[n] >= 0 && instruction->operands[n] < i);
    }
    return NULL;
}

static bool is_within_value(const struct program *program, const struct task *task,
                            const struct access *access, int64_t count)
{
    int64_t low = access->offset;
    int64_t high = access->offset + count - 1;
    for (int axis = 0; axis < task->space.rank; axis++)
        *(access->strides[axis] < 0 ? &low : &high) +=
            access->strides[axis] * (task->space.extents[axis] - 1);
    return low >= 0 &&
           (high + 1) * dtype_size(access->dtype) <= program->values[access->value].bytes;
}

static const char *check_task(const struct program *program, int position)
{
    const struct task *task = program->tasks[position];
    REQUIRE(task->region->begin <= position && position < task->region->end);
    REQUIRE(task->input_count <= TASK_MAX_INPUTS && task->constant_count <= TASK_MAX_CONSTANTS);
    for (const struct access *read = task->reads; read < task->reads + task->read_count; read++) {
        REQUIRE(read->value >= VALUE_COUNTER && read->value < program->value_count);
        if (read->value == VALUE_COUNTER || task->kind == TASK_LAUNCH || task_terms(task) == 0)
            continue;
        REQUIRE(task->kind == TASK_MAP || task->kind == TASK_LIBRARY ||
                read->value != task->writes->value);
        /* A lookup in an empty value raises an alarm. */
        REQUIRE(program->values[read->value].bytes == 0 || is_within_value(program, task, read, 1));
    }
    bool is_in_order = !task->is_placed && task_info(task)->yield == YIELD_ONE_PER_OUTPUT;
    for (const struct access *write = task->writes; write < task->writes + task->write_count;
         write++) {
        REQUIRE(write->value >= 0 && write->value < program->value_count);
        REQUIRE(value_is_computed(&program->values[write->value]));
        REQUIRE(task->kind == TASK_LAUNCH ||
                is_within_value(program, task, write, is_in_order ? task->kept.elements : 1));
    }
    const char *fault = check_formula(task, &task->body, task->input_count);
    for (int i = 0; !fault && task->body.length > 0 && i < task->write_count; i++) {
        REQUIRE(task_result(task, i) >= 0);
        REQUIRE((task->kind != TASK_MAP && !task_stores(task, i)) ||
                task->body.code[task_result(task, i)].dtype == task->writes[i].dtype);
        REQUIRE(!task_stores(task, i) ||
                (task->kept.elements == 1 &&
                 is_within_value(program, task, &task->writes[i], task->reduced.elements)));
        fault = task->folds ? check_formula(task, &task->folds[i].finish, 1) : NULL;
    }
    return fault ? fault
                 : check_formula(task, &task->finish,
                                 task->kind == TASK_SCATTER ? task->input_count : 1);
}

/* A run of the program that follows only whose elements are in each buffer. */
struct rehearsal {
    const struct program *program;
    int *buffers;   /* of each value */
    int *tenants;   /* of each buffer */
    bool is_second; /* in some loop's second iteration, where inner ones run once */
};

static bool is_there(const struct rehearsal *rehearsal, int index)
{
    const struct value *value = &rehearsal->program->values[index];
    return !value_is_computed(value) || value->bytes == 0 ||
           rehearsal->tenants[rehearsal->buffers[index]] == index;
}

static const char *rehearse_task(struct rehearsal *rehearsal, const struct task *task)
{
    for (const struct access *read = task->reads; read < task->reads + task->read_count; read++)
        REQUIRE(read->value == VALUE_COUNTER || is_there(rehearsal, read->value));
    for (int i = 0; i < task->write_count; i++)
        rehearsal->tenants[rehearsal->buffers[task->writes[i].value]] = task->writes[i].value;
    return NULL;
}

static const char *rehearse_carries(struct rehearsal *rehearsal, const struct region *loop)
{
    const struct value *values = rehearsal->program->values;
    for (const struct carry *carry = loop->carries; carry < loop->carries + loop->carry_count;
         carry++) {
        REQUIRE(values[carry->entry].bytes == values[carry->exit].bytes);
        REQUIRE(is_there(rehearsal, carry->exit));
        int filled = rehearsal->buffers[carry->exit];
        rehearsal->buffers[carry->exit] = rehearsal->buffers[carry->entry];
        rehearsal->buffers[carry->entry] = filled;
        rehearsal->tenants[filled] = carry->entry;
    }
    return NULL;
}

static const char *rehearse(struct rehearsal *rehearsal, const struct region *region);

static const char *rehearse_once(struct rehearsal *rehearsal, const struct region *region)
{
    const struct region *child = region->first_child;
    const char *fault = NULL;
    REQUIRE(region->kind != REGION_BRANCH || is_there(rehearsal, region->condition));
    for (int position = region->begin; !fault && (child || position < region->end);) {
        if (child && child->begin == position) {
            REQUIRE(child->end >= position && child->end <= region->end);
            fault = rehearse(rehearsal, child);
            position = child->end;
            child = child->next_sibling;
        } else {
            REQUIRE(position < region->end &&
                    rehearsal->program->tasks[position]->region == region);
            fault = rehearse_task(rehearsal, rehearsal->program->tasks[position++]);
        }
    }
    REQUIRE(fault || region->kind != REGION_TEST || is_there(rehearsal, region->condition));
    return fault;
}

/* A second iteration shows all that later ones would. Of a branch, both children run. */
static const char *rehearse(struct rehearsal *rehearsal, const struct region *region)
{
    const char *fault = rehearse_once(rehearsal, region);
    if (fault || region->kind != REGION_LOOP || region->iterations == 1 || rehearsal->is_second)
        return fault;
    fault = rehearse_carries(rehearsal, region);
    rehearsal->is_second = true;
    fault = fault ? fault : rehearse_once(rehearsal, region);
    rehearsal->is_second = false;
    return fault;
}

/* Before memory is planned, each value counts as a buffer. */
static const char *check_flow(struct rehearsal *rehearsal)
{
    const struct program *program = rehearsal->program;
    for (int i = 0; i < program->value_count; i++) {
        const struct value *value = &program->values[i];
        rehearsal->buffers[i] = program->buffer_bytes ? value->buffer : i;
        rehearsal->tenants[i] = -1;
        if (program->buffer_bytes && !value->array &&
            (value->usage.first >= 0 || value->usage.is_held))
            REQUIRE(value->buffer != NO_BUFFER &&
                    program->buffer_bytes[value->buffer] >= value->bytes);
    }
    const char *fault = rehearse(rehearsal, program->regions[0]);
    for (int i = 0; !fault && i < program->output_count; i++)
        REQUIRE(!program_holds_output(program, i) ||
                is_there(rehearsal, program->outputs[i].value));
    return fault;
}

bool program_check(const struct program *program, const char *stage, struct error *error)
{
    size_t count = (size_t)program->value_count;
    int *room = allocate_zeroed((2 * count + 1) * sizeof *room, error);
    if (!room)
        return false;
    const char *fault = NULL;
    for (int i = 0; !fault && i < program->task_count; i++)
        fault = check_task(program, i);
    fault = fault ? fault : check_flow(&(struct rehearsal){program, room, room + count});
    free(room);
    return !fault || fail(error, ERROR_INTERNAL, "%s left a program without %s", stage, fault);
}
