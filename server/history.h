/*
 * The jobs that clients can ask about: every unfinished one, and the latest finished ones. It
 * holds a reference to each. Nothing here locks; the queue's lock guards it all.
 */
#pragma once

#include "server/job.h"

#define HISTORY_MAX_FINISHED 10000
#define HISTORY_MAX_BYTES (256 * MIB)
/* Numbers are consecutive, so few jobs share one. */
#define HISTORY_BUCKETS 16384

TAILQ_HEAD(job_list, job);

struct history {
    struct retention limits;
    void *by_key;
    struct job_list all;      /* in order of arrival */
    struct job_list finished; /* in order of finishing */
    int finished_count;
    int64_t finished_bytes;
    LIST_HEAD(, job) by_number[HISTORY_BUCKETS];
};

/* It keeps to the maximums above, whatever the limits allow. */
void history_init(struct history *history, const struct retention *limits);
/* Every job must have finished. */
void history_free(struct history *history);

/* Fails with ERROR_CONFLICT if another job owns its idempotency key. */
bool history_add(struct history *history, struct job *job, struct error *error);
/*
 * If there are now too many, the oldest finished jobs move to `excess`, for the caller to release
 * once it has let go of the lock.
 */
void history_note_finished(struct history *history, struct job *job, struct job_list *excess);
/* Forgets those that are too old. */
void history_expire(struct history *history);
/* Forgets its finished jobs. */
void history_forget(struct history *history, const char *workspace);

/* Borrowed. */
struct job *history_find(const struct history *history, struct job_query query);
