#include "server/eviction.h"

#include <string.h>

#include "api/quota.h"
#include "gpu/core/clock.h"
#include "server/journal/journal.h"
#include "server/monitoring/activities.h"
#include "server/multipart.h"

#define JOB_WAIT_MS 2e3

static void cancel_jobs(struct queue *queue, struct job_filter filter, double deadline_ms)
{
    static const struct error reason = {ERROR_CANCELLED, "the job's workspace was deleted"};
    struct job_page page;
    for (bool has_more = true; has_more;) {
        queue_list(queue, &filter, JOB_PAGE_CAPACITY, &page);
        for (int i = 0; i < page.count; i++)
            queue_stop(queue, page.jobs[i], &reason);
        for (int i = 0; i < page.count; i++)
            job_await(page.jobs[i], deadline_ms);
        has_more = page.count == JOB_PAGE_CAPACITY;
        if (has_more)
            filter.before = page.jobs[page.count - 1]->number;
        job_page_release(&page);
    }
}

static void abort_uploads(struct multiparts *registry, const struct workspace *workspace)
{
    struct multipart *uploads[MULTIPART_LIMIT];
    int count = multiparts_list(registry, workspace, uploads);
    for (int i = 0; i < count; i++) {
        multipart_abort(uploads[i]);
        multipart_release(uploads[i]);
    }
}

static void list_name(void *names, const char *name, const struct array *array,
                      const struct keeping *keeping)
{
    buffer_append(names, name, strlen(name) + 1);
}

/* Takes the names, each of which ends with a NUL. */
static void delete_each(struct storage *storage, struct workspace *workspace, struct buffer *names,
                        storage_action *delete, struct error *error)
{
    for (size_t start = 0; start < names->length; start += strlen(names->data + start) + 1) {
        struct error cause = {0};
        if (!delete (storage, workspace, names->data + start, &cause) &&
            cause.code != ERROR_NOT_FOUND)
            error_adopt(error, &cause);
    }
    if (names->failed)
        error_set_host_memory(error);
    buffer_free(names);
}

bool evict(struct server *server, struct workspace *workspace, struct error *error)
{
    /* First, so that those who poll the cancelled jobs learn what became of them. */
    queue_forget_finished(server->queue, workspace->name);
    if (server->journal)
        journal_forget(server->journal, workspace->name, error);

    double deadline_ms = clock_now_ms() + JOB_WAIT_MS;
    for (enum job_status status = JOB_QUEUED; status <= JOB_RUNNING; status++)
        cancel_jobs(server->queue, (struct job_filter){workspace->name, status, UINT64_MAX},
                    deadline_ms);
    abort_uploads(server->multiparts, workspace);
    activities_withdraw(server->activities, workspace->name);
    runners_end_idle(server->device->runners, &workspace->account);

    struct buffer arrays = {0};
    struct buffer kernels = {0};
    pthread_mutex_lock(&workspace->lock);
    catalog_visit(&workspace->catalog, list_name, &arrays);
    for (const struct shelved_kernel *kernel = workspace->kernels.first; kernel;
         kernel = kernel->next)
        list_name(&kernels, kernel->name, NULL, NULL);
    pthread_mutex_unlock(&workspace->lock);
    delete_each(server->storage, workspace, &arrays, storage_delete_array, error);
    delete_each(server->storage, workspace, &kernels, storage_delete_kernel, error);
    return !error_is_set(error) &&
           storage_set_quota(server->storage, workspace, QUOTA_DEFAULT, error);
}
