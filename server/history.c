#include "server/history.h"

#include <search.h>
#include <string.h>

#include "gpu/core/clock.h"
#include "server/outcome.h"

/* An entry of the tree points to the hash of its job's key. */
static struct job *job_of(void *entry)
{
    return (struct job *)(*(char **)entry - offsetof(struct job, promise.key.hash));
}

static int compare_keys(const void *a, const void *b)
{
    return digest_compare(a, b);
}

void history_init(struct history *history, const struct retention *limits)
{
    *history = (struct history){
        .limits = {(int)smaller(limits->jobs, HISTORY_MAX_FINISHED),
                   smaller(limits->bytes, HISTORY_MAX_BYTES), limits->age_s},
    };
    TAILQ_INIT(&history->all);
    TAILQ_INIT(&history->finished);
}

/* Even one that has given the key up. */
static struct job *last_with_key(const struct history *history, const struct digest *hash)
{
    void *entry = tfind(hash, &history->by_key, compare_keys);
    return entry ? job_of(entry) : NULL;
}

/* The history's reference passes to the caller. */
static struct job *withdraw(struct history *history, struct job *job)
{
    const struct idempotency_key *key = &job->promise.key;
    if (key->is_set && last_with_key(history, &key->hash) == job)
        tdelete(&key->hash, &history->by_key, compare_keys);
    LIST_REMOVE(job, bucket_link);
    TAILQ_REMOVE(&history->finished, job, status_link);
    TAILQ_REMOVE(&history->all, job, history_link);
    history->finished_count--;
    history->finished_bytes -= outcome_bytes(&job->outcome);
    return job;
}

static void forget(struct history *history, struct job *job)
{
    job_release(withdraw(history, job));
}

void history_free(struct history *history)
{
    while (history->finished_count > 0)
        forget(history, TAILQ_FIRST(&history->finished));
}

static bool index_key(struct history *history, struct digest *hash, struct error *error)
{
    struct digest **entry = tsearch(hash, &history->by_key, compare_keys);
    if (!entry)
        return fail_host_memory(error);
    if (*entry != hash && promise_owns_key(job_of(entry)))
        return fail(error, ERROR_CONFLICT, "another request has just used this Idempotency-Key");
    *entry = hash;
    return true;
}

bool history_add(struct history *history, struct job *job, struct error *error)
{
    if (job->promise.key.is_set && !index_key(history, &job->promise.key.hash, error))
        return false;
    LIST_INSERT_HEAD(&history->by_number[job->number % HISTORY_BUCKETS], job, bucket_link);
    TAILQ_INSERT_TAIL(&history->all, job, history_link);
    job_retain(job);
    return true;
}

void history_note_finished(struct history *history, struct job *job, struct job_list *excess)
{
    TAILQ_INSERT_TAIL(&history->finished, job, status_link);
    history->finished_count++;
    history->finished_bytes += outcome_bytes(&job->outcome);
    while (history->finished_count > history->limits.jobs ||
           history->finished_bytes > history->limits.bytes) {
        struct job *oldest = withdraw(history, TAILQ_FIRST(&history->finished));
        TAILQ_INSERT_TAIL(excess, oldest, status_link);
    }
}

static double finished_ms(const struct job *job)
{
    return job->created_ms + job->report.age_ms;
}

void history_expire(struct history *history)
{
    double since_ms = clock_now_ms() - history->limits.age_s * 1e3;
    while (history->finished_count > 0 && finished_ms(TAILQ_FIRST(&history->finished)) < since_ms)
        forget(history, TAILQ_FIRST(&history->finished));
}

void history_forget(struct history *history, const char *workspace)
{
    struct job *next = NULL;
    for (struct job *job = TAILQ_FIRST(&history->finished); job; job = next) {
        next = TAILQ_NEXT(job, status_link);
        if (strcmp(job->report.workspace, workspace) == 0)
            forget(history, job);
    }
}

struct job *history_find(const struct history *history, struct job_query query)
{
    if (query.key_hash) {
        struct job *job = last_with_key(history, query.key_hash);
        return job && promise_owns_key(job) ? job : NULL;
    }
    struct job *job = LIST_FIRST(&history->by_number[query.number % HISTORY_BUCKETS]);
    while (job && job->number != query.number)
        job = LIST_NEXT(job, bucket_link);
    return job;
}
