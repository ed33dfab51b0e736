/*
 * In a short iteration, a kernel that computes one number takes as long as any other. So such a
 * task moves up to a reduction before it, whose last thread can then do its work.
 */

#include <string.h>

#include "gpu/passes/passes.h"

/* How many other tasks one may move up past. */
#define MAX_PASSED 8
#define MAX_LENGTH 64

static bool is_number(const struct program *program, const struct access *access)
{
    return access->value != VALUE_COUNTER &&
           program->values[access->value].bytes == dtype_size(access->dtype);
}

static bool is_scalar(const struct program *program, const struct task *task)
{
    bool is = task->kind == TASK_MAP && task->kept.elements == 1 && task_is_plain(task) &&
              task->body.length <= MAX_LENGTH && !task_is_by_rows(task) &&
              !task_looks_up(task, VALUE_COUNTER);
    for (int i = 0; i < task->read_count; i++)
        is &= is_number(program, &task->reads[i]);
    for (int i = 0; i < task->write_count; i++)
        is &= is_number(program, &task->writes[i]);
    return is;
}

static bool has_room(const struct task *reduce, const struct task *task)
{
    int count = reduce->constant_count + reduce->write_count + words_of_epilogues(reduce);
    return count + epilogue_word_count(task) <= TASK_MAX_CONSTANTS;
}

static bool can_pass(const struct task *task, const struct task *earlier)
{
    bool can = !reads_results(task, earlier) && !reads_results(earlier, task);
    for (int i = 0; i < earlier->write_count; i++) {
        for (int n = 0; n < task->write_count; n++)
            can &= task->writes[n].value != earlier->writes[i].value;
    }
    return can;
}

/* The position of the nearest reduction to one number, or of its last epilogue; else -1. */
static int find_host(const struct program *program, const struct region *region, int position)
{
    struct task *const *tasks = program->tasks;
    for (int i = position - 1; i >= 0 && i >= position - 1 - MAX_PASSED; i--) {
        if (tasks[i]->region != region || tasks[i]->stretch != tasks[position - 1]->stretch)
            break;
        int first = i;
        while (tasks[first]->is_epilogue)
            first--;
        const struct task *reduce = tasks[first];
        if (reduce->kind == TASK_REDUCE && reduce->kept.elements == 1 && task_is_plain(reduce))
            return has_room(reduce, tasks[position]) ? i : -1;
        if (!can_pass(tasks[position], tasks[i]))
            break;
    }
    return -1;
}

static void attach(struct program *program, int position)
{
    struct task *task = program->tasks[position];
    struct region *region = task->region;
    /* A test that follows every iteration is as good as a part of it. */
    bool leaves_test = region->kind == REGION_TEST && region->check_every == 1 &&
                       region->begin == position && region_is_plain_loop(region->parent);
    if (!region_loop(region) || !is_scalar(program, task) ||
        (!leaves_test && task->stretch == position))
        return;
    int host = find_host(program, leaves_test ? region->parent : region, position);
    if (host < 0)
        return;
    memmove((void *)&program->tasks[host + 2], (void *)&program->tasks[host + 1],
            (size_t)(position - host - 1) * sizeof(void *));
    program->tasks[host + 1] = task;
    program->tasks[host]->epilogue = task;
    task->is_epilogue = true;
    task->region = program->tasks[host]->region;
    task->stretch = program->tasks[host]->stretch;
    region->begin += leaves_test;
}

bool pass_epilogues(struct program *program, struct arena *scratch, struct error *error)
{
    for (int i = 0; i < program->task_count; i++)
        attach(program, i);
    return true;
}
