/* One vectorised loop for each function and dtype. */
#pragma once

#include "gpu/ir/task.h"

/* The output overlaps no operand, unless it is one and has its dtype. */
typedef void loop(void *output, const void *a, const void *b, const void *c, int count);

/* `from` is the dtype of the first operand, and `to` that of the result. */
loop *loop_find(enum function function, enum dtype from, enum dtype to);

/* Such a function may round otherwise in what is left over after a multiple of LOOP_LANES. */
#define LOOP_LANES 16
bool loop_has_vector_form(enum function function);
