/* Sorts and merges lists of keys, on one thread. Equal keys keep their order. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct entries {
    int64_t *keys;
    uint32_t *indices; /* that move with the keys, or NULL */
};

static inline struct entries entries_from(struct entries entries, int64_t first)
{
    return (struct entries){entries.keys + first, entries.indices ? entries.indices + first : NULL};
}

/* Sorts fewer than 2^32 entries in place. The spare list has room for as many. */
void entries_sort(struct entries entries, struct entries spare, int64_t count);

/*
 * `from` holds `count` entries, which are in order before `middle` and from there on. Writes
 * places `begin` to `end` - 1 of their merger, so that threads can share a long merge.
 */
void entries_merge(struct entries to, struct entries from, int64_t middle, int64_t count,
                   int64_t begin, int64_t end);
