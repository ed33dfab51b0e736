/* Computes an unnamed array for a request's own use, by a job in its workspace's line. */
#pragma once

#include "server/http/request.h"

struct derivation {
    const char *op; /* these two show in the list of jobs; the op must be a constant */
    const char *label;
    struct array *source;
    /* Like an op's `build`: gives the result, from the input that reads all of the source. */
    struct expr *(*build)(struct builder *builder, struct expr *source, const void *context);
    const void *context;
};

/*
 * Waits for the job, and cancels it if the client hangs up. Gives a reference to a ready array. If
 * the request has a `wait`, the job goes ahead of the workspace's others.
 */
struct array *derive(struct request *request, const struct derivation *derivation);

/*
 * After the plan was refused with `wants_count`: runs its probe and waits, so that it has one more
 * count. It clears the refusal.
 */
bool derive_count(struct request *request, struct plan *plan);
