#include "server/journal/journal.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/base/clock.h"
#include "gpu/base/log.h"
#include "gpu/base/path.h"

/* An ending that nobody has asked for waits this long, to share the next submit's commit. */
#define LINGER_MS 10
/* How often it writes what is in no hurry, forgets old jobs, and tries again after a failure. */
#define TICK_MS 1e3
#define MAX_COMMIT_MS 30e3
/* Of unwritten jobs: in a round, unless they are awaited; of a workspace; and while it fails. */
#define ROUND_BYTES (512 * KIB)
#define WORKSPACE_BACKLOG_BYTES (2 * MIB)
#define MAX_BACKLOG_BYTES (64 * MIB)

struct journal {
    struct records *records;
    struct path spare_path;
    struct records *spare; /* once a stop has needed it; the thread's alone */
    atomic_bool is_stopping;
    const struct retention *limits;
    struct queue *queue;
    struct storage *storage;
    const struct device_info *device;
    bool has_thread;
    pthread_t thread;
    pthread_mutex_t writing; /* held for a transaction, and before any other lock */

    pthread_mutex_t lock;
    pthread_cond_t is_needed;
    pthread_cond_t round_ended;
    TAILQ_HEAD(, job) unwritten; /* references, the awaited first; only the writer drops any */
    _Atomic int64_t backlog_bytes;
    uint64_t last_ticket;
    double due_ms; /* of the next round */
    uint64_t rounds_begun;
    uint64_t rounds_ended;
    bool is_closing;
    bool is_failing;
    uint64_t failed_round; /* the last one */
    struct error last_failure;
};

static void hasten(struct journal *journal, double due_ms)
{
    if (due_ms >= journal->due_ms)
        return;
    journal->due_ms = due_ms;
    pthread_cond_signal(&journal->is_needed);
}

static void enlist(struct journal *journal, struct job *job)
{
    struct durability *durability = &job->durability;
    if (!durability->ticket) {
        durability->ticket = ++journal->last_ticket;
        TAILQ_INSERT_TAIL(&journal->unwritten, job, durability.unwritten_link);
        job_retain(job);
    }
    int64_t bytes = (int64_t)sizeof *job + (job->is_finished ? job_bytes(job) : 0);
    journal->backlog_bytes += bytes - durability->bytes;
    durability->bytes = bytes;
}

static void delist(struct journal *journal, struct job *job)
{
    journal->backlog_bytes -= job->durability.bytes;
    job->durability.bytes = 0;
    job->durability.ticket = 0;
    job->durability.is_awaited = false;
    TAILQ_REMOVE(&journal->unwritten, job, durability.unwritten_link);
    job_release(job);
}

static enum stage stage_now(const struct job *job)
{
    return job->is_finished ? STAGE_ENDED : STAGE_ACCEPTED;
}

static void note_change(void *context, struct job *job)
{
    struct journal *journal = context;
    pthread_mutex_lock(&journal->lock);
    enlist(journal, job);
    if (job->durability.is_deferred ||
        (journal->backlog_bytes > ROUND_BYTES && !journal->is_failing))
        hasten(journal, clock_now_ms() + LINGER_MS);
    pthread_mutex_unlock(&journal->lock);
}

struct round {
    struct job *first;
    bool has_more; /* to write, or to prune */
    struct error error;
};

static struct round begin_round(struct journal *journal)
{
    struct round round = {0};
    struct job **link = &round.first;
    int64_t room = ROUND_BYTES;
    struct job *job = TAILQ_FIRST(&journal->unwritten);
    for (; job && (job->durability.is_awaited || room > 0 || journal->is_closing);
         job = TAILQ_NEXT(job, durability.unwritten_link)) {
        room -= job->durability.is_awaited ? 0 : job->durability.bytes;
        job->durability.is_awaited = false;
        *link = job;
        link = &job->durability.next_in_round;
    }
    *link = NULL;
    round.has_more = job;
    journal->due_ms = clock_now_ms() + TICK_MS;
    journal->rounds_begun++;
    return round;
}

