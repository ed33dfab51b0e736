/*
 * What a device must do to run jobs: hold memory, order work on streams, and carry out tasks.
 *
 * Any thread may call any function. A stream, an event or a task belongs to one thread at a time.
 * Work on a stream runs in order, and may run after the call that queued it has returned.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "gpu/base/error.h"
#include "gpu/base/macros.h"
#include "gpu/device/chunking.h"
#include "gpu/device/device_info.h"

struct account;
struct block;
struct event;
struct recording;
struct stream;
struct task;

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

/* Rows of memory that lie `pitch_bytes` apart. */
struct rows {
    char *address;
    int64_t pitch_bytes;
};

/* One chunk of a task, and the memory that it runs on. */
struct chunk_context {
    struct stream *stream;
    struct chunk chunk;
    char *const *values; /* the address of each of the program's values */
    struct block *const *blocks;
    char *scratch; /* keeps its contents from one chunk of the task to the next */
    struct account *account;
    uint64_t lender;   /* for block_scrub_for */
    int64_t iteration; /* only a task that waits, or varies, may depend on it */
    int64_t repeats;   /* further iterations, for a task that repeats */
};

/* What a task did on the device while the stream waited. */
struct outside_work {
    double kernel_ms;
    double busy_ms;
    int64_t downloaded_bytes;
};

/* A loop that tests its own condition on the device. Each of its rounds ends in a test. */
struct self_testing_loop {
    /* Gives where the round leaves its condition, or NULL if it fails. */
    const bool *(*enqueue_round)(void *context, int round);
    void *context;
    bool alternates; /* between rounds 0 and 1; otherwise each is like round 0 */
};

struct loop_tally {
    int32_t rounds_left;
    bool has_converged;
};

/* A task made ready to run. Whoever makes it extends it with fields of its own. */
struct prepared_task {
    const struct prepared_functions *functions;
    struct backend *backend;
    const struct task *task;
    struct chunking chunking;
    int64_t scratch_bytes;
    int64_t leap_scratch_bytes; /* without which it does not leap */
    bool needs_compile;
    bool shares_compile; /* with an earlier task, so that a thread would only wait for it */
    bool varies;         /* with the iteration, so a recording of it serves only once */
    bool fetches;        /* what earlier tasks compute, so it cannot be recorded */
    bool is_waiting;     /* its next chunk must wait for something outside the stream */
    bool runs_aside;     /* a chunk may take long to enqueue, so it gets a thread and a stream */
    int leap;            /* an even number of its stencil's iterations that can run at once; or 0 */
    int64_t grid;        /* the launch shape, or 0 where there is none */
    int64_t block;
};

struct prepared_functions {
    /* Called only for a task that needs it. */
    bool (*compile)(struct prepared_task *, struct error *);
    /*
     * Called only for a waiting task whose earlier chunks have finished. Never blocks, and returns
     * true once the wait is over. An error that is set on entry tells it to give up.
     */
    bool (*poll)(struct prepared_task *, const struct chunk_context *, struct outside_work *,
                 struct error *);
    /* Only one thread launches on a backend, apart from tasks that run aside. */
    bool (*enqueue)(struct prepared_task *, const struct chunk_context *, struct error *);
    void (*destroy)(struct prepared_task *);
    /*
     * Called only for a task with a `leap`. It brings what the loop's next iteration reads to where
     * it would be so many iterations later, and may spoil whatever else the loop writes.
     */
    bool (*leap)(struct prepared_task *, const struct chunk_context *, struct error *);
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
    /* Between host and device in either direction, or within the device. All but a few bytes must
     * be pinned. */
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

    /* Quick: it leaves anything slow to its `compile`. The task must outlive the result. */
    struct prepared_task *(*prepare)(struct backend *, const struct task *, struct error *);

    /*
     * For loops; NULL on a backend whose launches cost nothing. Between begin and end, what is
     * launched on the stream is recorded and not run. A recording can always be done without, so
     * those that make one fail quietly.
     */
    bool (*record_begin)(struct backend *, struct stream *);
    /* It uses up `like`, if given. That is quickest if only the arguments differ. */
    struct recording *(*record_end)(struct backend *, struct stream *, struct recording *like);
    bool (*replay)(struct backend *, struct recording *, struct stream *, struct error *);
    struct recording *(*record_loop)(struct backend *, struct stream *,
                                     const struct self_testing_loop *);
    /* Runs at least one round, and counts the tally down. That must be pinned. */
    bool (*replay_loop)(struct backend *, struct recording *, struct stream *, struct loop_tally *,
                        struct error *);
    void (*recording_destroy)(struct backend *, struct recording *);

    /* Names a stretch of time for a profiler; NULL if there is none. Ranges may overlap. */
    uint64_t (*range_begin)(struct backend *, const char *name);
    void (*range_end)(struct backend *, uint64_t range);

    /* For users' kernels; NULL on a backend that cannot run them. */
    /* A file descriptor for a device mapping of whole granules, or -1. */
    int (*share)(struct backend *, const struct mapping *, struct error *);
    bool (*copy_rows)(struct backend *, struct stream *, struct rows to, struct rows from,
                      int64_t rows, int64_t row_bytes, struct error *);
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
