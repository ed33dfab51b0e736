/*
 * The launches that hold one runner. Brief launches of one kernel may hold it together, so that the
 * GPU switches contexts once for many. Each has a seat, and they are sent and answered in order.
 * Any other launch, or a loop, is a batch of one.
 *
 * None joins once one has been sent: while both contexts have work, the GPU switches at every copy.
 * A failure cannot be told apart among several that were sent, so each of those runs again alone.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define BATCH_SEATS 32

struct seat {
    uint64_t module; /* its id; 0 if the launch can join no other */
    uint64_t lender;
    uint64_t account; /* its id. A runner changes hands only some time after it is claimed */
    int64_t ticket;
    bool has_joined; /* others had the runner already */
};

/* The sets have a bit for each seat's number. Any thread may leave; the rest is the worker's. */
struct launch_batch {
    struct seat newest;
    int64_t next_ticket;
    _Atomic uint32_t taken;
    uint32_t sent;
    uint32_t suspects;
    bool is_closed;
    bool is_brief; /* its last launch to be answered was */
};

static inline int seat_number(const struct seat *seat)
{
    return (int)(seat->ticket % BATCH_SEATS);
}

static inline uint32_t seat_bit(const struct seat *seat)
{
    return (uint32_t)1 << seat_number(seat);
}

bool batch_admits(const struct launch_batch *batch, const struct seat *seat);
/* The batch is empty, or admits it. */
void batch_enter(struct launch_batch *batch, struct seat *seat);

/* The seats that were taken before this one, and still are. */
uint32_t batch_ahead_of(const struct launch_batch *batch, const struct seat *seat);
/* Whether it can be sent now, behind others that have been. */
bool batch_lets_follow(const struct launch_batch *batch, const struct seat *seat);
