/*
 * The task for a TASK_LAUNCH. It has two chunks on the daemon's stream, and waits before each:
 *
 *     wait for a runner; copy small and pitched inputs to where it sees them;
 *     wait while it runs the kernel; copy such outputs back.
 */
#pragma once

#include "gpu/ir/task.h"
#include "gpu/runner/runners.h"

struct prepared_task *launch_task_prepare(struct backend *backend, struct runners *runners,
                                          const struct task *task, struct error *error);

/* Whether it is a launch that has its runner, and has queued the copies of its inputs. */
bool launch_task_is_staged(const struct prepared_task *prepared);
