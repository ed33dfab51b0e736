/* Brings a run of an input's elements into consecutive memory. */
#pragma once

#include "gpu/cpu/progression.h"

/* Consecutive elements of one axis group of a task, at one place in the other group. */
struct run {
    bool along_kept;
    int64_t kept;
    int64_t reduced;
    int count;
};

/* Returns the elements where they lie if they are consecutive already, else in the buffer. */
const void *gather_run(const struct task *task, const struct access *input, char *const *values,
                       const struct run *run, void *buffer);

/* Returns false unless the run's elements are evenly rising positions, or all one element. */
bool gather_progression(const struct task *task, const struct access *input, char *const *values,
                        const struct run *run, struct progression *progression);

/* Writes out a progression's elements, and returns the buffer. */
const void *gather_expand(struct progression progression, enum dtype dtype, int count,
                          void *buffer);

/* The reverse of gather_run: puts a run's elements where a placement says. */
void scatter_run(const struct task *task, char *const *values, const struct run *run,
                 const void *elements);

/* Where a placement puts the run, or NULL if its elements are not consecutive there. */
void *scatter_place(const struct task *task, char *const *values, const struct run *run);

/* Copies elements of 1, 2, 4, 8 or 16 bytes that lie `stride` elements apart. */
void gather_strided(void *to, const void *from, int64_t stride, int size, int64_t count);
void scatter_strided(void *to, int64_t stride, const void *from, int size, int64_t count);
