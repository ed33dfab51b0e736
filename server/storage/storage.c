#include <stdlib.h>

#include "gpu/core/log.h"
#include "server/storage/parts.h"

static bool (*const restorers[])(const struct restoration *restoration, struct error *error) = {
    [ITEM_ARRAY] = restore_array,
    [ITEM_KERNEL] = restore_kernel,
    [ITEM_SETTINGS] = restore_settings,
};

static void restore(void *storage, const struct item *item)
{
    struct error error = {0};
    struct restoration restoration = {storage, .item = item};
    restoration.record = item->kind == ITEM_SETTINGS
                             ? record_read(item_record(item), &error)
                             : item_read(item, &restoration.checksum, &error);
    if (restoration.record)
        restoration.workspace =
            workspace_open(restoration.storage->workspaces, item->workspace, &error);
    if (restoration.workspace)
        restorers[item->kind](&restoration, &error);
    workspace_release(restoration.workspace);
    json_decref(restoration.record);

    if (error.code == ERROR_NOT_FOUND && item->kind != ITEM_SETTINGS)
        item_remove(item, &error);
    else if (error.code == ERROR_INVALID_DATA)
        item_set_aside(item, &error);
    else if (error_is_set(&error))
        log_line("cannot restore %s, which stays as it is: %s", item_record(item).text,
                 error.message);
}

struct storage *storage_open(const struct data_folder *folder, struct device *device,
                             struct workspaces *workspaces, struct error *error)
{
    struct storage *storage = allocate_zeroed(sizeof *storage, error);
    if (!storage)
        return NULL;
    storage->folder = folder;
    storage->device = device;
    storage->workspaces = workspaces;
    pthread_mutex_init(&storage->lock, NULL);
    pthread_cond_init(&storage->turn_ended, NULL);
    if (folder) {
        items_visit(folder, restore, storage);
        storage_expire(storage);
        stored_load_some(storage);
    }
    return storage;
}

void storage_close(struct storage *storage)
{
    if (!storage)
        return;
    pthread_cond_destroy(&storage->turn_ended);
    pthread_mutex_destroy(&storage->lock);
    free(storage);
}
