/*
 * Where jobs wait, and where their status changes.
 *
 * The workspaces' lines take turns, a chunk at a time, as lines.h describes. Any thread
 * may ask a job to stop, but only the worker acts on that, so a job ends in one place. One lock
 * guards it all, and is never held across anything slow.
 */
#pragma once

#include "server/jobs/job.h"

/* On the unfinished jobs. */
struct queue_limits {
    int jobs;
    int64_t host_bytes; /* see work_host_bytes */
};

struct queue;

/* Ids start with `instance_id`, so that none outlives a restart. */
struct queue *queue_create(struct queue_limits limits, const struct retention *retention,
                           const char *instance_id, struct error *error);
/* Takes NULL too. Every job must have finished. */
void queue_destroy(struct queue *queue);

/* Told of each change to a job that the journal is to have, perhaps under the queue's lock. */
typedef void queue_listener(void *context, struct job *job);
/* Before the first job. Numbers go on from `last_number`. */
void queue_attach_journal(struct queue *queue, uint64_t last_number, queue_listener *listener,
                          void *context);
/* Likewise, oldest first: the key of an earlier run's job. */
void queue_recall_key(struct queue *queue, const struct key_use *use, const char *workspace,
                      double finished_ms);

/* Gives the job its id, and passes its hold on the work to the worker. */
bool queue_add(struct queue *queue, struct job *job, struct error *error);
/* While a job is not runnable, its line is passed over. */
void queue_set_runnable(struct queue *queue, struct job *job, bool is_runnable);
/* Ends a pool's hold on the job and its work. It is runnable, unless the error is set. */
void queue_hand_back(struct queue *queue, struct job *job, const struct error *error);
/* Clears its `is_held`. */
void queue_let_go(struct queue *queue, struct job *job);
/* The first reason stands. A job whose result is already published still succeeds. */
void queue_stop(struct queue *queue, struct job *job, const struct error *reason);
/* The jobs that it has go on. */
void queue_refuse_more(struct queue *queue, const struct error *reason);
/* Refuses new jobs, and stops all the others. */
void queue_close(struct queue *queue, const struct error *reason);
bool queue_is_closed(const struct queue *queue);

/* For the worker. */

/* A stopped job, else, if `may_enqueue`, the next line's first job. NULL if there is neither. */
struct job *queue_next(struct queue *queue, bool may_enqueue);
/* Once it has its memory. */
void queue_start(struct queue *queue, struct job *job);
/* Before its outputs are published, or a snapshot of them. */
void queue_note_outputs(struct queue *queue, struct job *job);
/* Lets the jobs behind it go ahead. */
void queue_leave(struct queue *queue, struct job *job);
/* Publishes the outcome, and wakes the waiters. The job may be gone when this returns. */
void queue_finish(struct queue *queue, struct job *job);
/* Rises whenever queue_next may have something new. Reading it takes no lock. */
uint64_t queue_news(const struct queue *queue);
void queue_await_news(struct queue *queue, uint64_t seen, double deadline_ms);

/* For clients. A report is valid for as long as the caller holds its job. */

struct job_report queue_report(struct queue *queue, const struct job *job);

/* A reference, or NULL. */
struct job *queue_find(struct queue *queue, uint64_t number);
/* False if the key is new. */
bool queue_find_key(struct queue *queue, const struct idempotency_key *key, struct key_use *use);

struct job_filter {
    const char *workspace;  /* NULL for all */
    enum job_status status; /* JOB_STATUS_COUNT for any */
    uint64_t before;        /* a job's number, or UINT64_MAX */
};

#define JOB_PAGE_CAPACITY 1001

/* Reports, and the references that keep them valid. */
struct job_page {
    int count;
    struct job *jobs[JOB_PAGE_CAPACITY];
    struct job_report reports[JOB_PAGE_CAPACITY];
};

/* The newest jobs that match, at most `limit` of them. */
void queue_list(struct queue *queue, const struct job_filter *filter, int limit,
                struct job_page *page);
/* The running jobs, and how many jobs have each status. Ended ones count from the start. */
void queue_survey(struct queue *queue, struct job_page *running,
                  int64_t counts[static JOB_STATUS_COUNT]);
void queue_count(struct queue *queue, int64_t counts[static JOB_STATUS_COUNT]);
void job_page_release(struct job_page *page);

bool queue_is_idle(struct queue *queue);
void queue_expire_history(struct queue *queue);
void queue_forget_finished(struct queue *queue, const char *workspace);
