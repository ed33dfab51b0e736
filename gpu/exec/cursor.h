/* Where a run of a program has got to: its way through passes, regions and iterations. */
#pragma once

#include "gpu/ir/program.h"

struct visits {
    int64_t runs; /* that it has finished, in all passes; for a loop, iterations */
    /* Since a loop was last entered. */
    int64_t iterations;
    bool has_converged;
};

struct cursor {
    const struct program *program;
    int passes;
    struct visits *visits; /* for each region */

    enum {
        CURSOR_AT_TASK,
        CURSOR_AT_VERDICT,  /* it cannot go on until it is told its region's condition */
        CURSOR_AT_SNAPSHOT, /* between two iterations, before their carries trade */
        CURSOR_AT_END,
    } state;
    int pass;
    const struct region *region;
    const struct region *next_child;
    int task;
    uint64_t
        turns; /* a bit for each loop whose carries have traded memory an odd number of times */
};

static inline uint64_t turn_of(const struct region *loop)
{
    return loop->carry_count ? (uint64_t)1 << loop->loop_number : 0;
}

/* For one that has its first three fields. */
void cursor_start(struct cursor *cursor);

void cursor_pass_task(struct cursor *cursor);
void cursor_pass_verdict(struct cursor *cursor, bool condition);
void cursor_pass_snapshot(struct cursor *cursor);

/* At the start of an iteration of a plain loop, how many can run before it must stop; else 0. */
int64_t cursor_free_iterations(const struct cursor *cursor);
/* The same for rounds, each of which goes on to a test. 0 unless it is at the start of one. */
int64_t cursor_free_rounds(const struct cursor *cursor);
/* At most the free iterations. */
void cursor_pass_iterations(struct cursor *cursor, int64_t count);

/* The same for any number that ran elsewhere, with their tests. The verdict is the last test's. */
void cursor_skip_iterations(struct cursor *cursor, int64_t count, bool has_converged);

/* Of the outermost loop that it is in, or 0. */
int64_t cursor_iteration(const struct cursor *cursor);

/* 0 for NULL. */
static inline int64_t cursor_runs(const struct cursor *cursor, const struct region *region)
{
    return region ? cursor->visits[region->index].runs : 0;
}
