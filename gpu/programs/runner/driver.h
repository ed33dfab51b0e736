/*
 * What a runner needs of a device: CUDA's, or in tests the host's.
 *
 * A function that fails sets the reply's error. The runner then exits, so nothing is undone.
 */
#pragma once

#include "gpu/base/macros.h"
#include "gpu/programs/runner/gaps.h"
#include "gpu/runner/protocol.h"

/* Passes, or a batch's launches, that are queued together. */
#define BATCH 32
#define UNTIMED (-1)

/* Unmapped addresses on each side of an area, so that an overrun faults rather than lands. */
#define GUARD_BYTES ((size_t)(2 * MIB))

struct area {
    uint64_t address;
    size_t bytes;
};

/* A driver extends it with fields of its own. */
struct driver {
    const struct driver_functions *functions;
    struct area areas[RUNNER_MAX_AREAS];
    int area_count;
    void *stream; /* that the work is queued on */
    /* Host memory that the device can write. */
    struct mailbox {
        char echoes[BATCH][RUNNER_ECHO_BYTES];
        volatile bool has_overrun;
    } * mailbox;
    struct runner_reply reply;
};

/* A launch, with each argument as the kernel takes it. */
struct kernel_call {
    const struct runner_launch *launch;
    int module_slot;
    struct launch_shape shape; /* nothing runs if the grid is empty */
    void *function;            /* the driver's own */
    union kernel_value {
        unsigned char bytes[LAUNCH_MAX_VALUE_BYTES];
        uint64_t address;
        struct {
            unsigned long long texture;
            void *texture_array; /* the driver's own, or NULL */
        };
    } values[LAUNCH_MAX_ARGUMENTS];
    unsigned char structs[STRUCT_MAX_BYTES];
};

struct driver_functions {
    bool (*start)(struct driver *, int index);

    /* The caller sets the area's bytes. */
    bool (*map)(struct driver *, int descriptor, bool is_writable, struct area *);
    bool (*unmap)(struct driver *, struct area);
    /* Replaces whatever the slot holds. */
    bool (*load)(struct driver *, int module_slot, const void *cubin);

    /* Finds the kernel and makes its textures. */
    bool (*open)(struct driver *, struct kernel_call *);
    bool (*find_variable)(struct driver *, int module_slot, const char *symbol, uint64_t *address);
    /* Gives back what the call took beyond the context. */
    void (*close)(struct driver *, const struct kernel_call *, bool keeps_module);

    /* These five may only queue their work. The second sets `has_overrun` if it finds a write. */
    bool (*poison)(struct driver *, const struct gaps *);
    bool (*inspect)(struct driver *, const struct gaps *);
    /* A run is timed under its mark, from 0 to BATCH - 1, unless that is UNTIMED. */
    bool (*zero)(struct driver *, uint64_t address, size_t bytes);
    bool (*copy)(struct driver *, uint64_t to, uint64_t from, size_t bytes);
    bool (*run)(struct driver *, struct kernel_call *, int mark);

    bool (*wait)(struct driver *);
    bool (*read_time)(struct driver *, int mark, float *elapsed_ms);
    bool (*download)(struct driver *, void *to, uint64_t from, size_t bytes);
};

/* A process has one of each, and starts at most one. */
struct driver *cuda_driver(void);
struct driver *host_driver(void);

/* Completes the structs, and lists where each of the kernel's parameters is. */
void kernel_call_pack(struct kernel_call *call, void **parameters);

static inline uint64_t driver_address(const struct driver *driver, struct place place)
{
    return driver->areas[place.area].address + (uint64_t)place.offset;
}
