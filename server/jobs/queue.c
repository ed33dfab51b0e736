#include "server/jobs/queue.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/base/clock.h"
#include "gpu/base/lock.h"
#include "gpu/base/size.h"
#include "server/jobs/history.h"
#include "server/jobs/lines.h"

#define RESERVE_SHARES 16

struct queue {
    struct queue_limits limits;
    const char *instance_id;
    queue_listener *listener;
    void *listener_context;

    pthread_mutex_t listing; /* so that the worker waits behind one long search at most */
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    _Atomic uint64_t news;
    atomic_bool is_closed;
    struct error refusal; /* set once it takes no more jobs */

    struct lines lines;
    struct job_list stopped; /* taken out of their lines, for the worker to end */
    struct job_list running;
    struct history history;
    uint64_t last_number;
    struct backlog backlog;
    int64_t counts[JOB_STATUS_COUNT];
};

struct queue *queue_create(struct queue_limits limits, const struct retention *retention,
                           const char *instance_id, struct error *error)
{
    struct queue *queue = allocate_zeroed(sizeof *queue, error);
    if (!queue)
        return NULL;
    queue->limits = limits;
    queue->instance_id = instance_id;
    pthread_mutex_init(&queue->listing, NULL);
    pthread_mutex_init(&queue->lock, NULL);
    clock_condition_init(&queue->has_news);
    TAILQ_INIT(&queue->lines.occupied);
    TAILQ_INIT(&queue->stopped);
    TAILQ_INIT(&queue->running);
    history_init(&queue->history, retention);
    return queue;
}

void queue_destroy(struct queue *queue)
{
    if (!queue)
        return;
    history_free(&queue->history);
    pthread_cond_destroy(&queue->has_news);
    pthread_mutex_destroy(&queue->lock);
    pthread_mutex_destroy(&queue->listing);
    free(queue);
}

void queue_attach_journal(struct queue *queue, uint64_t last_number, queue_listener *listener,
                          void *context)
{
    queue->last_number = last_number;
    queue->listener = listener;
    queue->listener_context = context;
}

void queue_recall_key(struct queue *queue, const struct key_use *use, const char *workspace,
                      double finished_ms)
{
    keys_recall(&queue->history.keys, use, workspace, finished_ms);
}

static void announce_and_unlock(struct queue *queue)
{
    queue->news++;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_news);
}

/* Beyond the limit lies as much again, in small shares, so that no workspace shuts others out. */
static bool has_room(int64_t amount, int64_t own, int64_t total, int64_t limit)
{
    return total + amount <= limit ||
           (own + amount <= divide_up(limit, RESERVE_SHARES) && total + amount <= 2 * limit);
}

static bool check_room(const struct queue *queue, const struct job *job, struct error *error)
{
    const struct backlog *own = &job->work.workspace->line.backlog;
    const struct backlog *total = &queue->backlog;
    if (!has_room(1, own->jobs, total->jobs, queue->limits.jobs))
        return fail(
            error, ERROR_QUEUE_FULL,
            "the queue is at its limit of %d unfinished jobs, and this workspace has %" PRId64,
            queue->limits.jobs, own->jobs);
    return job->host_bytes == 0 ||
           has_room(job->host_bytes, own->host_bytes, total->host_bytes,
                    queue->limits.host_bytes) ||
           fail(error, ERROR_QUEUE_FULL,
                "the unfinished jobs already hold %s of inline data, results and long expressions; "
                "upload large data with PUT /v1/arrays/NAME",
                size_text(total->host_bytes).text);
}

/* `sign` is 1 as the job arrives, and -1 as it finishes. */
static void count_backlog(struct queue *queue, const struct job *job, int sign)
{
    struct backlog *backlogs[] = {&queue->backlog, &job->durability.owner->line.backlog};
    for (size_t i = 0; i < COUNT_OF(backlogs); i++) {
        backlogs[i]->jobs += sign;
        backlogs[i]->host_bytes += sign * job->host_bytes;
    }
}

static bool admit(struct queue *queue, struct job *job, struct error *error)
{
    if (error_is_set(&queue->refusal))
        return error_adopt(error, &queue->refusal);
    if (!check_room(queue, job, error))
        return false;
    job->number = ++queue->last_number;
    snprintf(job->report.id, sizeof job->report.id, "%s-%" PRIu64, queue->instance_id, job->number);
    if (!history_add(&queue->history, job, error))
        return false;

    lines_add(&queue->lines, job);
    job->durability.owner = workspace_retain(job->work.workspace);
    count_backlog(queue, job, 1);
    queue->counts[JOB_QUEUED]++;
    return true;
}

bool queue_add(struct queue *queue, struct job *job, struct error *error)
{
    lock_eagerly(&queue->lock);
    bool ok = admit(queue, job, error);
    announce_and_unlock(queue);
    return ok;
}

