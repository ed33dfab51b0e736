/* What the files of this folder share. */
#pragma once

#include "gpu/base/permission.h"
#include "server/storage/item.h"
#include "server/storage/storage.h"

/* Arrays pass between the disk and a transfer in pieces that stay in the CPU's cache. */
#define PIECE_BYTES (256 * KIB)

/* The right to change one item, to read it, and to move its array. It is taken before any lock. */
struct turn {
    struct item item;
    struct storage *storage;
    LIST_ENTRY(turn) link;
    atomic_bool is_wanted; /* by someone who will delete the item */
    struct array *saving;  /* this and the next change under the storage's lock */
    bool is_letting_go;
};

struct storage {
    const struct data_folder *folder;
    struct storage_options options;
    struct device *device;
    struct workspaces *workspaces;
    struct catalog_commons *commons;
    storage_precondition *precondition;
    void *precondition_context;
    struct buffer unread; /* see unread.c; it grows only at the start */

    struct pool *expirer;
    struct pool *savers;
    atomic_bool is_saving_all;
    atomic_bool is_sharing_over; /* at a stop, once every workspace has had its share of the disk */
    atomic_bool is_stopped;
    _Atomic int64_t written_bytes;
    pthread_mutex_t claiming; /* held while a save claims its space on the disk */
    pthread_rwlock_t room;    /* see room.c */

    pthread_mutex_t lock; /* guards the rest; no other lock is taken under it */
    pthread_cond_t turns_changed;
    LIST_HEAD(, turn) turns;
    void *stored; /* a tree of the stored arrays whose files are still in place */
};

/* turn.c */
int item_compare(const struct item *a, const struct item *b);
struct turn turn_for(struct storage *storage, const struct workspace *workspace,
                     enum item_kind kind, const char *name);
void turn_take(struct turn *turn);
/* The same, but a save that nobody has asked for gives way. */
void turn_take_to_delete(struct turn *turn);
bool turn_try(struct turn *turn);
void turn_end(struct turn *turn);
/* The first takes a reference to the array that its holder saves, and the second releases it. */
void turn_set_saving(struct turn *turn, struct array *array);
void turn_let_go(struct turn *turn);
/* Waits for the saves that keep a replaced version in memory, in that workspace or, if NULL, any.
 */
void turns_await_superseded(struct storage *storage, const struct workspace *workspace);

/* stored.c */
/* Gives an array the item's payload as its origin, whose last bytes are its elements. */
bool stored_attach(struct storage *storage, struct workspace *workspace, const char *name,
                   struct array *array, struct checksum checksum, struct error *error);
/* Call it before a payload goes, since a job or a download may still need its elements. */
bool stored_detach(struct turn *turn, struct error *error);
/* For an array that is or was stored: the workspace that pays for it. */
struct workspace *stored_workspace(struct array *array);
/* For an array that is or was stored: makes it ready, if there is room as things are. */
bool stored_load(struct array *array, struct permission permission, struct error *error);
/* Makes the name's array a stored one, if the disk has it and nothing has pinned it. */
void stored_unload(struct turn *turn, struct workspace *workspace);
/* Loads the smallest stored arrays, as far as is quick and leaves room for the others. */
void stored_load_some(struct storage *storage);

/* marks.c. Both hold the workspace's `marking`. */
bool marks_write_due(struct storage *storage, struct workspace *workspace, struct error *error);
/* Removes the name's mark, unless a newer version has come. It is still to be synced. */
bool marks_remove(const struct item *item, struct workspace *workspace, struct error *error);

/* unread.c */
/* At the start. It marks an array's save as outdated. */
bool unread_add(struct storage *storage, const struct item *item, struct error *error);
/* Removes the item's files if it is one of those. Returns whether it did. */
bool unread_remove(struct turn *turn, struct error *error);

/* arrays.c */
json_t *arrays_encode_record(const struct array *array, const struct saved_version *saved);
/* An upload changes the expiry without waiting for the name's turn. This has the turn. */
void arrays_catch_up_expiry(const struct item *item, struct workspace *workspace);
/* Deletes it if its time is up and its turn is free. Returns whether it did. */
bool arrays_expire_one(struct storage *storage, struct workspace *workspace, const char *name);

/* kernels.c. Fills in a kernel's source from its text, and from what kernel_encode_options gave. */
bool kernels_decode_source(struct registered_kernel *kernel, json_t *options, const char *text,
                           size_t length, const char *signature, struct error *error);

/* expirer.c. This and saver_run are pools' functions, of the storage and a workspace. */
void expirer_run(void *context, void *subject);
/* For the main thread. */
void expirer_start_due(struct storage *storage);

/* space.c. Why the workspace's saves may not grow by so much, if they may not. Holds `claiming`. */
enum unsaved_reason space_check(struct storage *storage, const struct workspace *workspace,
                                int64_t growth, struct error *error);

/* saver.c */
void saver_run(void *context, void *subject);
/* For the main thread. Returns whether any saver is at work. */
bool saver_start_due(struct storage *storage);

/* Each puts what a record describes in its workspace, at the start. */
struct restoration {
    struct storage *storage;
    struct workspace *workspace;
    const struct item *item;
    json_t *record;
    struct checksum checksum;
};

bool restore_array(const struct restoration *restoration, struct error *error);
bool restore_kernel(const struct restoration *restoration, struct error *error);
bool restore_function(const struct restoration *restoration, struct error *error);
bool restore_settings(const struct restoration *restoration, struct error *error);
