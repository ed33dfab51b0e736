/* Slices such as k:k+8, whose length is fixed and whose place is known only at run time. */
#pragma once

#include "gpu/array/slice.h"
#include "gpu/expr/lower.h"

/* Gives the range the bounds 0 and stop - start. Fails if that difference can vary. */
bool window_measure(struct builder *builder, const struct expr *start, const struct expr *stop,
                    struct slice_item *range);

/*
 * Moves a measured range to the low end of its axis, and gives the int64 distance from there to
 * where it is. One that is not all within the axis fails the job.
 */
struct expr *window_shift(struct builder *builder, struct expr *start, int64_t extent,
                          struct slice_item *range);

/* True only of a sum of multiples of loops' counters that can never leave that range. */
bool window_stays_within(const struct expr *tree, int64_t least, int64_t most);
