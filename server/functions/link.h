/*
 * Gives each call in a plan its callee: the function's steps, decoded afresh and with their
 * launches compiled, and the arrays that it uses. It may wait for a compile, and holds no lock
 * meanwhile.
 */
#pragma once

#include "gpu/base/permission.h"
#include "gpu/ops/function/call.h"
#include "server/dispatch/parts.h"

/* How deep functions may call each other. */
#define LINK_MAX_DEPTH 8

struct linking {
    struct server *server;
    struct workspace *workspace; /* the job's */
    bool is_author;              /* the sender may read that workspace's functions */
    struct permission permission;
    json_t **diagnostics; /* where those of a compile error go */
    /*
     * A version that is being published, for the plan's one step to call. Linking adds its kernels
     * and its callees to it, which fixes them for good.
     */
    struct function_version *draft;
};

bool plan_has_calls(const struct plan *plan);

/* The plan holds all that it has found until it is destroyed. */
bool link_calls(const struct linking *linking, struct plan *plan, struct error *error);

/* The rest are for the linked plan of one call. */
const struct function_version *link_version(const struct plan *plan);
/* Whether that version has been deleted, or one that it calls. */
bool link_is_to_deleted(const struct plan *plan);
/* Once it has run. Leaves it holding only versions and modules, and gives the modules' size. */
int64_t link_let_go(struct plan *plan);
/* Draws new seeds, and finds `uses` as they are now. False if it may no longer call a callee. */
bool link_again(const struct linking *linking, struct plan *plan, struct workspace *owner);
