/*
 * A job: the record that clients ask about, and, until it finishes, the work behind it. The record
 * is reference-counted and outlives the work, which holds arrays and device memory.
 */
#pragma once

#include "api/job_report.h"
#include "gpu/base/pool.h"
#include "gpu/exec/execution.h"
#include "gpu/plan/plan.h"
#include "server/jobs/durability.h"
#include "server/jobs/event_log.h"
#include "server/jobs/idempotency.h"
#include "server/workspace/workspace.h"

/* Freed when the worker and the pools have all let go. Its fields are the worker's. */
struct work {
    atomic_int holders;
    struct workspace *workspace;
    struct plan *plan;
    struct program program;
    struct execution *execution;
    struct array **results;      /* one for each of the program's outputs */
    struct array **copies;       /* likewise, for a snapshot; NULL if the job takes none */
    int64_t snapshot_iterations; /* that the one under way comes after; 0 if there is none */
    struct job **predecessors;   /* references to those that `after` names */
    int predecessor_count;
    struct array **inputs; /* the arrays that the program reads, once it is queued */
    int input_count;
    bool has_memory; /* and has pinned those */
    bool has_started;
    uint64_t range; /* the backend's, for a profiler, once it has started */
    bool has_left;  /* no more chunks will be enqueued */
    int flights;
    bool is_trailing; /* the job has finished ahead of its last flight, which holds the work */
    bool is_parked;   /* waiting for a runner, its loop's condition, or a dying job's memory */
    TAILQ_ENTRY(job) parked_link;
    bool may_start_early; /* behind jobs that are batched, so as to join their batch */
    bool is_early;
    bool is_batched; /* parked, with its launch in a batch */
};

struct job {
    atomic_int references;
    uint64_t number;
    char request_id[REQUEST_ID_SIZE]; /* of the request that made it */
    double created_ms;
    double temporaries_expire_at; /* the deadline of those that it writes, or 0 */
    struct work work;
    struct buffer summary;      /* what the report points to */
    struct job_outcome outcome; /* whoever is running the job writes it; then it never changes */
    struct pool_item pool_item;
    _Atomic double compile_started_ms;
    _Atomic double compile_ms;
    _Atomic double progress;
    _Atomic int64_t iterations_published;
    atomic_bool is_ending; /* its outputs already show its fate, and it is about to finish */
    /* A glance at a ready array, for a request that will not wait. It goes first in line. */
    bool is_glance;

    /* Changed under the queue's lock. The atomics need none to read, nor does `stop` once set. */
    struct job_report report;
    bool is_runnable; /* not compiling, finding room, or parked */
    int64_t literal_bytes;
    int64_t host_bytes; /* that count against the queue's limit */
    struct idempotency_key key;
    struct durability durability;
    atomic_bool is_stopped;
    atomic_bool is_finished;
    struct error stop;
    enum { PLACE_LINE, PLACE_STOPPED, PLACE_NONE } place;
    TAILQ_ENTRY(job) place_link;
    TAILQ_ENTRY(job) running_link;
    struct fair_item finished_item;
    TAILQ_ENTRY(job) history_link;
    LIST_ENTRY(job) bucket_link;

    pthread_mutex_t waiting; /* guards nothing; its waiters would crowd the queue's lock */
    pthread_cond_t finished;

    char texts[]; /* what the report points to */
};

/* Takes the plan, even if it fails. The caller has one reference, and one hold on the work. */
struct job *job_create(struct workspace *workspace, struct plan *plan, struct error *error);

struct job *job_retain(struct job *job);
/* Takes NULL too. */
void job_release(struct job *job);

void job_hold_work(struct job *job);
void job_drop_work(struct job *job);
/* Frees the program, and all that was made from it. */
void work_unbind(struct work *work);

/* The host memory that its work holds, and that its result will, unless that is little. */
int64_t work_host_bytes(const struct work *work);
/* The same for its record, once it has an outcome. */
int64_t job_bytes(const struct job *job);

/* A job that the journal turned away gives its key up, so that a retry can succeed. */
bool job_owns_key(const struct job *job);

/* Once it has its outcome: whether the history, the profile and the log are to have it. */
bool job_is_worth_recording(const struct job *job);

/* False if it is unfinished at the deadline. */
bool job_await(struct job *job, double deadline_ms);
/* Once `is_finished` is set. */
void job_wake_waiters(struct job *job);

/* False, with the reason, if it was stopped or its time is up. */
bool job_may_go_on(const struct job *job, struct error *error);
/* A permission's function, for a thread that prepares the job: false once it is stopped. */
bool job_is_wanted(void *job, struct error *error);

/* The status that its outcome calls for. */
enum job_status job_ending(const struct job *job);

/* Makes each output ready, or failed, as one step under the workspace's lock. */
void job_settle(struct job *job, enum array_state state);
/* For a caller that holds that lock. */
void job_settle_locked(struct job *job, enum array_state state);

/* Marks the outputs as arriving, or wakes those who waited for them to arrive. */
void job_set_arriving(struct job *job, bool is_arriving);
