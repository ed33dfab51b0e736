/*
 * One workspace's names. A name holds a short list of versions: the last good one, then those that
 * queued jobs will produce. The catalog also knows what the disk has of each name, and so which
 * names are next to be saved, to leave the device and to expire.
 *
 * Nothing here locks; the workspace's lock guards it all. The worker takes that lock for every job,
 * so no call takes long, however many names there are.
 */
#pragma once

#include "api/keeping.h"
#include "gpu/array/name.h"
#include "gpu/base/buffer.h"
#include "gpu/base/fair_share.h"
#include "gpu/device/array.h"
#include "server/workspace/timeline.h"

/* Such a name is listed only on request, and saved only at a stop or to make room. */
#define TEMPORARY_PREFIX "gpujob_tmp_"
/* When those are due. */
#define AT_THE_STOP 1e300

/* What all catalogs share. Any thread may read it. */
struct catalog_commons {
    double save_delay_ms;     /* 0 if there is nowhere to save */
    bool is_restoring;        /* then nothing is refused for its size */
    bool quotas_bound_disk;   /* there is a disk, and no quota of its own for it */
    struct fair_share memory; /* on the host, for names, their columns, and kernels */
    _Atomic int64_t saved_bytes;
    atomic_int marks_due;
};

enum schedule {
    SCHEDULE_EXPIRY, /* by clock_calendar_s */
    SCHEDULE_SAVE,   /* of unsaved arrays, by clock_now_ms */
    SCHEDULE_USE,    /* when each ready array was last used, likewise */
    SCHEDULE_COUNT
};

struct atomic_amount {
    _Atomic int64_t count;
    _Atomic int64_t bytes;
};

/* Its owner sets the first three fields. Any thread may read the atomic ones. */
struct catalog {
    struct catalog_commons *commons;
    struct account *account; /* which pays for columns' names too */
    const char *workspace;   /* its name, for messages */

    RB_HEAD(name_tree, name_entry) entries;
    struct timeline schedules[SCHEDULE_COUNT];
    LIST_HEAD(, name_entry) unmarked;
    atomic_int marks_due;

    _Atomic int64_t name_count;
    _Atomic int64_t host_bytes;
    _Atomic int64_t named_bytes; /* each name in full, wherever it is, and even if pending */
    _Atomic int64_t saved_bytes;
    _Atomic int64_t outdated_count;
    struct atomic_amount ready;
    struct atomic_amount unsaved[UNSAVED_REASON_COUNT];
};

bool catalog_is_temporary(const char *name);

/* Names and versions. An array that these give is borrowed. */

/* The newest version, finished or not, for a job to read. ERROR_NOT_FOUND or ERROR_OUTDATED. */
struct array *catalog_read(struct catalog *catalog, const char *name, struct error *error);
/* Appends a reference to each version, the newest first, as a `struct array *`. */
bool catalog_versions(struct catalog *catalog, const char *name, struct buffer *arrays,
                      struct error *error);
/* Fails with ERROR_NOT_FOUND. */
bool catalog_require(struct catalog *catalog, const char *name, struct error *error);
bool catalog_has(struct catalog *catalog, const char *name);
/* The version that is ready, stored or outdated, if there is one. */
struct array *catalog_last_good(struct catalog *catalog, const char *name);
/* Says when the version on disk was saved, and what to do about it. Returns false. */
bool catalog_fail_outdated(struct catalog *catalog, const char *name, struct error *error);

/* Adds a version. One that is ready supersedes all earlier ones, which never regain the name. */
bool catalog_add(struct catalog *catalog, const char *name, struct array *array,
                 struct error *error);
/* For a version whose state has changed. Does nothing if it has been superseded. */
void catalog_settle(struct catalog *catalog, const char *name, const struct array *array);
/* Puts a ready version just before a pending one, unless that has been superseded. */
bool catalog_insert(struct catalog *catalog, const char *name, struct array *array,
                    const struct array *pending, struct error *error);

bool catalog_delete(struct catalog *catalog, const char *name, struct error *error);
void catalog_clear(struct catalog *catalog);

/* Counts host memory that the workspace keeps. A negative amount gives some back. */
bool catalog_charge(struct catalog *catalog, int64_t bytes, struct error *error);

/* Listing. */

/* A name's newest version, in a form that can be described once the lock is released. */
struct listed_array {
    char name[NAME_MAX_LENGTH + 1];
    struct array array;
    struct keeping keeping;
    struct array *holder; /* a reference to whatever has its columns, or NULL; release it */
};

bool catalog_describe(struct catalog *catalog, const char *name, struct listed_array *listed,
                      struct error *error);
/* Up to `most`, in order of name, of those after `after` that start with `prefix`. */
int catalog_list(struct catalog *catalog, const char *after, const char *prefix,
                 struct listed_array *listed, int most);

struct candidate {
    char name[NAME_MAX_LENGTH + 1];
    double time;
    int64_t bytes;
    bool is_overdue; /* it keeps changing, and has long been unsaved */
};

/* The first few whose time is past `after`, up to `until`. Pinned arrays have no time of use. */
int catalog_select(struct catalog *catalog, enum schedule schedule, double after, double until,
                   struct candidate *candidates, int most);

/* Keeping. These do nothing, or give zeros, if there is no such name. */

struct keeping catalog_keeping(struct catalog *catalog, const char *name);
void catalog_set_expiry(struct catalog *catalog, const char *name, double expires_at);
/* What the disk now has. `is_restored` if the start found it there. */
void catalog_note_saved(struct catalog *catalog, const char *name, struct saved_version saved,
                        bool is_restored);
/* A save has failed. With `is_final`, no other is scheduled. */
void catalog_note_unsaved(struct catalog *catalog, const char *name, enum unsaved_reason reason,
                          bool is_final);
/* Schedules those again that failed for that reason. It visits every name, so it is for a stop. */
void catalog_retry_saves(struct catalog *catalog, enum unsaved_reason reason);

struct keeping_totals catalog_totals(const struct catalog *catalog);

/* Marks: server/storage/marks.c has the rules. */

enum mark_state {
    MARK_NEEDLESS, /* the disk has no save, or one that is marked as outdated */
    MARK_ARMED,    /* it has the last good version, so the next one makes a mark due */
    MARK_DUE,
};

enum mark_state catalog_mark_state(struct catalog *catalog, const char *name);
void catalog_set_mark_state(struct catalog *catalog, const char *name, enum mark_state state);
int catalog_list_marks_due(struct catalog *catalog, struct candidate *candidates, int most);
