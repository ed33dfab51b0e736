/* What DELETE /v1/workspaces/NAME does. Any thread may call, holding no lock. */
#pragma once

#include "server/server.h"

/*
 * Forgets a workspace's finished jobs, cancels the others, and drops its profile, uploads, arrays,
 * kernels, saves, runner and quota. What its clients add meanwhile may stay. It waits for the disk,
 * and a moment for the jobs.
 */
bool evict(struct server *server, struct workspace *workspace, struct error *error);
