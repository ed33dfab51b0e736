/* Saves some arrays of one workspace together, so that they share the waits for the disk. */
#pragma once

#include "server/storage/parts.h"

#define BATCH_MAX_ARRAYS 256
/* An array that takes it past this size is its last. */
#define BATCH_BYTES (64 * MIB)

struct save {
    char name[NAME_MAX_LENGTH + 1];
    struct turn turn;
    bool yields_to_change; /* it is given up as soon as its version is superseded */

    bool has_draft;
    struct draft draft; /* its error is the save's, and ERROR_CANCELLED if it was given up */
    enum unsaved_reason failure;
    struct saved_version version;
    int64_t claimed_bytes;
    int replaced; /* from file_hold */
};

struct batch {
    struct storage *storage;
    struct workspace *workspace;
    bool is_asked_for;            /* then it is never given up */
    struct permission permission; /* otherwise */
    int count;
    struct save saves[];
};

struct batch *batch_create(struct storage *storage, struct workspace *workspace, int capacity,
                           struct error *error);
/* Takes the name's turn. NULL if another has it; only the first of a batch may wait for that. */
struct save *batch_add(struct batch *batch, const char *name, bool may_wait);
/* Each name's last good version, unless the disk has that already. */
void batch_save(struct batch *batch);
/* Ends the turns. */
void batch_destroy(struct batch *batch);
