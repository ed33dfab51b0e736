#include "gpu/runner/loop.h"

#include <stdalign.h>
#include <string.h>

/* One walk serves both ways: it appends what each pointer points to, or points it into the text. */
struct walk {
    struct buffer *text; /* NULL when reading */
    char *next;
};

/* `pointer` is the address of one, of any type. */
static void follow(struct walk *walk, const void *pointer, size_t bytes)
{
    size_t padded = (size_t)round_up((int64_t)bytes, alignof(max_align_t));
    if (!walk->text) {
        memcpy((void *)pointer, (const void *)&walk->next, sizeof walk->next);
        walk->next += padded;
        return;
    }
    const void *target = NULL;
    memcpy((void *)&target, pointer, sizeof target);
    char *room = bytes ? buffer_extend(walk->text, padded) : NULL;
    if (room)
        memcpy(memset(room, 0, padded), target, bytes);
}

#define FOLLOW(walk, pointer, count) \
    follow(walk, (const void *)&(pointer), (size_t)(count) * sizeof *(pointer))

static void follow_task(struct walk *walk, const struct task *task)
{
    FOLLOW(walk, task->reads, task->read_count);
    FOLLOW(walk, task->writes, task->write_count);
    FOLLOW(walk, task->body.code, task->body.length);
    FOLLOW(walk, task->finish.code, task->finish.length);
    FOLLOW(walk, task->constants, task->constant_count);
    if (task->folds)
        FOLLOW(walk, task->folds, task->write_count);
    for (int i = 0; task->folds && i < task->write_count; i++)
        FOLLOW(walk, task->folds[i].finish.code, task->folds[i].finish.length);
    if (task->epilogue) {
        FOLLOW(walk, task->epilogue, 1);
        follow_task(walk, task->epilogue);
    }
    if (task->kind == TASK_REDUCE && task->as_matmul) {
        FOLLOW(walk, task->as_matmul, 1);
        follow_task(walk, task->as_matmul);
    } else if (task->kind == TASK_LAUNCH) {
        FOLLOW(walk, task->trial, 1);
        FOLLOW(walk, task->trial->launch, 1);
    }
}

static struct loop_description *follow_loop(struct walk *walk, struct loop_description *loop)
{
    FOLLOW(walk, loop, 1);
    int task_count = loop->loop.end - loop->loop.begin;
    FOLLOW(walk, loop->loop.carries, loop->loop.carry_count);
    FOLLOW(walk, loop->places, loop->value_count);
    FOLLOW(walk, loop->cache_dir, loop->cache_dir_bytes);
    FOLLOW(walk, loop->alarms, loop->alarm_count);
    for (int i = 0; i < loop->alarm_count; i++)
        FOLLOW(walk, loop->alarms[i].alarm, 1);
    follow(walk, (const void *)&loop->tasks, (size_t)task_count * sizeof(void *));
    for (int i = 0; i < task_count; i++) {
        FOLLOW(walk, loop->tasks[i], 1);
        follow_task(walk, loop->tasks[i]);
    }
    return loop;
}

void loop_write(struct buffer *text, struct loop_description *loop)
{
    follow_loop(&(struct walk){text}, loop);
}

struct loop_description *loop_read(char *text)
{
    return follow_loop(&(struct walk){.next = text}, NULL);
}
