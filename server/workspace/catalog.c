#include "server/workspace/catalog.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/timestamp.h"
#include "gpu/base/clock.h"
#include "gpu/base/suggestion.h"
#include "server/workspace/column_charge.h"

#define MAX_NAMES_TO_SUGGEST_FROM 64
/* About what a name, its version and its place on disk take of the host's memory. */
#define NAME_HOST_BYTES KIB
/* In units of the save delay: 3 minutes and 12 seconds, by default. */
#define OVERDUE_DELAYS 45
#define RETRY_DELAYS 3
/* A full quota that others have pushed to the disk, and another on the device. */
#define QUOTAS_KEPT 2

struct version {
    struct array *array;
    TAILQ_ENTRY(version) link;
};

/* What a name adds to the catalog's totals. */
struct standing {
    int64_t bytes;
    int64_t saved_bytes;
    bool is_ready;
    bool is_outdated;
    enum unsaved_reason unsaved;
};

/* Never without a version. */
struct name_entry {
    const char *name;
    RB_ENTRY(name_entry) link;
    TAILQ_HEAD(version_list, version) versions; /* oldest first */
    struct moment moments[SCHEDULE_COUNT];
    struct standing standing;
    int64_t largest_bytes; /* at least that of each version */

    struct saved_version saved;
    uint64_t restored;
    enum unsaved_reason failure; /* of the last save, if that failed */
    double unsaved_since_ms;     /* or since the last save ended; 0 while it is saved */
    double changed_ms;
    enum mark_state mark;
    LIST_ENTRY(name_entry) unmarked_link;
    char text[];
};

static int compare_names(const struct name_entry *a, const struct name_entry *b)
{
    return strcmp(a->name, b->name);
}

RB_GENERATE_INTERNAL(name_tree, name_entry, link, compare_names,
                     static inline __attribute__((unused)))

static struct name_entry *find_entry(struct catalog *catalog, const char *name)
{
    return RB_FIND(name_tree, &catalog->entries, &(struct name_entry){name});
}

static struct name_entry *first_from(struct catalog *catalog, const char *name)
{
    return RB_NFIND(name_tree, &catalog->entries, &(struct name_entry){name});
}

/* Among many names, only its neighbours in order are worth the time. */
static void suggest(struct catalog *catalog, struct suggestion *suggestion)
{
    struct name_entry *after = first_from(catalog, suggestion->typed);
    struct name_entry *before =
        after ? RB_PREV(name_tree, NULL, after) : RB_MAX(name_tree, &catalog->entries);
    for (int seen = 0; seen < MAX_NAMES_TO_SUGGEST_FROM && before; seen++) {
        suggestion_consider(suggestion, before->name);
        before = RB_PREV(name_tree, NULL, before);
    }
    for (int seen = 0; seen < MAX_NAMES_TO_SUGGEST_FROM && after; seen++) {
        suggestion_consider(suggestion, after->name);
        after = RB_NEXT(name_tree, NULL, after);
    }
}

static struct name_entry *require_entry(struct catalog *catalog, const char *name,
                                        struct error *error)
{
    struct name_entry *entry = find_entry(catalog, name);
    if (entry)
        return entry;
    struct suggestion suggestion = {.typed = name};
    suggest(catalog, &suggestion);
    return fail_null(error, ERROR_NOT_FOUND, "there is no array named \"%s\" in workspace \"%s\"%s",
                     name, catalog->workspace, suggestion.text);
}

static struct array *newest(const struct name_entry *entry)
{
    assert(!TAILQ_EMPTY(&entry->versions));
    return TAILQ_LAST(&entry->versions, version_list)->array;
}

static struct array *last_good(const struct name_entry *entry)
{
    const struct version *oldest = TAILQ_FIRST(&entry->versions);
    return oldest && oldest->array->state != ARRAY_PENDING ? oldest->array : NULL;
}

static void schedule(struct catalog *catalog, struct name_entry *entry, enum schedule which,
                     double time)
{
    timeline_move(&catalog->schedules[which], &entry->moments[which], time);
}

static void note_use(struct catalog *catalog, struct name_entry *entry)
{
    bool may_leave = entry->standing.is_ready && catalog->commons->save_delay_ms > 0;
    schedule(catalog, entry, SCHEDULE_USE, may_leave ? clock_now_ms() : 0);
}

bool catalog_is_temporary(const char *name)
{
    return strncmp(name, TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX)) == 0;
}

