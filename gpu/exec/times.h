/* Where a run's time went. */
#pragma once

#include "gpu/exec/flight.h"
#include "gpu/ir/region.h"

/* Work that may have come in many pieces. Moments are on clock.h's clock, and 0 until it has run.
 */
struct period {
    double start_ms;
    double end_ms;
    double busy_ms;
};

struct task_time {
    struct period period;
    double chunked_ms; /* the part that was timed on its own, outside bursts */
    int64_t chunks;    /* in that part */
};

struct times {
    struct period h2d;
    struct period d2h;
    double *passes_ms;       /* the sum of each pass's tasks */
    struct task_time *tasks; /* one for each of the program's */

    const struct region *timed_loop; /* the last plain one to land an iteration, or NULL */
    double iteration_ms;
    double unfinished_iteration_ms;
};

void times_add_task(struct times *times, int pass, int task, double start_ms, double busy_ms);

/*
 * For a flight that has arrived. Events give only durations, so it is taken to have started when it
 * was enqueued, or else when the stream fell idle, which `idle_ms` tracks. A burst is shared among
 * the loop's tasks as their chunks were. Returns the time of its cargo.
 */
double times_add_flight(struct times *times, const struct flight *flight, bool is_only_copies,
                        double *idle_ms);
