/*
 * A workspace is a set of names, a line of jobs, and an account of what they use. It comes into
 * being with its first request, and may be forgotten once it is empty and nobody holds it.
 *
 * Locks are taken in this order: the registry's, a workspace's, the queue's.
 */
#pragma once

#include <pthread.h>

#include "api/status.h"
#include "gpu/core/name.h"
#include "server/catalog.h"
#include "server/line.h"
#include "server/ration.h"
#include "server/shelf.h"

#define WORKSPACE_LIMIT 1024

struct workspace {
    char name[NAME_MAX_LENGTH + 1];
    atomic_int references;
    struct account account;
    int64_t default_quota_bytes;
    atomic_bool has_own_quota;
    _Atomic int64_t busy_ns;
    _Atomic int64_t rations[RATION_COUNT]; /* what its requests hold */
    struct line line;                      /* under the queue's lock */

    pthread_mutex_t
        lock; /* guards the catalog and the kernels, and orders the workspace's requests */
    pthread_cond_t settled;
    struct catalog catalog;
    struct shelf kernels;
};

struct workspaces;

struct workspaces *workspaces_create(int64_t default_quota_bytes, struct error *error);
/* Takes NULL too. Frees every array. */
void workspaces_destroy(struct workspaces *registry);

/* Finds or creates it, and gives a reference. Keep that while you hold any of its arrays. */
struct workspace *workspace_open(struct workspaces *registry, const char *name,
                                 struct error *error);
struct workspace *workspace_retain(struct workspace *workspace);
/* Takes NULL too. */
void workspace_release(struct workspace *workspace);

/* Does nothing unless it is empty and nobody holds it. */
void workspaces_forget(struct workspaces *registry, const char *name);

/* In order of name, holding each one's lock. */
typedef void workspace_visitor(void *context, struct workspace *workspace);
void workspaces_visit(struct workspaces *registry, workspace_visitor *visit, void *context);

/* The same without their locks, so it waits for none, and finds at most WORKSPACE_LIMIT. */
void workspaces_glance(struct workspaces *registry, workspace_visitor *visit, void *context);
/* It needs no lock. The name is borrowed. */
struct workspace_report workspace_report(const struct workspace *workspace);

/* Takes QUOTA_NONE and QUOTA_DEFAULT too. */
void workspace_set_quota(struct workspace *workspace, int64_t quota_bytes);

/* The rest take the workspace's lock themselves. */

/* Publishes a ready array, and replaces the name's expiry. */
bool workspace_put(struct workspace *workspace, const char *name, struct array *array,
                   double expires_at, struct error *error);
bool workspace_has(struct workspace *workspace, const char *name);
/* All zero if there is no such name. */
struct keeping workspace_keeping(struct workspace *workspace, const char *name);
bool workspace_set_expiry(struct workspace *workspace, const char *name, double expires_at,
                          struct error *error);
/* Of the newest version, finished or not. */
json_t *workspace_describe(struct workspace *workspace, const char *name, bool can_save,
                           struct error *error);
bool workspace_delete(struct workspace *workspace, const char *name, struct error *error);

/* Gives a reference. */
struct shelved_kernel *workspace_get_kernel(struct workspace *workspace, const char *name,
                                            struct error *error);

/* False if the array has not settled by the deadline. */
bool workspace_await(struct workspace *workspace, const struct array *array, double deadline_ms);
