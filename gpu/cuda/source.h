/*
 * Writes a kernel's source: a few definitions, the formula as straight-line code, and an include
 * of a skeleton from kernels/. Sizes and numbers are left to the arguments, and no text of a
 * user's ever appears.
 */
#pragma once

#include "gpu/cuda/prepared.h"

/* For a task with a body, once the task has its lanes and unrolling. */
void source_write_formula(struct cuda_task *prepared, const char *skeleton, int max_threads);

/* For a task with no body. T is unsigned and of that size; U is too, but has at least 32 bits. */
void source_write_typed(struct cuda_task *prepared, const char *skeleton, int element_bytes);

const char *source_type(enum dtype dtype);
/* Defines vN as the result of the formula's instruction N. */
void source_write_statement(struct buffer *text, const struct formula *formula, int i,
                            bool is_finish);