static enum unsaved_reason why_unsaved(const struct catalog *catalog,
                                       const struct name_entry *entry)
{
    const struct array *good = last_good(entry);
    if (!good || good->serial == entry->saved.serial)
        return UNSAVED_NOT;
    if (catalog->commons->save_delay_ms == 0)
        return UNSAVED_NO_DATA_DIR;
    if (catalog_is_temporary(entry->name))
        return UNSAVED_TEMPORARY;
    return entry->failure ? entry->failure : UNSAVED_RECENT;
}

static double overdue_ms(const struct catalog *catalog, const struct name_entry *entry)
{
    return entry->unsaved_since_ms + OVERDUE_DELAYS * catalog->commons->save_delay_ms;
}

static double save_time(const struct catalog *catalog, const struct name_entry *entry)
{
    double delay_ms = catalog->commons->save_delay_ms;
    switch (entry->standing.unsaved) {
    case UNSAVED_NOT:
    case UNSAVED_NO_DATA_DIR:
        return 0;
    case UNSAVED_TEMPORARY:
        return AT_THE_STOP;
    case UNSAVED_RECENT:
        return fmin(entry->changed_ms + delay_ms, overdue_ms(catalog, entry));
    default:
        return fmin(
            fmax(entry->changed_ms + delay_ms, entry->unsaved_since_ms + RETRY_DELAYS * delay_ms),
            overdue_ms(catalog, entry));
    }
}

/* Readers take no lock, so a total that stays the same is not touched. */
static void shift(_Atomic int64_t *total, int64_t change)
{
    if (change != 0)
        *total += change;
}

static void recount(struct catalog *catalog, const struct standing *before,
                    const struct standing *after)
{
    shift(&catalog->ready.count, after->is_ready - before->is_ready);
    shift(&catalog->ready.bytes, after->is_ready * after->bytes - before->is_ready * before->bytes);
    shift(&catalog->outdated_count, after->is_outdated - before->is_outdated);
    shift(&catalog->saved_bytes, after->saved_bytes - before->saved_bytes);
    shift(&catalog->commons->saved_bytes, after->saved_bytes - before->saved_bytes);
    for (enum unsaved_reason reason = UNSAVED_RECENT; reason < UNSAVED_REASON_COUNT; reason++) {
        bool is = after->unsaved == reason;
        bool was = before->unsaved == reason;
        shift(&catalog->unsaved[reason].count, is - was);
        shift(&catalog->unsaved[reason].bytes, is * after->bytes - was * before->bytes);
    }
}

/* Brings the totals and the time of its next save in line with the entry. */
static void refresh(struct catalog *catalog, struct name_entry *entry)
{
    const struct array *good = last_good(entry);
    struct standing standing = {
        .bytes = good ? array_bytes(good) : 0,
        .saved_bytes = entry->saved.bytes,
        .is_ready = good && good->state == ARRAY_READY,
        .is_outdated = good && good->state == ARRAY_OUTDATED,
        .unsaved = why_unsaved(catalog, entry),
    };
    recount(catalog, &entry->standing, &standing);
    entry->standing = standing;
    if (standing.unsaved == UNSAVED_NOT)
        entry->unsaved_since_ms = 0;
    else if (entry->unsaved_since_ms == 0)
        entry->unsaved_since_ms = clock_now_ms();
    schedule(catalog, entry, SCHEDULE_SAVE, save_time(catalog, entry));
}

static void set_mark(struct catalog *catalog, struct name_entry *entry, enum mark_state state)
{
    int change = (state == MARK_DUE) - (entry->mark == MARK_DUE);
    entry->mark = state;
    if (change == 0)
        return;
    if (change > 0)
        LIST_INSERT_HEAD(&catalog->unmarked, entry, unmarked_link);
    else
        LIST_REMOVE(entry, unmarked_link);
    catalog->marks_due += change;
    catalog->commons->marks_due += change;
}

bool catalog_fail_outdated(struct catalog *catalog, const char *name, struct error *error)
{
    return fail(error, ERROR_OUTDATED,
                "the newest version of \"%s\" was lost when the daemon stopped, and the disk has "
                "one from %s; accept that with POST /v1/arrays/NAME/restore, or overwrite or "
                "delete the array",
                name, timestamp_text(catalog_keeping(catalog, name).saved.saved_at).text);
}

struct array *catalog_read(struct catalog *catalog, const char *name, struct error *error)
{
    struct name_entry *entry = require_entry(catalog, name, error);
    if (!entry ||
        (newest(entry)->state == ARRAY_OUTDATED && !catalog_fail_outdated(catalog, name, error)))
        return NULL;
    note_use(catalog, entry);
    return newest(entry);
}

