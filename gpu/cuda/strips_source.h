/* Writes the source that strips.cuh needs for a stencil. */
#pragma once

#include "gpu/cuda/prepared.h"

/* For a stencil's first task, once it has its strips. */
void strips_write_source(struct cuda_task *prepared);
int stage_word_count(const struct stage *stage);

/* A bit for each plane of a stage's window, and for each field, that it reads in other rows. */
struct exchanges {
    unsigned planes;
    unsigned fields;
};
struct exchanges stage_exchanges(const struct strips *strips, const struct stage *stage);