/* A success on disk tells of its outputs, so the saves that they supersede are marked first. */
static bool write_job(struct journal *journal, struct records *records, struct job *job,
                      struct error *error)
{
    struct job_report report = queue_report(journal->queue, job);
    job->durability.attempted = report.outcome ? STAGE_ENDED : STAGE_ACCEPTED;
    if (report.outcome && !storage_mark_outdated(journal->storage, report.workspace, error))
        return records_roll_back(records);
    return records_put(records, job, &report, journal->device, error);
}

/* With nothing else to write, a journal that has been failing finds out whether it still is. */
static bool write_round(struct journal *journal, struct round *round, bool is_failing)
{
    struct records *records = journal->spare ? journal->spare : journal->records;
    bool ok = records_begin(records, &round->error) &&
              (!is_failing || records_touch(records, &round->error));
    for (struct job *job = round->first; ok && job; job = job->durability.next_in_round)
        ok = write_job(journal, records, job, &round->error);
    return ok &&
           (journal->spare ||
            records_prune(records, journal->limits, &round->has_more, &round->error)) &&
           records_commit(records, &round->error);
}

/* After a failed round. A stop cannot wait for the journal to recover, so it starts another. */
static bool write_to_spare(struct journal *journal, struct round *round)
{
    if (!journal->is_stopping || journal->spare || !round->first)
        return false;
    journal->spare = records_open(journal->spare_path.text, NULL, &(struct error){0});
    if (!journal->spare)
        return false;
    log_line("the journal cannot commit (%s), so its last jobs go to %s", round->error.message,
             journal->spare_path.text);
    round->error = (struct error){0};
    return write_round(journal, round, false);
}

/* The client of a job that the disk never had is told so. The other jobs are tried again. */
static void settle_job(struct journal *journal, struct job *job, bool is_written)
{
    struct durability *durability = &job->durability;
    if (is_written)
        durability->written = durability->attempted;
    if (durability->written == STAGE_NONE && !durability->is_awaited)
        durability->is_deferred = false;
    if (durability->written == stage_now(job) ||
        (durability->written == STAGE_NONE && !durability->is_deferred &&
         !durability->guards_outputs))
        delist(journal, job);
}

static void end_round(struct journal *journal, const struct round *round, bool ok)
{
    struct job *next = NULL;
    for (struct job *job = round->first; job; job = next) {
        next = job->durability.next_in_round;
        settle_job(journal, job, ok);
    }
    if (!ok && !journal->is_failing)
        log_line("the journal cannot commit: %s", round->error.message);
    if (ok && journal->is_failing && !journal->spare)
        log_line("the journal can commit again");
    journal->is_failing = !ok;
    if (ok && round->has_more)
        hasten(journal, 0);
    journal->rounds_ended++;
    if (!ok) {
        journal->failed_round = journal->rounds_ended;
        journal->last_failure = round->error;
    }
    pthread_cond_broadcast(&journal->round_ended);
}

static void *run(void *argument)
{
    struct journal *journal = argument;
    for (bool is_last = false; !is_last;) {
        pthread_mutex_lock(&journal->lock);
        while (clock_now_ms() < journal->due_ms)
            clock_wait_until(&journal->is_needed, &journal->lock, journal->due_ms);
        is_last = journal->is_closing;
        struct round round = begin_round(journal);
        bool is_failing = journal->is_failing;
        pthread_mutex_unlock(&journal->lock);

        pthread_mutex_lock(&journal->writing);
        bool ok = write_round(journal, &round, is_failing) || write_to_spare(journal, &round);
        pthread_mutex_unlock(&journal->writing);

        pthread_mutex_lock(&journal->lock);
        end_round(journal, &round, ok);
        pthread_mutex_unlock(&journal->lock);
    }
    return NULL;
}

static int64_t backlog_of(const struct journal *journal, const char *workspace,
                          uint64_t last_ticket)
{
    int64_t bytes = 0;
    const struct job *job = NULL;
    TAILQ_FOREACH (job, &journal->unwritten, durability.unwritten_link) {
        if (job->durability.ticket <= last_ticket && strcmp(job->report.workspace, workspace) == 0)
            bytes += job->durability.bytes;
    }
    return bytes;
}

