#include "gpu/expr/program.h"

#include <string.h>

#define FIRST_CAPACITY 4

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
    bool is_full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (is_full) {
        size_t capacity = (size_t)larger(2 * (int64_t)count, FIRST_CAPACITY);
        struct value *values = arena_allocate(&program->arena, capacity * sizeof value, error);
        if (!values)
            return -1;
        if (count)
            memcpy(values, program->values, (size_t)count * sizeof value);
        program->values = values;
    }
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

void program_free(struct program *program)
{
    for (int index = 0; index < program->value_count; index++)
        array_release(program->values[index].array);
    arena_free(&program->arena);
    *program = (struct program){0};
}
