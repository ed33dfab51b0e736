/*
 * A caching allocator, so that steady work makes no call to the driver.
 *
 * A request above half a granule gets a mapping of its own, which can be exported. Smaller ones
 * share granules, by powers of two. Any thread may call any function; one lock guards the lists,
 * and is never held across a call to the backend.
 *
 * The allocator knows nothing of streams. Keep a reference until the device has finished with a
 * block, because the next holder may use it at once, on any stream.
 */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "gpu/device/account.h"
#include "gpu/device/backend.h"

struct block {
    char *address;
    /* The rest is the allocator's. */
    struct slab *slab;
    struct account *account;
    atomic_int references;
    TAILQ_ENTRY(block) link;
};

struct allocator_usage {
    int64_t used_bytes;
    int64_t cached_bytes;
    int64_t limit_bytes;
};

struct allocator;

/*
 * With `exact`, each block is a mapping of just its size, and is filled with garbage before each
 * use, so that memory checkers and tests see stray accesses and unwritten results.
 */
struct allocator *allocator_create(struct backend *backend, enum memory_space space,
                                   int64_t limit_bytes, bool exact, struct error *error);
/* Every block must have been released. */
void allocator_destroy(struct allocator *allocator);

/* Fails at once for what could not fit even if all else were freed. */
bool allocator_could_hold(const struct allocator *allocator, int64_t bytes, struct error *error);

/* `account` may be NULL. Call block_scrub before the first write to a device block. */
struct block *allocator_acquire(struct allocator *allocator, int64_t bytes, struct account *account,
                                struct error *error);

/* Whether there is room for so much. The block stays in the cache, for whoever asks next. */
bool allocator_has_room(struct allocator *allocator, int64_t bytes, struct account *account,
                        struct error *error);

/* Whether a block of that size has a mapping to itself that block_export takes. */
bool allocator_exports(const struct allocator *allocator, int64_t bytes);

/* Counts memory that something else takes of the device, against the limit and an account. */
bool allocator_charge(struct allocator *allocator, int64_t bytes, struct account *account,
                      struct error *error);
void allocator_refund(struct allocator *allocator, int64_t bytes, struct account *account);

/* Gives back to the driver what has been unused for that long. */
void allocator_trim(struct allocator *allocator, double unused_ms);

struct allocator_usage allocator_usage(struct allocator *allocator);

/* Zeroes an exportable block, tail included, if another account may have written to it. */
bool block_scrub(struct block *block, struct stream *stream, struct error *error);
/*
 * The same for a job that works on a lender's arrays, which the account may not read. That counts
 * as another account. The lender is any number that tells lenders apart, or 0 for none.
 */
bool block_scrub_for(struct block *block, uint64_t lender, struct stream *stream,
                     struct error *error);

/* At least what was asked for. */
int64_t block_bytes(const struct block *block);

/* A descriptor with which another process can map the whole block, or -1. One thread only. */
int block_export(const struct block *block, struct error *error);

struct block *block_retain(struct block *block);
/* Takes NULL too. */
void block_release(struct block *block);