/* Waits until no more than so much is left of what the workspace now has unwritten. */
static bool work_off(struct journal *journal, const char *workspace, int64_t bytes,
                     struct error *error)
{
    pthread_mutex_lock(&journal->lock);
    uint64_t last_ticket = journal->last_ticket;
    uint64_t first_round = journal->rounds_begun + 1;
    while (backlog_of(journal, workspace, last_ticket) > bytes) {
        if (journal->failed_round >= first_round) {
            error_set(error, ERROR_STORAGE_FULL, "the journal cannot commit: %s",
                      journal->last_failure.message);
            break;
        }
        hasten(journal, 0);
        pthread_cond_wait(&journal->round_ended, &journal->lock);
    }
    pthread_mutex_unlock(&journal->lock);
    return !error_is_set(error);
}

/* A save must not outlast the key of the job that made it, or a retry would apply that twice. */
static bool flush(void *journal, const char *workspace, struct error *error)
{
    return work_off(journal, workspace, 0, error);
}

static bool has_kept(void *storage, const char *workspace, const char *name, double time)
{
    return storage_has_kept(storage, workspace, name, time);
}

static bool is_kept_anyway(void *unused, const char *workspace, const char *name, double time)
{
    return true;
}

static void recall_key(void *queue, const struct key_use *use, const char *workspace,
                       double written_at)
{
    queue_recall_key(queue, use, workspace,
                     clock_now_ms() - (clock_calendar_s() - written_at) * 1e3);
}

static bool start(struct journal *journal, const char *folder, struct error *error)
{
    journal->spare_path = path_format("%s/journal-spare.sqlite", folder);
    journal->records = records_open(path_format("%s/journal.sqlite", folder).text,
                                    journal->spare_path.text, error);
    if (!journal->records ||
        !records_visit_keys(journal->records, recall_key, journal->queue, error))
        return false;
    struct error trouble = {0};
    if (!records_judge_outputs(journal->records, has_kept, journal->storage, &trouble))
        log_line("the last run's jobs will show outputs_lost, since the journal cannot commit: %s",
                 trouble.message);
    queue_attach_journal(journal->queue, records_last_old_number(journal->records), note_change,
                         journal);
    journal->has_thread = pthread_create(&journal->thread, NULL, run, journal) == 0;
    if (!journal->has_thread)
        return fail(error, ERROR_INTERNAL, "cannot start the journal's thread");
    pthread_setname_np(journal->thread, "journal");
    storage_set_precondition(journal->storage, flush, journal);
    return true;
}

struct journal *journal_open(const char *folder, const struct retention *limits,
                             struct queue *queue, struct storage *storage,
                             const struct device_info *device, struct error *error)
{
    struct journal *journal = allocate_zeroed(sizeof *journal, error);
    if (!journal)
        return NULL;
    journal->limits = limits;
    journal->queue = queue;
    journal->storage = storage;
    journal->device = device;
    pthread_mutex_init(&journal->writing, NULL);
    pthread_mutex_init(&journal->lock, NULL);
    clock_condition_init(&journal->is_needed);
    clock_condition_init(&journal->round_ended);
    TAILQ_INIT(&journal->unwritten);
    if (start(journal, folder, error))
        return journal;
    journal_close(journal, false);
    return NULL;
}

void journal_note_stop(struct journal *journal)
{
    if (journal)
        journal->is_stopping = true;
}

void journal_close(struct journal *journal, bool are_all_arrays_saved)
{
    if (!journal)
        return;
    pthread_mutex_lock(&journal->lock);
    journal->is_closing = true;
    hasten(journal, 0);
    pthread_mutex_unlock(&journal->lock);
    if (journal->has_thread)
        pthread_join(journal->thread, NULL);
    /* The next start could not tell an array that was deleted from one that was lost. */
    if (are_all_arrays_saved)
        records_judge_outputs(journal->spare ? journal->spare : journal->records, is_kept_anyway,
                              NULL, &(struct error){0});
    while (!TAILQ_EMPTY(&journal->unwritten))
        delist(journal, TAILQ_FIRST(&journal->unwritten));
    records_close(journal->spare);
    records_close(journal->records);
    pthread_cond_destroy(&journal->round_ended);
    pthread_cond_destroy(&journal->is_needed);
    pthread_mutex_destroy(&journal->lock);
    pthread_mutex_destroy(&journal->writing);
    free(journal);
}

