/*
 * Enqueues many short iterations of a plain loop at once, with no events between them. Where the
 * backend can, it records a few iterations and replays them, which spares the cost of each launch.
 * It may also record whole rounds, up to and with the test, which spares a round trip for each.
 */
#pragma once

#include "gpu/exec/cursor.h"
#include "gpu/exec/reservation.h"
#include "gpu/exec/times.h"

/* A recording holds addresses, so it serves only for one state of the carries. */
#define MAX_RECORDINGS 8

struct bursts {
    struct reservation *memory;
    const struct region *loop;
    struct prepared_task **tasks; /* the loop's */
    int task_count;
    bool are_possible;
    bool repeats;  /* its one task runs a whole burst in one pass */
    bool varies;   /* so each replay is recorded anew, which still costs less than its launches */
    int leap;      /* its first task's */
    double chunks; /* in an iteration */
    bool can_test; /* on the device */

    /* Of the burst that was last prepared. */
    int64_t first_iteration; /* that is not yet enqueued */
    int32_t rounds;          /* if it has its tests, the most that it runs; else 0 */

    int64_t recorded_iterations; /* in a recording; 0 if there will be none */
    int recording_count;
    struct recording *recordings[MAX_RECORDINGS];
    uint64_t keys[MAX_RECORDINGS]; /* from the layout of memory that each starts with */
};

/* `tasks` are all of the program's. One that stays {0} never has a burst. */
void bursts_init(struct bursts *bursts, struct reservation *memory, struct prepared_task **tasks,
                 const struct region *loop, int passes);
/* None may be in flight. */
void bursts_free(struct bursts *bursts);

/*
 * How many iterations the next flight should take, or 0 if it should take one chunk. How the
 * iterations are grouped never changes their results, so here a measured time can decide.
 */
int64_t bursts_prepare(struct bursts *bursts, const struct cursor *cursor,
                       const struct times *times, struct stream *stream);

/* `turns` are the cursor's at the first. */
bool bursts_enqueue(struct bursts *bursts, uint64_t turns, int64_t count, struct stream *stream,
                    struct error *error);

/* Once a burst with `rounds` has arrived: how many iterations it ran. It moves the cursor past
 * them. */
int64_t bursts_land_rounds(const struct bursts *bursts, struct cursor *cursor);