void queue_set_runnable(struct queue *queue, struct job *job, bool is_runnable)
{
    lock_eagerly(&queue->lock);
    job->is_runnable = is_runnable;
    announce_and_unlock(queue);
}

void queue_let_go(struct queue *queue, struct job *job)
{
    lock_eagerly(&queue->lock);
    job->durability.is_held = false;
    announce_and_unlock(queue);
}

static void leave(struct queue *queue, struct job *job)
{
    if (job->place == PLACE_STOPPED)
        TAILQ_REMOVE(&queue->stopped, job, place_link);
    else if (job->place == PLACE_LINE)
        lines_remove(&queue->lines, job);
    job->place = PLACE_NONE;
}

static void stop(struct queue *queue, struct job *job, const struct error *reason)
{
    if (job->is_stopped || job->report.outcome)
        return;
    job->stop = *reason;
    job->is_stopped = true;
    if (job->place == PLACE_LINE) {
        leave(queue, job);
        TAILQ_INSERT_TAIL(&queue->stopped, job, place_link);
        job->place = PLACE_STOPPED;
    }
}

void queue_stop(struct queue *queue, struct job *job, const struct error *reason)
{
    lock_eagerly(&queue->lock);
    stop(queue, job, reason);
    announce_and_unlock(queue);
}

void queue_hand_back(struct queue *queue, struct job *job, const struct error *error)
{
    job_drop_work(job);
    if (error_is_set(error))
        queue_stop(queue, job, error);
    else
        queue_set_runnable(queue, job, true);
    job_release(job);
}

void queue_refuse_more(struct queue *queue, const struct error *reason)
{
    lock_eagerly(&queue->lock);
    error_adopt(&queue->refusal, reason);
    pthread_mutex_unlock(&queue->lock);
}

void queue_close(struct queue *queue, const struct error *reason)
{
    lock_eagerly(&queue->lock);
    error_adopt(&queue->refusal, reason);
    struct job *job = NULL;
    TAILQ_FOREACH (job, &queue->history.all, history_link)
        stop(queue, job, reason);
    queue->is_closed = true;
    announce_and_unlock(queue);
}

bool queue_is_closed(const struct queue *queue)
{
    return queue->is_closed;
}

static void set_status(struct queue *queue, struct job *job, enum job_status status)
{
    queue->counts[job->report.status]--;
    queue->counts[status]++;
    job->report.status = status;
}

void queue_start(struct queue *queue, struct job *job)
{
    lock_eagerly(&queue->lock);
    assert(job->report.status == JOB_QUEUED);
    set_status(queue, job, JOB_RUNNING);
    job->report.started_ms = clock_now_ms() - job->created_ms;
    TAILQ_INSERT_TAIL(&queue->running, job, running_link);
    job->work.workspace->line.queued -= job->place == PLACE_LINE;
    pthread_mutex_unlock(&queue->lock);
}

void queue_note_outputs(struct queue *queue, struct job *job)
{
    if (!job->key.is_set || !job->durability.outputs.data || job->durability.guards_outputs)
        return;
    job->durability.guards_outputs = true;
    queue->listener(queue->listener_context, job);
}

struct job *queue_next(struct queue *queue, bool may_enqueue)
{
    lock_eagerly(&queue->lock);
    struct job *job = TAILQ_FIRST(&queue->stopped);
    if (!job && may_enqueue)
        job = lines_take_turn(&queue->lines);
    pthread_mutex_unlock(&queue->lock);
    return job;
}

void queue_leave(struct queue *queue, struct job *job)
{
    lock_eagerly(&queue->lock);
    leave(queue, job);
    pthread_mutex_unlock(&queue->lock);
}

static enum job_status status_for(const struct queue *queue, const struct job *job)
{
    bool is_interrupted = job->outcome.error.code == ERROR_UNAVAILABLE && queue->is_closed &&
                          job->durability.is_deferred;
    return is_interrupted ? JOB_INTERRUPTED : job_ending(job);
}

static void release_all(const struct job_list *jobs)
{
    struct job *next = NULL;
    for (struct job *job = TAILQ_FIRST(jobs); job; job = next) {
        next = TAILQ_NEXT(job, history_link);
        job_release(job);
    }
}

void queue_finish(struct queue *queue, struct job *job)
{
    struct job_list forgotten = TAILQ_HEAD_INITIALIZER(forgotten);
    job_retain(job);
    lock_eagerly(&queue->lock);
    assert(!job->is_finished && job->place == PLACE_NONE);
    if (job->report.status == JOB_RUNNING)
        TAILQ_REMOVE(&queue->running, job, running_link);
    set_status(queue, job, status_for(queue, job));
    job->report.age_ms = clock_now_ms() - job->created_ms;
    job->report.outcome = &job->outcome;
    count_backlog(queue, job, -1);
    workspace_release(job->durability.owner);
    job->is_finished = true; /* after those, since a waiter may go on without taking the lock */
    if (job->durability.is_deferred || job->durability.guards_outputs)
        queue->listener(queue->listener_context, job);
    history_note_finished(&queue->history, job, &forgotten);
    pthread_mutex_unlock(&queue->lock);
    job_wake_waiters(job);
    if (job_is_worth_recording(job))
        event_log_job(&job->report, job->request_id);
    job_release(job);
    release_all(&forgotten);
}

