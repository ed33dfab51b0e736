/*
 * Passes rewrite a sealed program so that it takes less time or memory. Each leaves the bits of
 * every result as they were, except that joining tasks may change the order of a sum.
 */
#pragma once

#include "gpu/ir/program.h"

/* Runs them all, or else only those that a program cannot do without, and checks each one's work.
 */
bool passes_run(struct program *program, bool optimizes, struct error *error);

/*
 * Each takes a surveyed program, and an arena that lasts until it returns. It removes a task by
 * setting it to NULL.
 */
typedef bool pass(struct program *program, struct arena *scratch, struct error *error);

/* Removes the tasks that nothing which is held depends on. */
pass pass_dead_code;
/* Of tasks that compute the same, keeps the first. */
pass pass_common_values;
/* Computes a step's elementwise result inside the only task that reads it. */
pass pass_fusion;
/* Makes one map of reductions along rows and the maps that use their results in the same row. */
pass pass_rows;
/* Make one task of reductions, or of maps, that go over the same elements. */
pass pass_group_reductions;
pass pass_group_maps;
/* The same for maps together with reductions of all their elements. */
pass pass_group_both;
/* In a loop, moves the tasks that compute one number to the end of a reduction. */
pass pass_epilogues;
/* Gives values their buffers. */
pass pass_memory;
/* Marks the maps that can run many iterations of their loop at once. */
pass pass_repeats;
/* Describes each loop that is a stencil, so that a backend can run several iterations a pass. */
pass pass_stencils;

/* So little memory may be held for longer. */
#define TRIVIAL_BYTES (64 * KIB)

/* Whether it may be joined with another. Contraction would reach across the seam. */
static inline bool task_is_plain(const struct task *task)
{
    const struct task_options *options = &task->options;
    return !options->may_contract && !options->fast_math && !options->grid && !options->block &&
           !options->is_uncounted;
}

/* Whether one of its first `count` reads is of the value. */
static inline bool task_reads(const struct task *task, int count, int value)
{
    for (int i = 0; i < count; i++) {
        if (task->reads[i].value == value)
            return true;
    }
    return false;
}

static inline bool reads_results(const struct task *reader, const struct task *writer)
{
    for (int i = 0; i < writer->write_count; i++) {
        if (task_reads(reader, reader->read_count, writer->writes[i].value))
            return true;
    }
    return false;
}

/* Two tasks are becoming one, so what both read has one reader fewer. */
void merge_readers(struct program *program, const struct task *first, const struct task *second);

/* The task takes on the steps of one that is being removed. */
static inline void task_inherit(struct task *task, struct task *removed)
{
    if (removed->origin.step == task->origin.step && !removed->origin.next)
        return;
    struct origin *last = &removed->origin;
    while (last->next)
        last = last->next;
    last->next = task->origin.next;
    task->origin.next = &removed->origin;
}
