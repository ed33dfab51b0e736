#include "gpu/ir/cost.h"

#include <math.h>

static double bytes_read(const struct task *task, const struct access *input)
{
    double bytes = dtype_size(input->dtype);
    for (int axis = 0; axis < task->space.rank; axis++) {
        if (input->strides[axis] != 0 || task->space.extents[axis] == 0)
            bytes *= (double)task->space.extents[axis];
    }
    return bytes;
}

/* Inputs that overlap, as a stencil's do, read their value once between them. */
static double bytes_read_of(const struct program *program, const struct task *task, int value)
{
    double bytes = 0;
    for (int i = 0; i < task->input_count; i++)
        bytes += task->reads[i].value == value ? bytes_read(task, &task->reads[i]) : 0;
    for (const struct instruction *instruction = task->body.code;
         instruction < task->body.code + task->body.length; instruction++) {
        if (instruction->function == FUNCTION_LOOKUP &&
            task->reads[formula_table(&task->body, instruction)].value == value)
            bytes += task_terms(task) * dtype_size(instruction->dtype);
    }
    return fmin(bytes, (double)program->values[value].bytes);
}

static double traffic(const struct program *program, const struct task *task)
{
    double size = 0;
    for (int i = 0; i < task->write_count; i++)
        size += dtype_size(task->writes[i].dtype) * (task_stores(task, i) ? task_terms(task) : 1);
    enum yield yield = task_info(task)->yield;
    double bytes = yield == YIELD_WHOLE_VALUES ? (double)program->values[task->writes->value].bytes
                   : yield == YIELD_ONE_PER_TERM ? task_terms(task) * size
                                                 : (double)task->kept.elements * size;
    for (const struct access *input = task->reads; input < task->reads + task->input_count;
         input++) {
        const struct access *first = task->reads;
        while (first->value != input->value)
            first++;
        if (first == input && input->value != VALUE_COUNTER)
            bytes += bytes_read_of(program, task, input->value);
    }
    return bytes;
}

static struct cost cost_of_library(const struct program *program, const struct task *task)
{
    struct cost cost = {0};
    for (int i = 0; i < task->read_count; i++)
        cost.bytes += (double)program->values[task->reads[i].value].bytes;
    for (int i = 0; i < task->write_count; i++)
        cost.bytes += (double)program->values[task->writes[i].value].bytes;
    cost.flops[task_unit(dtype_of_part(task->writes->dtype), !library_is_transform(task->called))] =
        (double)task->kept.elements * library_flops(task);
    return cost;
}

struct cost cost_of_task(const struct program *program, const struct task *task)
{
    if (task->stated_cost || task->options.is_uncounted)
        return task->stated_cost ? *task->stated_cost : (struct cost){0};
    if (task->kind == TASK_LIBRARY)
        return cost_of_library(program, task);
    struct cost cost = {traffic(program, task)};
    double terms = task_terms(task);
    enum dtype dtype = task->body.length ? formula_dtype(&task->body) : task->writes->dtype;
    for (int i = 0; i < task->write_count; i++)
        cost.flops[task_unit(dtype, task->kind == TASK_MATMUL)] +=
            task_stores(task, i) ? 0 : terms * task_info(task)->flops_per_term;
    for (int i = 0; i < task->body.length; i++) {
        const struct instruction *instruction = &task->body.code[i];
        if (instruction->function >= FUNCTION_WHERE)
            cost.flops[task_unit(instruction->dtype, false)] += terms;
    }
    return cost;
}

void cost_add(struct cost *total, const struct cost *cost, double times)
{
    total->bytes += times * cost->bytes;
    for (int unit = 0; unit < UNIT_COUNT; unit++)
        total->flops[unit] += times * cost->flops[unit];
}
