#include "gpu/ir/task.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/array/scalar.h"

const struct task_info *task_info(const struct task *task)
{
#define DESCRIBE(ID, name, yield, flops) [TASK_##ID] = {#name, YIELD_##yield, flops},
    static const struct task_info kinds[TASK_KIND_COUNT] = {FOR_EACH_TASK(DESCRIBE)};
    return &kinds[task->kind];
}

bool task_looks_up(const struct task *task, int value)
{
    for (const struct instruction *instruction = task->body.code;
         instruction < task->body.code + task->body.length; instruction++) {
        if (instruction->function == FUNCTION_LOOKUP &&
            (value == VALUE_COUNTER ||
             task->reads[formula_table(&task->body, instruction)].value == value))
            return true;
    }
    return false;
}

static struct scalar identity(enum reducer reducer, enum dtype dtype)
{
    if (reducer == REDUCER_SUM || reducer == REDUCER_DEVIATIONS || reducer == REDUCER_NORM)
        return scalar_integer(0);
    if (reducer == REDUCER_PRODUCT || reducer == REDUCER_WIDE_PRODUCT)
        return scalar_integer(1);
    bool seeks_least = reducer == REDUCER_MINIMUM || reducer == REDUCER_ARGMIN;
    if (dtype_is_float(dtype))
        return scalar_real(seeks_least ? INFINITY : -INFINITY);
    return scalar_integer(seeks_least ? scalar_highest(dtype) : scalar_lowest(dtype));
}

uint64_t reducer_identity(enum reducer reducer, enum dtype dtype)
{
    uint64_t bits = 0;
    scalar_store(identity(reducer, dtype), dtype, &bits);
    return bits;
}

int task_state_bytes(const struct task *task)
{
    int bytes = 0;
    for (int i = 0; i < task->write_count; i++) {
        enum reducer reducer = task->folds ? task->folds[i].reducer : task->reducer;
        bytes += reducer == REDUCER_DEVIATIONS || reducer == REDUCER_NORM ? 32
                 : reducer_gives_index(reducer) || reducer == REDUCER_WIDE_PRODUCT
                     ? 16
                     : 8 * !task_stores(task, i);
    }
    return bytes;
}

bool task_stores_any(const struct task *task)
{
    bool does = false;
    for (int i = 0; i < task->write_count; i++)
        does |= task_stores(task, i);
    return does;
}

const struct axis_group *task_mapped_axes(const struct task *task)
{
    return task->kind == TASK_MAP ? &task->kept : task_stores_any(task) ? &task->reduced : NULL;
}

bool task_repeats(const struct task *task)
{
    for (int i = 0; i < task->input_count; i++) {
        if (task->reads[i].fed_by)
            return true;
    }
    return false;
}

struct task task_member(const struct task *task, int write, struct access *room)
{
    struct task member = *task;
    member.body.length = task_result(task, write) + 1;
    *room = task->writes[write];
    room->result = 0;
    member.writes = room;
    member.write_count = 1;
    member.folds = NULL;
    if (task_stores(task, write)) {
        member.finish = (struct formula){0};
    } else if (task->folds) {
        member.reducer = task->folds[write].reducer;
        member.identity = reducer_identity(member.reducer, formula_dtype(&member.body));
        member.finish = task->folds[write].finish;
    }
    return member;
}

bool access_equal(const struct access *a, const struct access *b)
{
    return a->value == b->value && a->dtype == b->dtype && a->offset == b->offset &&
           memcmp(a->strides, b->strides, sizeof a->strides) == 0;
}

int formula_cost(const struct formula *formula)
{
    int cost = 0;
    for (int i = 0; i < formula->length; i++)
        cost += function_info(formula->code[i].function)->cost;
    return cost;
}

struct key_format task_key_format(const struct task *task)
{
    enum dtype dtype = task->reads->dtype;
    struct key_format format = {dtype_size(dtype)};
    if (dtype_is_float(dtype))
        scalar_store(scalar_real(INFINITY), dtype, &format.infinity);
    if (dtype_is_float(dtype) || dtype_kind(dtype) == KIND_SIGNED)
        format.sign = (uint64_t)1 << (8 * format.bytes - 1);
    return format;
}

enum arithmetic_unit task_unit(enum dtype dtype, bool is_matrix)
{
    if (dtype == DTYPE_FLOAT64)
        return is_matrix ? UNIT_MATRIX_FLOAT64 : UNIT_FLOAT64;
    if (!is_matrix || !dtype_is_half(dtype))
        return UNIT_FLOAT32;
    return dtype == DTYPE_FLOAT16 ? UNIT_MATRIX_FLOAT16 : UNIT_MATRIX_BFLOAT16;
}

bool task_is_linear(const struct task *task, const struct access *input,
                    const struct axis_group *group, int64_t stride)
{
    for (int axis = group->last - 1; axis >= group->first; axis--) {
        if (input->strides[axis] != stride)
            return false;
        stride *= task->space.extents[axis];
    }
    return true;
}

bool task_runs_along_kept(const struct task *task)
{
    if (task->kept.first == task->kept.last || task->reduced.first == task->reduced.last)
        return task->reduced.first == task->reduced.last;
    int votes = 0;
    for (int i = 0; i < task->input_count; i++) {
        int64_t kept = llabs(task->reads[i].strides[task->kept.last - 1]);
        int64_t reduced = llabs(task->reads[i].strides[task->reduced.last - 1]);
        /* An input that repeats along either is small, and served from cache in any order. */
        if (kept && reduced)
            votes += kept < reduced ? 1 : -1;
    }
    return votes > 0;
}