bool catalog_versions(struct catalog *catalog, const char *name, struct buffer *arrays,
                      struct error *error)
{
    struct name_entry *entry = require_entry(catalog, name, error);
    if (!entry)
        return false;
    note_use(catalog, entry);
    struct version *version = NULL;
    TAILQ_FOREACH_REVERSE (version, &entry->versions, version_list, link) {
        buffer_append(arrays, &version->array, sizeof version->array);
        if (arrays->failed)
            return fail_host_memory(error);
        array_retain(version->array);
    }
    return true;
}

bool catalog_require(struct catalog *catalog, const char *name, struct error *error)
{
    return require_entry(catalog, name, error);
}

bool catalog_has(struct catalog *catalog, const char *name)
{
    return find_entry(catalog, name);
}

struct array *catalog_last_good(struct catalog *catalog, const char *name)
{
    const struct name_entry *entry = find_entry(catalog, name);
    return entry ? last_good(entry) : NULL;
}

bool catalog_charge(struct catalog *catalog, int64_t bytes, struct error *error)
{
    struct catalog_commons *commons = catalog->commons;
    if (bytes <= 0 || commons->is_restoring) {
        fair_share_overdraw(&commons->memory, &catalog->host_bytes, bytes);
        return true;
    }
    return fair_share_take(&commons->memory, &catalog->host_bytes, bytes) ||
           fail(error, ERROR_TOO_LARGE,
                "this workspace's names, column names, kernels and functions take %s of the "
                "host's memory, which is their share of --catalog-memory-limit; delete some",
                size_text(catalog->host_bytes).text);
}

static void set_largest(struct catalog *catalog, struct name_entry *entry, int64_t bytes)
{
    shift(&catalog->named_bytes, bytes - entry->largest_bytes);
    entry->largest_bytes = bytes;
}

/*
 * A quota counts neither stored arrays nor a second name for the same memory, but the disk must
 * hold them all. To refuse the save instead would lose an array that had been accepted.
 */
static bool check_growth(const struct catalog *catalog, int64_t growth, struct error *error)
{
    int64_t quota = account_quota(catalog->account);
    return growth <= 0 || quota == QUOTA_NONE || !catalog->commons->quotas_bound_disk ||
           catalog->commons->is_restoring ||
           (catalog->named_bytes + growth - 1) / QUOTAS_KEPT < quota ||
           fail(error, ERROR_QUOTA_EXCEEDED,
                "this needs %s more on disk; the workspace's arrays, with stored ones and copies, "
                "come to %s, and may not pass %d times its quota of %s",
                size_text(growth).text, size_text(catalog->named_bytes).text, QUOTAS_KEPT,
                size_text(quota).text);
}

static void drop(struct catalog *catalog, struct name_entry *entry, struct version *version)
{
    TAILQ_REMOVE(&entry->versions, version, link);
    version->array->is_superseded = true;
    array_release(version->array);
    free(version);
    const struct version *first = TAILQ_FIRST(&entry->versions);
    if (!first || !TAILQ_NEXT(first, link))
        set_largest(catalog, entry, first ? array_bytes(first->array) : 0);
}

/* NULL drops them all. */
static void drop_before(struct catalog *catalog, struct name_entry *entry,
                        const struct version *kept)
{
    struct version *next = NULL;
    for (struct version *version = TAILQ_FIRST(&entry->versions); version != kept; version = next) {
        next = TAILQ_NEXT(version, link);
        drop(catalog, entry, version);
    }
}

/* For a version that is good: a new one, or the saved one on its way to or from the device. */
static void publish(struct catalog *catalog, struct name_entry *entry, struct version *version)
{
    assert(version->array->state != ARRAY_FAILED);
    drop_before(catalog, entry, version);
    if (version->array->serial != entry->saved.serial) {
        entry->changed_ms = clock_now_ms();
        if (entry->mark == MARK_ARMED)
            set_mark(catalog, entry, MARK_DUE);
    }
    refresh(catalog, entry);
    note_use(catalog, entry);
}

static void remove_entry(struct catalog *catalog, struct name_entry *entry)
{
    drop_before(catalog, entry, NULL);
    recount(catalog, &entry->standing, &(struct standing){0});
    set_mark(catalog, entry, MARK_NEEDLESS);
    for (enum schedule which = 0; which < SCHEDULE_COUNT; which++)
        schedule(catalog, entry, which, 0);
    RB_REMOVE(name_tree, &catalog->entries, entry);
    catalog->name_count--;
    catalog_charge(catalog, -NAME_HOST_BYTES, NULL);
    free(entry);
}

