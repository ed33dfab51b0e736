#include "server/storage/batch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/formats/format.h"
#include "gpu/base/clock.h"
#include "gpu/exec/transfer.h"

struct batch *batch_create(struct storage *storage, struct workspace *workspace, int capacity,
                           struct error *error)
{
    struct batch *batch =
        allocate_zeroed(sizeof *batch + (size_t)capacity * sizeof(struct save), error);
    if (batch)
        *batch = (struct batch){storage, workspace};
    return batch;
}

struct save *batch_add(struct batch *batch, const char *name, bool may_wait)
{
    struct save *save = &batch->saves[batch->count];
    stpcpy(save->name, name);
    save->turn = turn_for(batch->storage, batch->workspace, ITEM_ARRAY, save->name);
    save->draft.item = save->turn.item;
    save->replaced = -1;
    if (may_wait && batch->count == 0)
        turn_take(&save->turn);
    else if (!turn_try(&save->turn))
        return NULL;
    batch->count++;
    return save;
}

void batch_destroy(struct batch *batch)
{
    for (int i = 0; i < batch->count; i++)
        turn_end(&batch->saves[i].turn);
    free(batch);
}

static void count_claim(struct batch *batch, struct save *save, int64_t bytes)
{
    batch->workspace->catalog.saved_bytes += bytes - save->claimed_bytes;
    batch->storage->commons->saved_bytes += bytes - save->claimed_bytes;
    save->claimed_bytes = bytes;
}

/* A large draft takes its space as it begins, so the next claim finds that gone. */
static bool claim_space(struct batch *batch, struct save *save, int64_t old_bytes)
{
    struct storage *storage = batch->storage;
    int64_t growth = save->version.bytes - old_bytes;
    pthread_mutex_lock(&storage->claiming);
    save->failure = space_check(storage, batch->workspace, growth, &save->draft.error);
    save->has_draft = save->failure == UNSAVED_NOT;
    bool ok = save->has_draft && draft_begin(&save->draft, save->version.bytes);
    count_claim(batch, save, ok ? larger(growth, 0) : 0);
    pthread_mutex_unlock(&storage->claiming);
    return ok;
}

static bool may_go_on(const struct batch *batch, const struct save *save, struct error *error)
{
    bool is_needless =
        save->turn.is_wanted || (save->yields_to_change && save->turn.saving->is_superseded);
    return batch->is_asked_for ||
           (!is_needless && !batch->storage->is_stopped &&
            permission_holds(batch->permission, &(struct error){0})) ||
           fail(error, ERROR_CANCELLED, "the save was given up");
}

static bool read_array(void *transfer, void *bytes, size_t length, struct error *error)
{
    return transfer_read(transfer, bytes, length, error);
}

static void write_payload(struct batch *batch, struct save *save, struct encoder *encoder)
{
    struct error *error = &save->draft.error;
    size_t capacity = (size_t)smaller(save->version.bytes, PIECE_BYTES);
    char *piece = allocate_zeroed(capacity, error);
    for (int64_t left = save->version.bytes; piece && left > 0 && may_go_on(batch, save, error);) {
        int64_t length = encoder_read(encoder, piece, capacity, error);
        if (length < 0 || !file_write(&save->draft.payload, piece, (size_t)length, error))
            break;
        batch->storage->written_bytes += length;
        left -= length;
    }
    free(piece);
}

static void write_draft(struct batch *batch, struct save *save, int64_t old_bytes)
{
    struct array *array = save->turn.saving;
    struct error *error = &save->draft.error;
    workspace_await(batch->workspace, array, INFINITY);
    struct transfer *transfer = transfer_from_device(batch->storage->device, array, error);
    struct encoder *encoder =
        transfer ? encoder_create(FORMAT_NPY, array->dtype, &array->shape,
                                  (struct array_source){read_array, transfer}, error)
                 : NULL;
    save->version.bytes = encoder ? encoder_length(encoder) : 0;
    if (encoder && claim_space(batch, save, old_bytes)) {
        write_payload(batch, save, encoder);
        draft_end(&save->draft, arrays_encode_record(array, &save->version));
        save->replaced = old_bytes > 0 ? file_hold(item_payload(&save->turn.item)) : -1;
    }
    encoder_destroy(encoder);
    transfer_close(transfer);
}

static bool has_files(const struct save *save)
{
    struct error error = {0};
    json_decref(item_read(&save->turn.item, &(struct checksum){0}, &error));
    return !error_is_set(&error);
}

