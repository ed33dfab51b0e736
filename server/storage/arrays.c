/* Saving, restoring, deleting and expiring arrays. */

#include <math.h>
#include <stdlib.h>

#include "api/fields.h"
#include "api/formats/format.h"
#include "gpu/core/clock.h"
#include "gpu/core/log.h"
#include "gpu/exec/transfer.h"
#include "server/storage/parts.h"

static json_t *encode_time(double seconds)
{
    return seconds > 0 ? json_integer(llround(seconds * 1e6)) : json_null();
}

static double decode_time(const json_t *record, const char *key)
{
    return (double)json_integer_value(json_object_get(record, key)) / 1e6;
}

static json_t *encode_record(const struct array *array, double saved_at, double expires_at)
{
    return json_pack("{ss so so* so so}", "dtype", dtype_name(array->dtype), "shape",
                     document_shape(&array->shape), "columns",
                     array->columns ? describe_columns(array) : NULL, "saved_at_us",
                     encode_time(saved_at), "expires_at_us", encode_time(expires_at));
}

static bool decode_columns(const json_t *list, struct array *array, struct error *error)
{
    size_t count = json_array_size(list);
    if (count == 0 || (int64_t)count != shape_columns(&array->shape))
        return true;
    const char **names = (const char **)allocate_zeroed(count * sizeof *names, error);
    bool ok = names;
    for (size_t i = 0; ok && i < count; i++)
        ok = field_text(json_array_get(list, i), "a column", &names[i], error);
    ok = ok && array_name_columns(array, names, error);
    free((void *)names);
    return ok;
}

static struct array *decode_record(json_t *record, struct error *error)
{
    const char *dtype_text = NULL;
    json_t *extents = NULL;
    enum dtype dtype;
    struct shape shape;
    if (json_unpack(record, "{ss so}", "dtype", &dtype_text, "shape", &extents) != 0)
        return fail_null(error, ERROR_INVALID_DATA, "the record is not an array's");
    if (!dtype_parse(dtype_text, &dtype, error) || !field_shape(extents, "shape", &shape, error))
        return NULL;
    struct array *array = array_create(dtype, &shape, error);
    if (array && decode_columns(json_object_get(record, "columns"), array, error))
        return array;
    array_release(array);
    return NULL;
}

bool restore_array(const struct restoration *restoration, struct error *error)
{
    struct catalog *catalog = &restoration->workspace->catalog;
    const char *name = restoration->item->name;
    struct array *array = decode_record(restoration->record, error);
    bool ok = array &&
              stored_attach(restoration->storage, restoration->workspace, name, array,
                            restoration->checksum, error) &&
              catalog_add(catalog, name, array, error);
    if (ok) {
        struct keeping *keeping = catalog_keeping(catalog, name);
        keeping->saved = keeping->restored = array;
        keeping->saved_at = decode_time(restoration->record, "saved_at_us");
        keeping->saved_expires_at = decode_time(restoration->record, "expires_at_us");
        catalog_set_expiry(catalog, name, keeping->saved_expires_at);
    }
    array_release(array);
    return ok;
}

static bool read_array(void *transfer, void *bytes, size_t length, struct error *error)
{
    return transfer_read(transfer, bytes, length, error);
}

static bool write_encoded(struct encoder *encoder, struct file *draft, struct error *error)
{
    char *piece = allocate_zeroed(PIECE_BYTES, error);
    int64_t length = piece ? 1 : -1;
    while (length > 0) {
        length = encoder_read(encoder, piece, PIECE_BYTES, error);
        if (length > 0 && !file_write(draft, piece, (size_t)length, error))
            length = -1;
    }
    free(piece);
    return length == 0;
}

static bool write_files(struct turn *turn, struct array *array, const struct keeping *keeping,
                        struct error *error)
{
    struct transfer *transfer = transfer_from_device(turn->storage->device, array, error);
    struct encoder *encoder =
        transfer ? encoder_create(FORMAT_NPY, array->dtype, &array->shape,
                                  (struct array_source){read_array, transfer}, error)
                 : NULL;
    struct file draft = {-1};
    bool ok = encoder && item_begin(&turn->item, encoder_length(encoder), &draft, error) &&
              write_encoded(encoder, &draft, error);
    encoder_destroy(encoder);
    transfer_close(transfer);
    ok = ok && stored_detach(turn, error) &&
         item_commit(&turn->item, &draft,
                     encode_record(array, keeping->saved_at, keeping->expires_at), error);
    item_close(&turn->item, &draft);
    return ok;
}

