/* Makes one group of two maps, or of two reduces, that have as many outputs and terms. */
#pragma once

#include "gpu/ir/program.h"
#include "gpu/passes/draft.h"

/* Whether it is of a kind that suits, is no plain copy, and alone writes all of a value. */
bool can_combine(const struct program *program, const struct task *task);

/*
 * Each writes whole values in order. False if the draft would be too
 * large, if no one space suits both, or if the second reads the first's results anywhere but at its
 * own position. The arena is the program's.
 */
bool combine(struct draft *draft, const struct task *first, const struct task *second,
             struct arena *arena, struct error *error);

/* The same work, as a reduce that only stores its terms. A reduce of as many can join that. */
struct task map_as_reduce(const struct task *map);
