/* Turns trees into a program's tasks. Like expr.h, these pass NULL along. */
#pragma once

#include "gpu/expr/expr.h"

/* A new value for tasks to write, as the input that reads all of it. */
struct expr *lower_output(struct builder *builder, enum dtype dtype, const struct shape *shape);

/* An input with the tree's elements, at any strides. Adds a task unless the tree is one already. */
struct expr *lower_to_input(struct builder *builder, struct expr *tree);

/* The same, reading all of one value in row-major order. */
struct expr *lower_to_value(struct builder *builder, struct expr *tree);

/* Whether lower_to_value would give the tree itself. */
bool lower_is_value(const struct builder *builder, const struct expr *tree);

/* The same as lower_to_value, but always into a new value. */
struct expr *lower_copy(struct builder *builder, struct expr *tree);

/*
 * Adds a task that writes the tree, broadcast, to the elements that `output` reads: all or part of
 * a value from lower_output. The tree reads none of those, except each where it is written.
 */
struct expr *lower_into(struct builder *builder, struct expr *tree, struct expr *output);

/*
 * Adds a task that writes the tree, broadcast, at int64 positions within the value that `output`
 * reads. Neither tree reads that value. Positions may be equal only where the elements are, and
 * a negative one writes nothing.
 */
struct expr *lower_scatter(struct builder *builder, struct expr *tree, struct expr *positions,
                           struct expr *output);

/* lower_into, before a region that is being built. With no `output`, it writes a new value. */
struct expr *lower_before(struct builder *builder, const struct region *region, struct expr *tree,
                          struct expr *output);
/* Before the innermost loop. */
struct expr *lower_before_loop(struct builder *builder, struct expr *tree, struct expr *output);

/* Makes the tree one of the program's outputs. The caller says what becomes of it. */
bool lower_result(struct builder *builder, struct expr *tree, struct output output);

struct reduction {
    enum reducer reducer;
    struct expr *terms;
    unsigned axes;       /* bit n is set if axis n of the terms is reduced */
    struct expr *finish; /* a tree of constants and lower_reduced() */
};

/* The leaf that stands for the reducer's result in `finish`. */
struct expr *lower_reduced(struct builder *builder, enum reducer reducer, const struct expr *terms);

/* Adds a task that writes its results into `output`, starting at an element. */
bool lower_reduction(struct builder *builder, const struct reduction *reduction,
                     const struct expr *output, int64_t offset);

/* Every partial result of a sum, in the shape of its terms. The task widens those itself. */
struct expr *lower_scan(struct builder *builder, const struct reduction *sum);

/* How many of the terms, which are float32 or have 64 bits, fall between each two of a value's
 * edges. */
struct expr *lower_histogram(struct builder *builder, struct expr *terms, const struct expr *edges,
                             bool are_even);

/*
 * Calls a library on whole values, which each have a part for every member of the batch. `space` is
 * as gpu/ir/library.h has it, with no extent of 0 but k. Each list ends at a NULL, and has up to 5.
 */
bool lower_library(struct builder *builder, enum library_function function,
                   const struct shape *space, struct expr *const *reads,
                   struct expr *const *writes);

/* A fault that only the data can show. Whoever finishes the program makes it an output. */
struct alarm {
    struct expr *flag;
    int step;
    struct error fate;
    struct alarm *next;
};

/* Dooms the job if any of the bools is ever true. It learns so at its end. */
bool lower_alarm(struct builder *builder, struct expr *condition, const struct error *fate);
/* The same, for a bool for each member of a batch. The message goes on to name the first. */
bool lower_batch_alarm(struct builder *builder, struct expr *condition, const struct error *fate);

/*
 * The length of a result that the data decides, where `count` is that as an int64. With a `size`,
 * the length is that, and a greater count dooms the job. Without one, it is the builder's next
 * known count. If there is none, this fails, and sets `uncounted` if counting first would help.
 */
bool lower_count(struct builder *builder, struct expr *count, const int64_t *size, int64_t *length);