/* A save that has been spoilt or removed behind our back will not return, so it needs no date. */
static bool write_expiry(const struct item *item, struct workspace *workspace, double expires_at,
                         struct error *error)
{
    struct keeping keeping = workspace_keeping(workspace, item->name);
    if (keeping.saved_at == 0 || keeping.saved_expires_at == expires_at)
        return true;
    struct error cause = {0};
    if (!item_amend(item, "expires_at_us", encode_time(expires_at), &cause) &&
        cause.code != ERROR_NOT_FOUND && cause.code != ERROR_INVALID_DATA)
        return error_adopt(error, &cause);
    pthread_mutex_lock(&workspace->lock);
    catalog_keeping(&workspace->catalog, item->name)->saved_expires_at = expires_at;
    pthread_mutex_unlock(&workspace->lock);
    return true;
}

/* An upload changes the expiry without waiting for the name's turn. */
static void catch_up_expiry(const struct item *item, struct workspace *workspace)
{
    struct error error = {0};
    if (!write_expiry(item, workspace, workspace_keeping(workspace, item->name).expires_at, &error))
        log_line("the save of \"%s\" of workspace %s keeps its old expiry: %s", item->name,
                 workspace->name, error.message);
}

/* The version is chosen in the name's turn, or a save could undo a delete or a newer save. */
static bool save(struct turn *turn, struct workspace *workspace, struct error *error)
{
    struct catalog *catalog = &workspace->catalog;
    const char *name = turn->item.name;
    struct keeping next = {.saved_at = clock_calendar_s()};
    pthread_mutex_lock(&workspace->lock);
    struct array *array = catalog_last_good(catalog, name);
    if (array) {
        array_retain(array);
        next.expires_at = catalog_keeping(catalog, name)->expires_at;
    }
    pthread_mutex_unlock(&workspace->lock);
    if (!array)
        return fail(error, ERROR_NOT_FOUND, "there is no array named \"%s\" to save", name);

    bool is_written = array->state == ARRAY_READY && workspace_await(workspace, array, INFINITY) &&
                      write_files(turn, array, &next, error);
    if (is_written) {
        pthread_mutex_lock(&workspace->lock);
        struct keeping *keeping = catalog_keeping(catalog, name);
        keeping->saved = catalog_last_good(catalog, name) == array ? array : NULL;
        keeping->saved_at = next.saved_at;
        keeping->saved_expires_at = next.expires_at;
        pthread_mutex_unlock(&workspace->lock);
        catch_up_expiry(&turn->item, workspace);
    }
    array_release(array);
    return !error_is_set(error);
}

bool storage_can_save(const struct storage *storage, struct error *error)
{
    return storage->folder || fail(error, ERROR_CONFLICT,
                                   "this daemon has nowhere to save; start it with --data-dir DIR");
}

bool storage_save_array(struct storage *storage, struct workspace *workspace, const char *name,
                        struct error *error)
{
    if (!storage_can_save(storage, error))
        return false;
    struct turn turn = turn_for(storage, workspace, ITEM_ARRAY, name);
    turn_take(&turn);
    bool ok = save(&turn, workspace, error);
    turn_end(&turn);
    return ok;
}

static bool remove_files(struct turn *turn, struct error *error)
{
    return !turn->item.folder || (stored_detach(turn, error) && item_remove(&turn->item, error));
}

bool storage_delete_array(struct storage *storage, struct workspace *workspace, const char *name,
                          struct error *error)
{
    struct turn turn = turn_for(storage, workspace, ITEM_ARRAY, name);
    turn_take(&turn);
    /* What could not be restored has no name, and must not be lost for that. */
    bool ok = (!workspace_has(workspace, name) || remove_files(&turn, error)) &&
              workspace_delete(workspace, name, error);
    turn_end(&turn);
    return ok;
}

