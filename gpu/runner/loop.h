/* A loop of a program, as the daemon describes it to a runner. Both are of the same build. */
#pragma once

#include "gpu/ir/program.h"
#include "gpu/runner/trial.h"

struct loop_description {
    struct region loop;      /* its pointers mean nothing, but for the carries */
    struct region test;      /* with `check_every` 0 if there is none */
    int64_t outer_iteration; /* what `iteration` is throughout an inner loop; else -1 */
    int64_t first_iteration;
    struct task **tasks; /* the body's, then the test's */
    struct output *alarms;
    int alarm_count;
    int value_count;
    struct place *places;                  /* of each value that the tasks touch */
    int read_only_areas[RUNNER_MAX_AREAS]; /* the same memory as each, for kernels' inputs; or 0 */
    const char *cache_dir;
    size_t cache_dir_bytes; /* 0 if there is none */
    /* It has an output for each piece of memory that the loop writes, for the gaps around them. */
    struct runner_launch guarded;
};

void loop_write(struct buffer *text, struct loop_description *loop);
/* Everything that it points to lies in the text, which it changes. */
struct loop_description *loop_read(char *text);
