/*
 * Has a runner run a whole loop that launches users' kernels, with its built-in tasks, so that the
 * GPU need not switch contexts at each launch. To an execution it is like a task that waits:
 *
 *     wait for a runner; lend it the memory; wait for each turn; take the memory back.
 *
 * Between turns the job queues as any other does. If another workspace needs the runner's place,
 * the loop comes back, and its other iterations go launch by launch.
 */
#pragma once

#include "gpu/exec/cursor.h"
#include "gpu/exec/reservation.h"
#include "gpu/exec/times.h"

struct delegation;

/* For a plain loop. NULL, with no error, if that does not suit. It lives in the arena. */
struct delegation *delegation_create(const struct region *loop, struct reservation *memory,
                                     struct cursor *cursor, struct times *times,
                                     struct prepared_task **tasks, struct arena *arena,
                                     struct error *error);
/* Takes NULL too. If it was waiting, it must have been polled to the end. */
void delegation_destroy(struct delegation *delegation);

/* Whether it has the next move, rather than the cursor's task. Takes NULL too. */
bool delegation_is_next(const struct delegation *delegation);
bool delegation_is_waiting(const struct delegation *delegation);

/* As a prepared task's. It moves the cursor, and adds to `iterations`. */
bool delegation_poll(struct delegation *delegation, double *busy_ms, int64_t *iterations,
                     struct error *error);
bool delegation_enqueue(struct delegation *delegation, struct stream *stream, struct error *error);
