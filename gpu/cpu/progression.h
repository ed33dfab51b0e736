/*
 * Works out a whole run's results from its two ends. The positions that roll and take read at
 * mostly rise evenly; knowing so saves computing each, and turns the lookup into a copy.
 */
#pragma once

#include "gpu/cpu/loops.h"

/* Element n is first + n * step. Only int64 has a step; other dtypes are in first's low bytes. */
struct progression {
    int64_t first;
    int64_t step;
};

/*
 * Returns false unless it can tell that the function's `count` results are a progression. There
 * are three operands; those that the function does not take have no step.
 */
bool progression_follow(enum function function, loop *apply, const struct progression *operands,
                        int count, struct progression *result);
