/*
 * A loop, seen as a stencil: its iterations only map near neighbours on one grid, which wraps round
 * at its edges. A backend may use this to run several iterations in one pass, or ignore it.
 */
#pragma once

#include "gpu/ir/task.h"

#define STENCIL_MAX_FIELDS 16
#define STENCIL_MAX_STAGES 12
#define STENCIL_MAX_REACH 2

#define GRID_RANK 3

/* Planes, rows and columns. A flat grid has one plane. */
union point {
    struct {
        int64_t z, y, x;
    };
    int64_t along[GRID_RANK];
};

static inline int64_t point_volume(union point size)
{
    return size.z * size.y * size.x;
}

/* A value with an element at each point of the grid. */
struct field {
    int value;
    enum dtype dtype;
    int next;  /* the field whose elements it has in the next iteration */
    int spare; /* a value whose memory is free to hold it between passes; or -1 */
    bool is_written;
    bool is_loaded; /* an iteration needs what it starts with */
    bool is_stored; /* and that changes */
};

/* What an instruction of a stage's body is. */
struct tap {
    enum { TAP_UNUSED, TAP_COMPUTED, TAP_NEAR, TAP_FAR } kind;
    int field;      /* if near */
    union point by; /* if near, the distance; if far, the strides of an input that never changes */
};

/* One of the loop's tasks. */
struct stage {
    const struct task *task;
    union point start; /* of the box that it writes */
    union point size;
    union point reach;
    struct tap *taps;
    int writes[TASK_MAX_WRITES];
    int keeps[TASK_MAX_WRITES]; /* the field that each is outside the box; -1 if nothing is there */
};

struct stencil {
    union point size;
    int64_t stretch; /* the most iterations between which nothing else happens */
    double bytes;    /* that one of them moves, as tasks */
    struct field fields[STENCIL_MAX_FIELDS];
    struct stage stages[STENCIL_MAX_STAGES];
    int field_count;
    int stage_count;
};
