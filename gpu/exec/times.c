#include "gpu/exec/times.h"

#include <math.h>

/* No iteration counts as quicker, so that a coarse clock cannot make a burst endless. */
#define SHORTEST_MS 1e-4

static void period_add(struct period *period, double start_ms, double busy_ms)
{
    period->start_ms = period->start_ms > 0 ? period->start_ms : start_ms;
    period->end_ms = start_ms + busy_ms;
    period->busy_ms += busy_ms;
}

void times_add_task(struct times *times, int pass, int task, double start_ms, double busy_ms)
{
    period_add(&times->tasks[task].period, start_ms, busy_ms);
    times->passes_ms[pass] += busy_ms;
}

static void add_chunk(struct times *times, const struct flight *flight, double start_ms,
                      double busy_ms)
{
    times_add_task(times, flight->pass, flight->task, start_ms, busy_ms);
    times->tasks[flight->task].chunked_ms += fmax(busy_ms, SHORTEST_MS);
    times->tasks[flight->task].chunks++;
    if (region_is_plain_loop(flight->region))
        times->unfinished_iteration_ms += busy_ms;
}

static void add_burst(struct times *times, const struct flight *flight, double start_ms,
                      double busy_ms)
{
    double chunked_ms = 0;
    for (int task = flight->region->begin; task < region_body_end(flight->region); task++)
        chunked_ms += times->tasks[task].chunked_ms;
    for (int task = flight->region->begin; task < region_body_end(flight->region); task++) {
        double share_ms = busy_ms * times->tasks[task].chunked_ms / chunked_ms;
        times_add_task(times, flight->pass, task, start_ms, share_ms);
        start_ms += share_ms;
    }
    times->unfinished_iteration_ms = busy_ms / (double)flight->iterations;
}

double times_add_flight(struct times *times, const struct flight *flight, bool is_only_copies,
                        double *idle_ms)
{
    double now_ms = fmax(flight->enqueued_ms, *idle_ms);
    if (flight->has_upload) {
        period_add(&times->h2d, now_ms, flight_span_ms(flight, MARK_UPLOAD));
        now_ms = times->h2d.end_ms;
    }
    double busy_ms = flight->cargo == CARGO_NONE ? 0 : flight_span_ms(flight, MARK_WORK);
    if (flight->cargo == CARGO_BURST)
        add_burst(times, flight, now_ms, busy_ms);
    else if (flight->cargo == CARGO_CHUNK && !is_only_copies)
        add_chunk(times, flight, now_ms, busy_ms);
    if (flight->iterations > 0 && region_is_plain_loop(flight->region)) {
        times->timed_loop = flight->region;
        times->iteration_ms = fmax(times->unfinished_iteration_ms, SHORTEST_MS);
        times->unfinished_iteration_ms = 0;
    }
    *idle_ms = now_ms + busy_ms;
    if (flight->has_download) {
        period_add(&times->d2h, *idle_ms, flight_span_ms(flight, MARK_WORK_DONE));
        *idle_ms = times->d2h.end_ms;
    }
    return busy_ms;
}
