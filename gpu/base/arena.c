#include "gpu/base/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#define SLAB_BYTES 4000

struct arena_slab {
    struct arena_slab *next;
    size_t used;
    size_t capacity;
    alignas(max_align_t) char bytes[];
};

void *arena_allocate(struct arena *arena, size_t bytes, struct error *error)
{
    size_t padded = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct arena_slab *slab = arena->slabs;
    if (!slab || padded > slab->capacity - slab->used) {
        size_t capacity = padded > SLAB_BYTES ? padded : SLAB_BYTES;
        slab = malloc(sizeof *slab + capacity);
        if (!slab) {
            error_set_host_memory(error);
            return NULL;
        }
        *slab = (struct arena_slab){.next = arena->slabs, .capacity = capacity};
        arena->slabs = slab;
        arena->bytes += capacity;
    }
    void *memory = slab->bytes + slab->used;
    slab->used += padded;
    return memset(memory, 0, bytes);
}

void *arena_copy(struct arena *arena, const void *data, size_t bytes, struct error *error)
{
    void *copy = arena_allocate(arena, bytes + 1, error);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

void arena_adopt(struct arena *arena, struct arena *other)
{
    struct arena_slab **end = &other->slabs;
    while (*end)
        end = &(*end)->next;
    *end = arena->slabs;
    *arena = (struct arena){other->slabs, arena->bytes + other->bytes};
    *other = (struct arena){0};
}

struct arena_mark arena_mark(const struct arena *arena)
{
    return (struct arena_mark){arena->slabs, arena->slabs ? arena->slabs->used : 0};
}

void arena_rewind(struct arena *arena, struct arena_mark mark)
{
    while (arena->slabs != mark.slab) {
        struct arena_slab *slab = arena->slabs;
        arena->slabs = slab->next;
        arena->bytes -= slab->capacity;
        free(slab);
    }
    if (mark.slab)
        mark.slab->used = mark.used;
}

void arena_free(struct arena *arena)
{
    arena_rewind(arena, (struct arena_mark){0});
}
