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

/* For the linked plan of one call, of a function that calls no other. */
const struct function_version *link_version(const struct plan *plan);
/* Leaves it holding only that version, until link_again finds the arrays that it uses now. */
void link_let_go(struct plan *plan);
bool link_again(const struct linking *linking, struct plan *plan, struct workspace *owner);
