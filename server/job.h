/*
 * A job: the record that clients ask about, and, until it finishes, the work behind it. The record
 * is reference-counted and outlives the work, which holds arrays and device memory.
 */
#pragma once

#include "api/job_report.h"
#include "gpu/exec/execution.h"
#include "gpu/ops/plan.h"
#include "server/event_log.h"
#include "server/pool.h"
#include "server/promise.h"
#include "server/workspace.h"

/* Freed when the worker and the compile pool have both let go. Its fields are the worker's. */
struct work {
    atomic_int holders;
    struct workspace *workspace;
    struct plan *plan;
    struct program program;
    struct execution *execution;
    struct array **results;    /* one for each of the program's outputs */
    struct job **predecessors; /* references to those that `after` names */
    int predecessor_count;
    bool is_reserved;
    uint64_t range; /* the backend's, for a profiler, once it is reserved */
    bool has_left;  /* no more slices will be launched */
    int flights;
    bool is_trailing; /* the job has finished ahead of its last flight, which holds the work */
    bool is_parked;   /* waiting for a runner, or for its loop's condition */
    TAILQ_ENTRY(job) parked_link;
};

struct job {
    atomic_int references;
    uint64_t number;
    char request_id[REQUEST_ID_SIZE]; /* of the request that made it */
    double created_ms;
    struct work work;
    struct job_outcome outcome; /* whoever is running the job writes it; then it never changes */
    struct pool_item pool_item;
    _Atomic double compile_started_ms;
    _Atomic double compile_ms;
    _Atomic double progress;

    /* Changed under the queue's lock. The atomics need none to read, nor does `stop` once set. */
    struct job_report report;
    bool is_launchable; /* neither compiling nor parked */
    int64_t literal_bytes;
    int64_t host_bytes; /* that count against the queue's limit */
    struct promise promise;
    atomic_bool is_stopped;
    atomic_bool is_finished;
    struct error stop;
    enum { PLACE_LINE, PLACE_STOPPED, PLACE_NONE } place;
    TAILQ_ENTRY(job) place_link;
    TAILQ_ENTRY(job) status_link; /* among the running, then among the finished */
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

/* False if it is unfinished at the deadline. */
bool job_await(struct job *job, double deadline_ms);
/* Once `is_finished` is set. */
void job_wake_waiters(struct job *job);

/* For a job that has started: false, with the reason, if it was stopped or its time is up. */
bool job_may_go_on(const struct job *job, struct error *error);

/* The status that its outcome calls for. */
enum job_status job_ending(const struct job *job);

/* Makes each output ready, or failed, as one step under the workspace's lock. */
void job_settle(struct job *job, enum array_state state);
/* For a caller that holds that lock. */
void job_settle_locked(struct job *job, enum array_state state);

/* Marks the outputs as arriving, or wakes those who waited for them to arrive. */
void job_set_arriving(struct job *job, bool is_arriving);
