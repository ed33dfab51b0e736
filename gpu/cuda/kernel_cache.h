/*
 * Loaded kernels, by their source. Any thread may call these. The cache's lock is held only for
 * look-ups; two threads that need the same compile take turns on the kernel's own lock.
 */
#pragma once

#include "gpu/cuda/compiler.h"
#include "gpu/cuda/context.h"

struct kernel;

struct kernel_cache *kernel_cache_create(struct cuda *cuda, const char *folder,
                                         struct error *error);
/* Takes NULL too. Every kernel must have been released. */
void kernel_cache_destroy(struct kernel_cache *cache);

/* Quick. Takes over the source's text, and gives a reference to a kernel that may not be loaded. */
struct kernel *kernel_acquire(struct kernel_cache *cache, struct kernel_source *source,
                              struct error *error);
void kernel_release(struct kernel *kernel);

bool kernel_is_loaded(const struct kernel *kernel);
/* Whether someone else has a reference too. */
bool kernel_is_shared(const struct kernel *kernel);
/* Slow: reads it from disk, or else compiles it. */
bool kernel_load(struct kernel *kernel, struct error *error);
/* Quick: leaves that to another thread, if one is free. False if one has it already.
 */
bool kernel_load_later(struct kernel *kernel);

/* `arguments` is the entry's one parameter. */
bool kernel_launch(const struct kernel *kernel, int entry, int64_t grid, int64_t block,
                   void *arguments, struct stream *stream, struct error *error);
