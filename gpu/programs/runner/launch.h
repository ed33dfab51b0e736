/* Runs the passes of one launch, and fills in the reply. */
#pragma once

#include "gpu/programs/runner/driver.h"

bool launch_run(struct driver *driver, const struct runner_header *header,
                const struct runner_launch *launch);

/* Also resets its outputs. Arrays are at their places, or else where a program has their values. */
bool launch_set_arguments(struct driver *driver, struct kernel_call *call, char *const *values);

/* Whether an argument or its grid is a number that the device computes. */
bool launch_fetches(const struct runner_launch *launch);

/* For a batch: queue each launch under the next mark, await the last, and fill in each one's reply.
 */
bool launch_queue(struct driver *driver, const struct runner_header *header,
                  const struct runner_launch *launch, int mark);
void launch_await(struct driver *driver, const struct runner_header *header,
                  const struct runner_launch *launch);
bool launch_collect(struct driver *driver, int mark);
