/* When arrays are saved: on request, in the background as they fall due, and all at a stop. */

#include <unistd.h>

#include "gpu/base/clock.h"
#include "gpu/base/log.h"
#include "server/storage/batch.h"

#define PROGRESS_INTERVAL_MS 1e3
#define POLL_US 1000

bool storage_can_save(const struct storage *storage, struct error *error)
{
    return storage->folder || fail(error, ERROR_CONFLICT,
                                   "this daemon has nowhere to save; start it with --data-dir DIR");
}

bool storage_save_array(struct storage *storage, struct workspace *workspace, const char *name,
                        struct error *error)
{
    struct batch *batch =
        storage_can_save(storage, error) ? batch_create(storage, workspace, 1, error) : NULL;
    if (!batch)
        return false;
    batch->is_asked_for = true;
    const struct save *save = batch_add(batch, name, true);
    batch_save(batch);
    error_adopt(error, &save->draft.error);
    batch_destroy(batch);
    return !error_is_set(error);
}

static int select_due(const struct storage *storage, struct workspace *workspace,
                      struct candidate *due, int most)
{
    double until_ms = storage->is_saving_all ? AT_THE_STOP : clock_now_ms();
    return storage->is_stopped ? 0
                               : workspace_select(workspace, SCHEDULE_SAVE, 0, until_ms, due, most);
}

static int64_t count_failures(const struct workspace *workspace)
{
    int64_t count = 0;
    for (enum unsaved_reason reason = UNSAVED_DISK_FULL; reason < UNSAVED_REASON_COUNT; reason++)
        count += workspace->catalog.unsaved[reason].count;
    return count;
}

static void log_failures(const struct batch *batch)
{
    bool has_second_try = batch->storage->is_saving_all && !batch->storage->is_sharing_over;
    const struct save *first = NULL;
    int count = 0;
    for (const struct save *save = batch->saves; save < batch->saves + batch->count; save++) {
        if (!save->failure || (save->failure == UNSAVED_DISK_QUOTA && has_second_try))
            continue;
        first = first ? first : save;
        count++;
    }
    if (first)
        log_line("cannot save \"%s\"%s of workspace %s: %s", first->name,
                 count > 1 ? " and others" : "", batch->workspace->name,
                 first->draft.error.message);
}

/* Whether it got anywhere. A failure is logged once, and not at each new try. */
static bool save_due(struct storage *storage, struct workspace *workspace)
{
    struct candidate due[BATCH_MAX_ARRAYS];
    int count = select_due(storage, workspace, due, BATCH_MAX_ARRAYS);
    struct batch *batch = batch_create(storage, workspace, count, &(struct error){0});
    if (!batch)
        return false;
    int64_t bytes = 0;
    for (int i = 0; i < count && bytes < BATCH_BYTES; i++) {
        /* A large array would hold up the small ones before it. */
        struct save *save =
            bytes > 0 && due[i].bytes > BATCH_BYTES ? NULL : batch_add(batch, due[i].name, false);
        if (save) {
            save->yields_to_change = !due[i].is_overdue;
            bytes += due[i].bytes + 1;
        }
    }
    int64_t failures = count_failures(workspace);
    batch_save(batch);
    if (storage->is_saving_all || count_failures(workspace) > failures)
        log_failures(batch);
    batch_destroy(batch);
    return bytes > 0;
}

/* One batch at a time, so that workspaces take turns. */
void saver_run(void *context, void *subject)
{
    struct storage *storage = context;
    struct workspace *workspace = subject;
    if (save_due(storage, workspace)) {
        pool_add(storage->savers, &workspace->saver_item, workspace, workspace);
        return;
    }
    workspace->has_saver = false;
    workspace_release(workspace);
}

bool saver_start_due(struct storage *storage)
{
    bool is_busy = false;
    FOR_EACH_WORKSPACE (workspace, storage->workspaces) {
        bool has_saver = workspace->has_saver;
        if (!has_saver && select_due(storage, workspace, &(struct candidate){0}, 1)) {
            workspace->has_saver = true;
            has_saver = true;
            pool_add(storage->savers, &workspace->saver_item, workspace,
                     workspace_retain(workspace));
        }
        is_busy |= has_saver;
    }
    return is_busy;
}

static struct amount count_unsaved(struct storage *storage)
{
    struct amount total = {0};
    FOR_EACH_WORKSPACE (workspace, storage->workspaces) {
        for (enum unsaved_reason reason = 0; reason < UNSAVED_REASON_COUNT; reason++) {
            total.count += workspace->catalog.unsaved[reason].count;
            total.bytes += workspace->catalog.unsaved[reason].bytes;
        }
    }
    return total;
}

struct tally {
    int64_t bytes;
    int64_t written_before;
    double started_ms;
    int reports;
};

static void await_savers(struct storage *storage, struct tally *tally)
{
    for (; saver_start_due(storage); usleep(POLL_US)) {
        if (clock_now_ms() < tally->started_ms + (tally->reports + 1) * PROGRESS_INTERVAL_MS)
            continue;
        tally->reports++;
        int64_t written = smaller(storage->written_bytes - tally->written_before, tally->bytes);
        log_line("saving: %s of %s written, and %lld arrays to go", size_text(written).text,
                 size_text(tally->bytes).text, (long long)count_unsaved(storage).count);
    }
}

/* No array is lost for the sake of room that nobody has needed. */
static void end_sharing(struct storage *storage)
{
    storage->is_sharing_over = true;
    FOR_EACH_WORKSPACE (workspace, storage->workspaces) {
        pthread_mutex_lock(&workspace->lock);
        catalog_retry_saves(&workspace->catalog, UNSAVED_DISK_QUOTA);
        pthread_mutex_unlock(&workspace->lock);
    }
}

bool storage_save_all(struct storage *storage, struct error *error)
{
    struct amount all = count_unsaved(storage);
    if (!storage->folder || all.count == 0)
        return true;
    log_line("saving %lld arrays, %s in all", (long long)all.count, size_text(all.bytes).text);
    storage->is_saving_all = true;
    struct tally tally = {all.bytes, storage->written_bytes, clock_now_ms()};
    await_savers(storage, &tally);
    end_sharing(storage);
    await_savers(storage, &tally);
    int64_t lost = count_unsaved(storage).count;
    log_line("saved %lld arrays in %.1f s", (long long)(all.count - lost),
             (clock_now_ms() - tally.started_ms) / 1e3);
    return lost == 0 || fail(error, ERROR_INTERNAL, "%lld arrays were not saved", (long long)lost);
}