bool storage_set_expiry(struct storage *storage, struct workspace *workspace, const char *name,
                        double expires_at, struct error *error)
{
    struct turn turn = turn_for(storage, workspace, ITEM_ARRAY, name);
    turn_take(&turn);
    bool ok = write_expiry(&turn.item, workspace, expires_at, error) &&
              workspace_set_expiry(workspace, name, expires_at, error);
    turn_end(&turn);
    return ok;
}

void storage_record_expiry(struct storage *storage, struct workspace *workspace, const char *name)
{
    struct keeping keeping = workspace_keeping(workspace, name);
    if (keeping.saved_at == 0 || keeping.saved_expires_at == keeping.expires_at)
        return;
    struct turn turn = turn_for(storage, workspace, ITEM_ARRAY, name);
    turn_take(&turn);
    catch_up_expiry(&turn.item, workspace);
    turn_end(&turn);
}

/* Names gathered under the workspaces' locks, to work on once those are released. */
struct chosen {
    struct workspace *workspace;
    char name[NAME_MAX_LENGTH + 1];
};

struct choice {
    struct buffer list;
    struct workspace *workspace;
};

static void choose(void *context, const char *name, const struct array *array,
                   const struct keeping *keeping)
{
    struct choice *choice = context;
    struct chosen *chosen = buffer_extend(&choice->list, sizeof *chosen);
    if (!chosen)
        return;
    chosen->workspace = workspace_retain(choice->workspace);
    snprintf(chosen->name, sizeof chosen->name, "%s", name);
}

/* Returns whether all went well. */
static bool for_each_chosen(struct storage *storage, workspace_visitor *choose_from,
                            storage_action *act, const char *verb)
{
    struct choice choice = {0};
    workspaces_visit(storage->workspaces, choose_from, &choice);
    bool ok = !choice.list.failed;
    const struct chosen *chosen = (const struct chosen *)choice.list.data;
    for (size_t left = choice.list.length / sizeof *chosen; left > 0; left--, chosen++) {
        struct error error = {0};
        if (!act(storage, chosen->workspace, chosen->name, &error)) {
            log_line("cannot %s \"%s\" of workspace %s: %s", verb, chosen->name,
                     chosen->workspace->name, error.message);
            ok = false;
        }
        workspace_release(chosen->workspace);
    }
    buffer_free(&choice.list);
    return ok;
}

static void choose_if_unsaved(void *choice, const char *name, const struct array *array,
                              const struct keeping *keeping)
{
    const struct array *good =
        catalog_last_good(&((struct choice *)choice)->workspace->catalog, name);
    if (good && good != keeping->saved)
        choose(choice, name, array, keeping);
}

static void choose_unsaved(void *choice, struct workspace *workspace)
{
    ((struct choice *)choice)->workspace = workspace;
    catalog_visit(&workspace->catalog, choose_if_unsaved, choice);
}

bool storage_save_all(struct storage *storage, struct error *error)
{
    return for_each_chosen(storage, choose_unsaved, storage_save_array, "save") ||
           fail(error, ERROR_INTERNAL, "not every array was saved");
}

static void choose_expired(void *choice, struct workspace *workspace)
{
    ((struct choice *)choice)->workspace = workspace;
    catalog_visit_expired(&workspace->catalog, clock_calendar_s(), choose, choice);
}

/* The name goes first, to free the memory whatever the disk does. Its record is past its date. */
static bool expire(struct storage *storage, struct workspace *workspace, const char *name,
                   struct error *error)
{
    struct turn turn = turn_for(storage, workspace, ITEM_ARRAY, name);
    if (!turn_try(&turn))
        return true;
    pthread_mutex_lock(&workspace->lock);
    const struct keeping *keeping = catalog_keeping(&workspace->catalog, name);
    bool is_gone = keeping && keeping_has_expired(keeping, clock_calendar_s()) &&
                   catalog_delete(&workspace->catalog, name, error);
    pthread_mutex_unlock(&workspace->lock);
    if (is_gone) {
        log_line("\"%s\" of workspace %s has expired", name, workspace->name);
        remove_files(&turn, error);
    }
    turn_end(&turn);
    return !error_is_set(error);
}

void storage_expire(struct storage *storage)
{
    for_each_chosen(storage, choose_expired, expire, "expire");
}
