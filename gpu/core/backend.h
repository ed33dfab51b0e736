/*
 * What a device must do to run jobs: hold memory, order work on streams, and carry out tasks.
 *
 * Any thread may call any function. A stream, an event or a step belongs to one thread at a time.
 * Work on a stream runs in order, and may run after the call that queued it has returned.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "gpu/core/device_info.h"
#include "gpu/core/error.h"
#include "gpu/core/macros.h"
#include "gpu/core/tiling.h"

struct task;
struct stream;
struct event;

enum memory_space {
    MEMORY_DEVICE,
    MEMORY_PINNED, /* host memory that the device copies to and from without the CPU */
};

/* Device mappings of whole granules can be exported to another process. */
#define MEMORY_GRANULE (2 * MIB)

struct mapping {
    enum memory_space space;
    int64_t bytes;
    char *address;
    uint64_t handle; /* the backend's own */
};

/* A task made ready for one backend, which extends this with its own fields. */
struct step {
    const struct task *task;
    struct tiling tiling;
    int64_t scratch_bytes;
    bool needs_compile;
    int64_t grid; /* the launch shape, or 0 where the backend has none */
    int64_t block;
};

/* One slice of a step, and the memory that it runs on. */
struct launch {
    struct stream *stream;
    struct tile tile;
    char *const *values; /* the address of each of the program's values */
    char *scratch;       /* keeps its contents from one slice of the step to the next */
};

struct backend {
    const struct backend_functions *functions;
    struct device_info info;
    atomic_bool lost; /* the device's context has died, and only a new process can help */
};

struct backend_functions {
    void (*destroy)(struct backend *);
    /* May block on the driver. */
    struct device_readings (*read_sensors)(struct backend *);

    /* The caller sets `space` and `bytes`. The memory's contents are unspecified. */
    bool (*map)(struct backend *, struct mapping *, struct error *);
    void (*unmap)(struct backend *, const struct mapping *);
    bool (*fill)(struct backend *, struct stream *, const struct mapping *, int byte,
                 struct error *);
    /* Between pinned and device memory, in either direction. */
    bool (*copy)(struct backend *, struct stream *, void *to, const void *from, int64_t bytes,
                 struct error *);

    struct stream *(*stream_create)(struct backend *, struct error *);
    void (*stream_destroy)(struct backend *, struct stream *);
    bool (*stream_wait)(struct backend *, struct stream *, struct error *);

    struct event *(*event_create)(struct backend *, struct error *);
    void (*event_destroy)(struct backend *, struct event *);
    bool (*event_record)(struct backend *, struct event *, struct stream *, struct error *);
    /* Never blocks. A failure counts as reached, and event_wait reports it. */
    bool (*event_is_reached)(struct backend *, struct event *);
    bool (*event_wait)(struct backend *, struct event *, struct error *);
    double (*event_elapsed_ms)(struct backend *, struct event *from, struct event *to);

    /* Quick: it leaves anything slow to step_compile. The task must outlive the step. */
    struct step *(*step_create)(struct backend *, const struct task *, struct error *);
    /* Called only for a step that needs it. */
    bool (*step_compile)(struct backend *, struct step *, struct error *);
    /* Only one thread launches on a backend. */
    bool (*step_launch)(struct backend *, struct step *, const struct launch *, struct error *);
    void (*step_destroy)(struct backend *, struct step *);
};

/* For clean-up after a partial start: these take NULL. */
static inline void backend_stream_destroy(struct backend *backend, struct stream *stream)
{
    if (stream)
        backend->functions->stream_destroy(backend, stream);
}

static inline void backend_event_destroy(struct backend *backend, struct event *event)
{
    if (event)
        backend->functions->event_destroy(backend, event);
}
