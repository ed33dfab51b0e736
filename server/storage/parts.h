/* What the files of this folder share. */
#pragma once

#include "server/storage/item.h"
#include "server/storage/storage.h"

/* Arrays pass between the disk and a transfer in pieces that stay in the CPU's cache. */
#define PIECE_BYTES (256 * KIB)

/* The right to change one item, and to read it. It is taken before any lock. */
struct turn {
    struct item item;
    struct storage *storage;
    LIST_ENTRY(turn) link;
};

struct storage {
    const struct data_folder *folder;
    struct device *device;
    struct workspaces *workspaces;

    pthread_mutex_t lock; /* guards the rest; no other lock is taken under it */
    pthread_cond_t turn_ended;
    LIST_HEAD(, turn) turns;
    void *stored; /* a tree of the stored arrays whose files are still in place */
};

/* turn.c */
int item_compare(const struct item *a, const struct item *b);
struct turn turn_for(struct storage *storage, const struct workspace *workspace,
                     enum item_kind kind, const char *name);
void turn_take(struct turn *turn);
bool turn_try(struct turn *turn);
void turn_end(struct turn *turn);

/* stored.c */
/* Makes a new array a stored one, whose elements end the item's payload. */
bool stored_attach(struct storage *storage, struct workspace *workspace, const char *name,
                   struct array *array, struct checksum checksum, struct error *error);
/* Call it before a payload goes, since a job or a download may still need its elements. */
bool stored_detach(struct turn *turn, struct error *error);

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
bool restore_settings(const struct restoration *restoration, struct error *error);

/* Loads the smallest stored arrays, as far as is quick and leaves room for the others. */
void stored_load_some(struct storage *storage);