bool journal_keep(struct journal *journal, struct job *job, struct error *error)
{
    struct durability *durability = &job->durability;
    enum stage wanted = stage_now(job);
    double deadline_ms = clock_now_ms() + MAX_COMMIT_MS;
    bool is_in_time = true;
    pthread_mutex_lock(&journal->lock);
    if (durability->written < wanted) {
        durability->is_deferred = durability->is_awaited = true;
        enlist(journal, job);
        TAILQ_REMOVE(&journal->unwritten, job, durability.unwritten_link);
        TAILQ_INSERT_HEAD(&journal->unwritten, job, durability.unwritten_link);
        hasten(journal, 0);
    }
    /* The round under way may have begun without it. */
    uint64_t round = journal->rounds_begun + 1;
    while (is_in_time && durability->written < wanted && journal->rounds_ended < round)
        is_in_time = clock_wait_until(&journal->round_ended, &journal->lock, deadline_ms);
    bool ok = durability->written >= wanted ||
              fail(error, ERROR_STORAGE_FULL,
                   "the journal cannot commit (%s), so the job could not outlast a restart; submit "
                   "it without wait=0",
                   is_in_time ? journal->last_failure.message : "the disk does not answer");
    pthread_mutex_unlock(&journal->lock);
    return ok;
}

bool journal_await_room(struct journal *journal, const char *workspace, struct error *error)
{
    if (journal->backlog_bytes <= WORKSPACE_BACKLOG_BYTES)
        return true;
    struct error failure = journal_failure(journal);
    if (!error_is_set(&failure))
        work_off(journal, workspace, WORKSPACE_BACKLOG_BYTES, &(struct error){0});
    return !error_is_set(&failure) || journal->backlog_bytes <= MAX_BACKLOG_BYTES ||
           fail(error, ERROR_STORAGE_FULL,
                "the journal cannot commit (%s), and holds all the jobs that it can meanwhile; one "
                "that waits and has no Idempotency-Key needs no journal",
                failure.message);
}

/* A mutex is not fair, so a round that waits for `writing` would never get it. */
static void give_way(struct journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    for (uint64_t round = journal->rounds_begun; journal->rounds_ended < round;)
        pthread_cond_wait(&journal->round_ended, &journal->lock);
    pthread_mutex_unlock(&journal->lock);
}

bool journal_forget(struct journal *journal, const char *workspace, struct error *error)
{
    /* An ending that was written afterwards would bring its job back. */
    if (!flush(journal, workspace, error))
        return false;
    bool ok = true;
    for (bool has_more = true; ok && has_more;) {
        give_way(journal);
        pthread_mutex_lock(&journal->writing);
        ok = records_forget(journal->records, workspace, &has_more, error);
        pthread_mutex_unlock(&journal->writing);
    }
    return ok || error_prefix(error, "the journal cannot forget the workspace's jobs: ");
}

struct job *journal_find_unwritten(struct journal *journal, uint64_t number)
{
    pthread_mutex_lock(&journal->lock);
    struct job *job = TAILQ_FIRST(&journal->unwritten);
    while (job && job->number != number)
        job = TAILQ_NEXT(job, durability.unwritten_link);
    if (job)
        job_retain(job);
    pthread_mutex_unlock(&journal->lock);
    return job;
}

struct error journal_failure(struct journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    struct error failure = journal->is_failing ? journal->last_failure : (struct error){0};
    pthread_mutex_unlock(&journal->lock);
    return failure;
}

struct records *journal_records(const struct journal *journal)
{
    return journal->records;
}