uint64_t queue_news(const struct queue *queue)
{
    return queue->news;
}

void queue_await_news(struct queue *queue, uint64_t seen, double deadline_ms)
{
    lock_eagerly(&queue->lock);
    while (queue->news == seen && clock_wait_until(&queue->has_news, &queue->lock, deadline_ms))
        continue;
    pthread_mutex_unlock(&queue->lock);
}

static struct job_report report_now(const struct job *job)
{
    struct job_report report = job->report;
    report.progress = job->progress;
    report.iterations_published = job->iterations_published;
    if (!report.outcome)
        report.age_ms = clock_now_ms() - job->created_ms;
    const struct job *ahead = report.status == JOB_QUEUED ? lines_holding_up(job) : NULL;
    if (ahead)
        memcpy(report.behind, ahead->report.id, sizeof report.behind);
    return report;
}

struct job_report queue_report(struct queue *queue, const struct job *job)
{
    lock_eagerly(&queue->lock);
    struct job_report report = report_now(job);
    pthread_mutex_unlock(&queue->lock);
    return report;
}

struct job *queue_find(struct queue *queue, uint64_t number)
{
    lock_eagerly(&queue->lock);
    struct job *job = history_find(&queue->history, number);
    if (job)
        job_retain(job);
    pthread_mutex_unlock(&queue->lock);
    return job;
}

bool queue_find_key(struct queue *queue, const struct idempotency_key *key, struct key_use *use)
{
    lock_eagerly(&queue->lock);
    const struct key_use *found = keys_find(&queue->history.keys, key);
    if (found)
        *use = *found;
    pthread_mutex_unlock(&queue->lock);
    return found;
}

static bool matches(const struct job *job, const struct job_filter *filter)
{
    return job->number < filter->before &&
           (filter->status == JOB_STATUS_COUNT || filter->status == job->report.status) &&
           (!filter->workspace || strcmp(filter->workspace, job->report.workspace) == 0);
}

static void add_to_page(struct job_page *page, struct job *job)
{
    if (page->count == JOB_PAGE_CAPACITY)
        return;
    page->jobs[page->count] = job_retain(job);
    page->reports[page->count++] = report_now(job);
}

void queue_list(struct queue *queue, const struct job_filter *filter, int limit,
                struct job_page *page)
{
    page->count = 0;
    pthread_mutex_lock(&queue->listing);
    lock_eagerly(&queue->lock);
    struct job *job = TAILQ_LAST(&queue->history.all, job_list);
    for (; job && page->count < limit; job = TAILQ_PREV(job, job_list, history_link)) {
        if (matches(job, filter))
            add_to_page(page, job);
    }
    pthread_mutex_unlock(&queue->lock);
    pthread_mutex_unlock(&queue->listing);
}

void queue_survey(struct queue *queue, struct job_page *running,
                  int64_t counts[static JOB_STATUS_COUNT])
{
    running->count = 0;
    lock_eagerly(&queue->lock);
    memcpy(counts, queue->counts, sizeof queue->counts);
    struct job *job = NULL;
    TAILQ_FOREACH (job, &queue->running, running_link)
        add_to_page(running, job);
    pthread_mutex_unlock(&queue->lock);
}

void queue_count(struct queue *queue, int64_t counts[static JOB_STATUS_COUNT])
{
    lock_eagerly(&queue->lock);
    memcpy(counts, queue->counts, sizeof queue->counts);
    pthread_mutex_unlock(&queue->lock);
}

void job_page_release(struct job_page *page)
{
    for (int i = 0; i < page->count; i++)
        job_release(page->jobs[i]);
}

bool queue_is_idle(struct queue *queue)
{
    lock_eagerly(&queue->lock);
    bool is_idle = queue->backlog.jobs == 0;
    pthread_mutex_unlock(&queue->lock);
    return is_idle;
}

void queue_expire_history(struct queue *queue)
{
    struct job_list forgotten = TAILQ_HEAD_INITIALIZER(forgotten);
    lock_eagerly(&queue->lock);
    history_expire(&queue->history, &forgotten);
    pthread_mutex_unlock(&queue->lock);
    release_all(&forgotten);
}

void queue_forget_finished(struct queue *queue, const char *workspace)
{
    struct job_list forgotten = TAILQ_HEAD_INITIALIZER(forgotten);
    lock_eagerly(&queue->lock);
    history_forget(&queue->history, workspace, &forgotten);
    pthread_mutex_unlock(&queue->lock);
    release_all(&forgotten);
}
