#include "server/history.h"

#include <search.h>

/* A key is a pointer to a job's number. */
static int compare_numbers(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

void history_init(struct history *history)
{
    *history = (struct history){0};
    TAILQ_INIT(&history->all);
    TAILQ_INIT(&history->finished);
}

static void forget_oldest(struct history *history)
{
    struct job *job = TAILQ_FIRST(&history->finished);
    TAILQ_REMOVE(&history->finished, job, status_link);
    TAILQ_REMOVE(&history->all, job, history_link);
    tdelete(&job->number, &history->by_number, compare_numbers);
    history->finished_count--;
    history->finished_bytes -= job_bytes(job);
    job_release(job);
}

void history_free(struct history *history)
{
    while (history->finished_count > 0)
        forget_oldest(history);
}

bool history_add(struct history *history, struct job *job, struct error *error)
{
    if (!tsearch(&job->number, &history->by_number, compare_numbers))
        return fail_host_memory(error);
    TAILQ_INSERT_TAIL(&history->all, job, history_link);
    job_retain(job);
    return true;
}

void history_note_finished(struct history *history, struct job *job)
{
    TAILQ_INSERT_TAIL(&history->finished, job, status_link);
    history->finished_count++;
    history->finished_bytes += job_bytes(job);
    while (history->finished_count > HISTORY_MAX_FINISHED ||
           history->finished_bytes > HISTORY_MAX_BYTES)
        forget_oldest(history);
}

struct job *history_find(const struct history *history, uint64_t number)
{
    char **found = (char **)tfind(&number, &history->by_number, compare_numbers);
    return found ? (struct job *)(*found - offsetof(struct job, number)) : NULL;
}
