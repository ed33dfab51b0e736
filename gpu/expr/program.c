#include "gpu/expr/program.h"

#include <string.h>

#define FIRST_CAPACITY 4

/* A list with room for one more. Its capacity doubles, and so need not be stored. */
static void *make_room(struct program *program, void *items, int count, size_t size,
                       struct error *error)
{
    if (count > 0 && (count < FIRST_CAPACITY || (count & (count - 1)) != 0))
        return items;
    size_t capacity = (size_t)larger(2 * (int64_t)count, FIRST_CAPACITY);
    void *moved = arena_allocate(&program->arena, capacity * size, error);
    return moved && count ? memcpy(moved, items, (size_t)count * size) : moved;
}

bool program_add_output(struct program *program, const struct output *output, struct error *error)
{
    struct output *outputs =
        make_room(program, program->outputs, program->output_count, sizeof *output, error);
    if (!outputs)
        return false;
    program->outputs = outputs;
    outputs[program->output_count++] = *output;
    return true;
}

int program_add_value(struct program *program, struct value value, struct error *error)
{
    int count = program->value_count;
    for (int index = 0; value.array && index < count; index++) {
        if (program->values[index].array == value.array)
            return index;
    }
    if (count == PROGRAM_MAX_VALUES) {
        error_set(error, ERROR_TOO_LARGE, "a job can use at most %d arrays and reductions",
                  PROGRAM_MAX_VALUES);
        return -1;
    }
    struct value *values = make_room(program, program->values, count, sizeof value, error);
    if (!values)
        return -1;
    program->values = values;
    if (value.array)
        array_retain(value.array);
    program->values[count] = value;
    return program->value_count++;
}

static double bytes_read(const struct task *task, const struct access *input)
{
    double bytes = input->value == VALUE_COUNTER ? 0 : dtype_size(input->dtype);
    for (int axis = 0; axis < task->space.rank; axis++) {
        if (input->strides[axis] != 0 || task->space.extents[axis] == 0)
            bytes *= (double)task->space.extents[axis];
    }
    return bytes;
}

static void add_cost(struct cost *cost, const struct task *task)
{
    double terms = (double)task->kept.elements * (double)task->reduced.elements;
    cost->bytes += (double)task->kept.elements * dtype_size(task->dtype);
    for (int i = 0; i < task->input_count; i++)
        cost->bytes += bytes_read(task, &task->inputs[i]);

    if (task->kind == TASK_MATMUL)
        cost->flops[task_unit(task->dtype, true)] += 2 * terms;
    if (task->kind == TASK_REDUCE)
        cost->flops[task_unit(formula_dtype(&task->body), false)] += terms;
    for (int i = 0; i < task->body.length; i++) {
        const struct instruction *instruction = &task->body.code[i];
        if (instruction->function > FUNCTION_CAST)
            cost->flops[task_unit(instruction->dtype, false)] += terms;
    }
}

bool program_add_task(struct program *program, const struct task *task, struct error *error)
{
    if (task->kept.elements == 0)
        return true;
    struct task *copy = arena_copy(&program->arena, task, sizeof *task, error);
    if (!copy)
        return false;
    *(program->last_task ? &program->last_task->next : &program->tasks) = copy;
    program->last_task = copy;
    program->task_count++;
    add_cost(&program->cost, task);
    return true;
}

int64_t program_own_bytes(const struct program *program)
{
    int64_t bytes = 0;
    for (int index = 0; index < program->value_count; index++) {
        if (!program->values[index].array)
            bytes = smaller(bytes + program->values[index].bytes, INT64_MAX / 2);
    }
    return bytes;
}

int64_t program_literal_bytes(const struct program *program)
{
    int64_t bytes = 0;
    for (int index = 0; index < program->value_count; index++)
        bytes += program->values[index].literal ? program->values[index].bytes : 0;
    return bytes;
}

void program_free(struct program *program)
{
    for (int index = 0; index < program->value_count; index++)
        array_release(program->values[index].array);
    arena_free(&program->arena);
    *program = (struct program){0};
}
