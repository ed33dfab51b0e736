/* A few threads that do the slow things that the worker must not wait for, in order of arrival. */
#pragma once

#include <sys/queue.h>

#include "gpu/core/error.h"

/* The caller's memory, so that adding one cannot fail. It is free again once its call begins. */
struct pool_item {
    void *subject;
    STAILQ_ENTRY(pool_item) link;
};

typedef void pool_function(void *context, void *subject);

struct pool;

struct pool *pool_create(const char *name, int threads, pool_function *function, void *context,
                         struct error *error);
/* Takes NULL too. Finishes every item first. */
void pool_destroy(struct pool *pool);

void pool_add(struct pool *pool, struct pool_item *item, void *subject);
