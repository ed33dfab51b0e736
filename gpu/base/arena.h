/* Many allocations with one lifetime. Starts as {0}; belongs to one thread at a time. */
#pragma once

#include <stddef.h>

#include "gpu/base/error.h"

struct arena {
    struct arena_slab *slabs;
    size_t bytes; /* that they hold */
};

/* Zeroed, and aligned for any type. */
void *arena_allocate(struct arena *arena, size_t bytes, struct error *error);

/* A copy with a NUL after it, so that it serves for text too. */
void *arena_copy(struct arena *arena, const void *data, size_t bytes, struct error *error);

/* Takes over all that another has allocated, and leaves that one empty. */
void arena_adopt(struct arena *arena, struct arena *other);

/* How much an arena had allocated. */
struct arena_mark {
    struct arena_slab *slab;
    size_t used;
};

struct arena_mark arena_mark(const struct arena *arena);
/* Frees all that has been allocated or adopted since the mark. */
void arena_rewind(struct arena *arena, struct arena_mark mark);

void arena_free(struct arena *arena);