/* The version is chosen in the name's turn, or a save could undo a delete or a newer save. */
static void draft(struct batch *batch, struct save *save)
{
    struct workspace *workspace = batch->workspace;
    pthread_mutex_lock(&workspace->lock);
    struct array *array = catalog_last_good(&workspace->catalog, save->name);
    struct keeping keeping = catalog_keeping(&workspace->catalog, save->name);
    bool is_ready = array && array->state == ARRAY_READY;
    if (is_ready) {
        save->version =
            (struct saved_version){array->serial, clock_calendar_s(), keeping.expires_at};
        turn_set_saving(&save->turn, array_retain(array));
    }
    pthread_mutex_unlock(&workspace->lock);
    if (!array)
        error_set(&save->draft.error, ERROR_NOT_FOUND, "there is no array named \"%s\" to save",
                  save->name);
    if (!is_ready)
        return;
    if (array->serial != keeping.saved.serial || !has_files(save))
        write_draft(batch, save, keeping.saved.bytes);
    turn_let_go(&save->turn);
}

static void fail_all(struct draft *const *drafts, int count, const struct error *error)
{
    for (int i = 0; i < count; i++)
        error_adopt(&drafts[i]->error, error);
}

/* From now on, a newer version needs a mark. One that is there already needs it first. */
static void expect(struct batch *batch, struct draft *const *drafts, int count)
{
    struct workspace *workspace = batch->workspace;
    pthread_mutex_lock(&workspace->lock);
    for (int i = 0; i < count; i++) {
        const struct save *save = CONTAINER_OF(drafts[i], struct save, draft);
        bool is_latest =
            catalog_last_good(&workspace->catalog, save->name)->serial == save->version.serial;
        if (!error_is_set(&drafts[i]->error))
            catalog_set_mark_state(&workspace->catalog, save->name,
                                   is_latest ? MARK_ARMED : MARK_DUE);
    }
    pthread_mutex_unlock(&workspace->lock);
}

static void commit(struct batch *batch, struct draft *const *drafts, int count)
{
    struct workspace *workspace = batch->workspace;
    struct error error = {0};
    pthread_mutex_lock(&workspace->marking);
    if (marks_write_due(batch->storage, workspace, &error)) {
        expect(batch, drafts, count);
        marks_write_due(batch->storage, workspace, &error);
    }
    fail_all(drafts, count, &error);
    drafts_commit(drafts, count);
    for (int i = 0; i < count; i++) {
        if (!error_is_set(&drafts[i]->error))
            marks_remove(&drafts[i]->item, workspace, &drafts[i]->error);
    }
    items_sync_marks(&drafts[0]->item, &error);
    fail_all(drafts, count, &error);
    pthread_mutex_unlock(&workspace->marking);
}

static void meet_precondition(struct batch *batch, struct draft *const *drafts, int count)
{
    struct storage *storage = batch->storage;
    struct error error = {0};
    if (storage->precondition &&
        !storage->precondition(storage->precondition_context, batch->workspace->name, &error))
        fail_all(drafts, count, &error);
}

static void conclude(struct batch *batch, struct save *save)
{
    struct workspace *workspace = batch->workspace;
    enum error_code code = save->draft.error.code;
    bool is_saved = save->has_draft && code == ERROR_NONE;
    if (save->has_draft)
        draft_close(&save->draft);
    file_let_go(save->replaced);
    if (code != ERROR_NONE && code != ERROR_CANCELLED && code != ERROR_NOT_FOUND && !save->failure)
        save->failure = code == ERROR_STORAGE_FULL ? UNSAVED_DISK_FULL : UNSAVED_ERROR;
    pthread_mutex_lock(&workspace->lock);
    if (is_saved)
        catalog_note_saved(&workspace->catalog, save->name, save->version, false);
    else if (save->failure)
        catalog_note_unsaved(&workspace->catalog, save->name, save->failure,
                             batch->storage->is_saving_all);
    pthread_mutex_unlock(&workspace->lock);
    count_claim(batch, save, 0);
    if (is_saved)
        arrays_catch_up_expiry(&save->turn.item, workspace);
}

void batch_save(struct batch *batch)
{
    struct draft *drafts[BATCH_MAX_ARRAYS];
    int count = 0;
    for (struct save *save = batch->saves; save < batch->saves + batch->count; save++) {
        draft(batch, save);
        if (save->has_draft && !error_is_set(&save->draft.error) &&
            stored_detach(&save->turn, &save->draft.error))
            drafts[count++] = &save->draft;
    }
    if (count > 0) {
        drafts_sync(drafts, count);
        meet_precondition(batch, drafts, count);
        commit(batch, drafts, count);
    }
    for (int i = 0; i < batch->count; i++)
        conclude(batch, &batch->saves[i]);
}
