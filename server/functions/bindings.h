/*
 * The calls that are kept for reuse.h, on a shelf for each workspace that made them. Their host
 * memory has one limit, and whichever shelf has the most gives way. Any thread may call.
 */
#pragma once

#include "server/functions/link.h"

/* It lives in its plan. */
struct binding {
    struct plan *plan;
    int64_t bytes;
    TAILQ_ENTRY(binding) link;
};

struct bindings;

struct bindings *bindings_create(struct error *error);
/* Takes NULL too. No job may be left. */
void bindings_destroy(struct bindings *all);

/* Takes the reference to its plan. */
void bindings_keep(struct bindings *all, const struct workspace *workspace,
                   struct binding *binding);
/* Removes the workspace's most recent one that suits, if any. `suits` is called under a lock. */
struct binding *bindings_take(struct bindings *all, const struct workspace *workspace,
                              bool (*suits)(struct binding *kept, const struct binding *wanted),
                              const struct binding *wanted);
/* Drops those whose function or workspace has been deleted. Only one thread may call it. */
void bindings_sweep(struct bindings *all, struct workspaces *registry);
