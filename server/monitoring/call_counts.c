#include "server/monitoring/call_counts.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/ops/function/call.h"
#include "server/monitoring/exposition.h"

/* Clients choose the names, so any beyond these share one label. */
#define MAX_NAMED 256
#define LABEL_OF_THE_REST "other"

struct call_count {
    char function[FUNCTION_PATH_SIZE];
    _Atomic int64_t calls[JOB_STATUS_COUNT];
    _Atomic int64_t reuses;
    _Atomic int64_t kernel_ns;
};

struct call_counts {
    pthread_mutex_t adding; /* an entry's name is written before the count takes it in */
    atomic_int count;
    struct call_count entries[MAX_NAMED + 1];
};

struct call_counts *call_counts_create(struct error *error)
{
    struct call_counts *counts = allocate_zeroed(sizeof *counts, error);
    if (counts)
        pthread_mutex_init(&counts->adding, NULL);
    return counts;
}

void call_counts_destroy(struct call_counts *counts)
{
    if (counts)
        pthread_mutex_destroy(&counts->adding);
    free(counts);
}

static struct call_count *find_entry(struct call_counts *counts, const char *function)
{
    pthread_mutex_lock(&counts->adding);
    int i = 0;
    while (i < counts->count && i < MAX_NAMED && strcmp(counts->entries[i].function, function) != 0)
        i++;
    if (i == counts->count) {
        stpcpy(counts->entries[i].function, i < MAX_NAMED ? function : LABEL_OF_THE_REST);
        counts->count++;
    }
    pthread_mutex_unlock(&counts->adding);
    return &counts->entries[i];
}

void call_counts_add(struct call_counts *counts, const struct job *job)
{
    const struct plan *plan = job->work.plan;
    bool is_example = plan->function && plan->function_version == 0;
    for (int i = 0; !is_example && i < job->outcome.step_count; i++) {
        const struct callee *callee = step_callee(&plan->steps[i]);
        if (!callee)
            continue;
        struct call_count *entry = find_entry(counts, callee->name);
        entry->calls[job_ending(job)]++;
        entry->reuses += plan->reuse && plan->reuse->has_served;
        entry->kernel_ns += (int64_t)(job->outcome.steps[i].kernel_ms * 1e6);
    }
}

void call_counts_encode(struct buffer *text, struct call_counts *counts)
{
    const struct call_count *end = counts->entries + counts->count;
    struct family calls = {text, "function_calls_total", "counter", "Calls that have ended."};
    for (const struct call_count *entry = counts->entries; entry < end; entry++) {
        for (enum job_status ending = JOB_SUCCEEDED; ending <= JOB_TIMED_OUT; ending++)
            family_add(&calls,
                       LABELS("function", entry->function, "status", job_status_name(ending)),
                       (double)entry->calls[ending]);
    }
    struct family reuses = {text, "function_reuses_total", "counter",
                            "Calls that ran an earlier call's program, and were not bound."};
    for (const struct call_count *entry = counts->entries; entry < end; entry++)
        family_add(&reuses, LABELS("function", entry->function), (double)entry->reuses);
    struct family time = {text, "function_kernel_seconds_total", "counter",
                          "How long a function's kernels ran."};
    for (const struct call_count *entry = counts->entries; entry < end; entry++)
        family_add(&time, LABELS("function", entry->function), (double)entry->kernel_ns / 1e9);
}