static struct name_entry *add_entry(struct catalog *catalog, const char *name, struct error *error)
{
    size_t size = strlen(name) + 1;
    struct name_entry *entry = allocate_zeroed(sizeof *entry + size, error);
    if (!entry || !catalog_charge(catalog, NAME_HOST_BYTES, error)) {
        free(entry);
        return NULL;
    }
    entry->name = memcpy(entry->text, name, size);
    TAILQ_INIT(&entry->versions);
    RB_INSERT(name_tree, &catalog->entries, entry);
    catalog->name_count++;
    return entry;
}

bool catalog_add(struct catalog *catalog, const char *name, struct array *array,
                 struct error *error)
{
    struct name_entry *entry = find_entry(catalog, name);
    entry = entry ? entry : add_entry(catalog, name, error);
    if (!entry)
        return false;
    struct version *version = allocate_zeroed(sizeof *version, error);
    int64_t largest_bytes = larger(entry->largest_bytes, array_bytes(array));
    if (!version || !check_growth(catalog, largest_bytes - entry->largest_bytes, error) ||
        !column_charge_add(catalog, array, error)) {
        free(version);
        if (TAILQ_EMPTY(&entry->versions))
            remove_entry(catalog, entry);
        return false;
    }
    set_largest(catalog, entry, largest_bytes);
    version->array = array_retain(array);
    TAILQ_INSERT_TAIL(&entry->versions, version, link);
    if (array->state == ARRAY_READY)
        publish(catalog, entry, version);
    return true;
}

static struct version *find_version(const struct name_entry *entry, const struct array *array)
{
    struct version *version = entry ? TAILQ_FIRST(&entry->versions) : NULL;
    while (version && version->array != array)
        version = TAILQ_NEXT(version, link);
    return version;
}

bool catalog_insert(struct catalog *catalog, const char *name, struct array *array,
                    const struct array *pending, struct error *error)
{
    struct name_entry *entry = find_entry(catalog, name);
    struct version *next = find_version(entry, pending);
    struct version *version = next ? allocate_zeroed(sizeof *version, error) : NULL;
    if (!version)
        return !next;
    set_largest(catalog, entry, larger(entry->largest_bytes, array_bytes(array)));
    version->array = array_retain(array);
    TAILQ_INSERT_BEFORE(next, version, link);
    publish(catalog, entry, version);
    return true;
}

void catalog_settle(struct catalog *catalog, const char *name, const struct array *array)
{
    struct name_entry *entry = find_entry(catalog, name);
    struct version *version = find_version(entry, array);
    if (!version)
        return;
    if (array->state != ARRAY_FAILED) {
        publish(catalog, entry, version);
        return;
    }
    drop(catalog, entry, version);
    if (TAILQ_EMPTY(&entry->versions))
        remove_entry(catalog, entry);
    else if (!last_good(entry))
        refresh(catalog, entry);
}

bool catalog_delete(struct catalog *catalog, const char *name, struct error *error)
{
    struct name_entry *entry = require_entry(catalog, name, error);
    if (!entry)
        return false;
    remove_entry(catalog, entry);
    return true;
}

void catalog_clear(struct catalog *catalog)
{
    while (!RB_EMPTY(&catalog->entries))
        remove_entry(catalog, RB_ROOT(&catalog->entries));
}

static struct keeping keeping_of(const struct name_entry *entry)
{
    return (struct keeping){entry->saved, entry->restored, entry->moments[SCHEDULE_EXPIRY].time,
                            entry->standing.unsaved};
}

/* Holding every array would keep a replaced version's memory in use. */
static void list_entry(const struct name_entry *entry, struct listed_array *listed)
{
    struct array *array = newest(entry);
    *listed = (struct listed_array){
        .array = {array->dtype, array->shape, .state = array->state, .serial = array->serial,
                  .columns = array->columns},
        .keeping = keeping_of(entry),
        .holder = array->columns ? array_retain(array) : NULL,
    };
    stpcpy(listed->name, entry->name);
}

bool catalog_describe(struct catalog *catalog, const char *name, struct listed_array *listed,
                      struct error *error)
{
    const struct name_entry *entry = require_entry(catalog, name, error);
    if (entry)
        list_entry(entry, listed);
    return entry;
}

