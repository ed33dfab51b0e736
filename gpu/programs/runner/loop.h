/* Runs a loop of a program, users' kernels and built-in tasks alike, a turn at a time. */
#pragma once

#include "gpu/programs/runner/driver.h"

/* Takes the mapped description. The index is the device's, or -1 for the host. One loop is open at
 * a time. */
bool loop_open(struct driver *driver, const struct runner_header *header, char *description,
               int index);

/* Fills in the reply, and returns how many of its `passes_ms` count. It closes a loop that is over.
 */
int loop_take_turn(struct driver *driver, bool must_yield);
/* Once it is over. */
void loop_close(void);
