/*
 * An array: a reference-counted, contiguous, row-major value.
 *
 * It may exist before its elements do, as the promise of a queued job. Only its producer touches
 * `block` while it is pending. Once it is ready its elements never change, and any thread may read
 * them. The exception is a ready array that `is_arriving`: its value is certain, but the last copy
 * into it is still on the worker's stream, and other streams must wait.
 *
 * An array that has a name may leave the device to make room, so pin it before using its block.
 */
#pragma once

#include "gpu/array/dtype.h"
#include "gpu/array/shape.h"
#include "gpu/device/allocator.h"

enum array_state {
    ARRAY_PENDING,
    ARRAY_READY,
    ARRAY_FAILED,
    ARRAY_STORED,   /* a good value whose elements are at its origin, until they make it ready */
    ARRAY_OUTDATED, /* likewise, but a newer one was lost, so nothing may read it */
    ARRAY_STATE_COUNT
};

/* Whoever makes it extends it with fields of its own. It is destroyed with its array. */
struct array_origin {
    void (*destroy)(struct array_origin *origin);
};

struct array {
    enum dtype dtype;
    struct shape shape;
    struct block *block; /* may be shared with arrays of other shapes */
    _Atomic enum array_state state;
    atomic_bool is_arriving;
    atomic_bool is_superseded; /* it has lost its name */
    atomic_int references;
    atomic_int pins;
    uint64_t serial; /* no other array of this process has it */
    /* From a CSV header: a UTF-8 name for each of shape_columns(), or else NULL. */
    char **columns;
    struct array_origin *origin; /* NULL unless it was stored, or its columns are charged for */
};

/* Pending, with no block. */
struct array *array_create(enum dtype dtype, const struct shape *shape, struct error *error);
/* Copies shape_columns() names, before the array is shared. NULL leaves it without names. */
bool array_name_columns(struct array *array, const char *const *names, struct error *error);
/* The host memory that those take. */
int64_t array_column_bytes(const struct array *array);
struct array *array_retain(struct array *array);
/* Takes NULL too. */
void array_release(struct array *array);

/* Each stays on the device until it is unpinned. False if one is not there, or has failed. */
bool arrays_pin(struct array *const *arrays, int count);
void arrays_unpin(struct array *const *arrays, int count);
/* Makes a ready array a stored one and frees its memory, unless it is pinned. */
bool array_unload(struct array *array);

/* Whether there is nothing more to wait for. */
static inline bool array_is_settled(const struct array *array)
{
    return array->state != ARRAY_PENDING && !array->is_arriving;
}

static inline int64_t array_bytes(const struct array *array)
{
    return shape_bytes(&array->shape, array->dtype);
}