int catalog_list(struct catalog *catalog, const char *after, const char *prefix,
                 struct listed_array *listed, int most)
{
    struct name_entry *entry = first_from(catalog, strcmp(after, prefix) > 0 ? after : prefix);
    if (entry && strcmp(entry->name, after) == 0)
        entry = RB_NEXT(name_tree, NULL, entry);
    int count = 0;
    for (; entry && count < most && strncmp(entry->name, prefix, strlen(prefix)) == 0;
         entry = RB_NEXT(name_tree, NULL, entry))
        list_entry(entry, &listed[count++]);
    return count;
}

static struct candidate candidate_of(const struct catalog *catalog, const struct name_entry *entry,
                                     double time)
{
    struct candidate candidate = {
        .time = time,
        .bytes = entry->standing.bytes,
        .is_overdue = clock_now_ms() >= overdue_ms(catalog, entry),
    };
    stpcpy(candidate.name, entry->name);
    return candidate;
}

int catalog_select(struct catalog *catalog, enum schedule schedule, double after, double until,
                   struct candidate *candidates, int most)
{
    int count = 0;
    for (struct moment *moment = timeline_first_after(&catalog->schedules[schedule], after);
         moment && moment->time <= until && count < most; moment = timeline_next(moment)) {
        const struct name_entry *entry =
            CONTAINER_OF(moment - schedule, struct name_entry, moments);
        if (schedule != SCHEDULE_USE || last_good(entry)->pins == 0)
            candidates[count++] = candidate_of(catalog, entry, moment->time);
    }
    return count;
}

struct keeping catalog_keeping(struct catalog *catalog, const char *name)
{
    const struct name_entry *entry = find_entry(catalog, name);
    return entry ? keeping_of(entry) : (struct keeping){0};
}

void catalog_set_expiry(struct catalog *catalog, const char *name, double expires_at)
{
    struct name_entry *entry = find_entry(catalog, name);
    if (entry)
        schedule(catalog, entry, SCHEDULE_EXPIRY, expires_at);
}

void catalog_note_saved(struct catalog *catalog, const char *name, struct saved_version saved,
                        bool is_restored)
{
    struct name_entry *entry = find_entry(catalog, name);
    if (!entry)
        return;
    if (saved.serial != entry->saved.serial) {
        entry->failure = UNSAVED_NOT;
        entry->unsaved_since_ms = 0;
    }
    entry->saved = saved;
    entry->restored = is_restored ? saved.serial : entry->restored;
    refresh(catalog, entry);
}

void catalog_note_unsaved(struct catalog *catalog, const char *name, enum unsaved_reason reason,
                          bool is_final)
{
    struct name_entry *entry = find_entry(catalog, name);
    if (!entry)
        return;
    entry->failure = reason;
    entry->unsaved_since_ms = 0;
    refresh(catalog, entry);
    if (is_final)
        schedule(catalog, entry, SCHEDULE_SAVE, 0);
}

void catalog_retry_saves(struct catalog *catalog, enum unsaved_reason reason)
{
    struct name_entry *entry = NULL;
    RB_FOREACH(entry, name_tree, &catalog->entries)
    {
        if (entry->failure == reason)
            refresh(catalog, entry);
    }
}

struct keeping_totals catalog_totals(const struct catalog *catalog)
{
    struct keeping_totals totals = {catalog->saved_bytes, catalog->outdated_count};
    for (enum unsaved_reason reason = 0; reason < UNSAVED_REASON_COUNT; reason++)
        totals.unsaved[reason] =
            (struct amount){catalog->unsaved[reason].count, catalog->unsaved[reason].bytes};
    return totals;
}

enum mark_state catalog_mark_state(struct catalog *catalog, const char *name)
{
    const struct name_entry *entry = find_entry(catalog, name);
    return entry ? entry->mark : MARK_NEEDLESS;
}

void catalog_set_mark_state(struct catalog *catalog, const char *name, enum mark_state state)
{
    struct name_entry *entry = find_entry(catalog, name);
    if (entry)
        set_mark(catalog, entry, state);
}

int catalog_list_marks_due(struct catalog *catalog, struct candidate *candidates, int most)
{
    int count = 0;
    for (const struct name_entry *entry = LIST_FIRST(&catalog->unmarked); entry && count < most;
         entry = LIST_NEXT(entry, unmarked_link))
        candidates[count++] = candidate_of(catalog, entry, 0);
    return count;
}
