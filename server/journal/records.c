#include "server/journal/records.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "api/errors.h"
#include "gpu/base/clock.h"
#include "gpu/base/macros.h"
#include "server/journal/database.h"

#define MAX_PRUNED_AT_ONCE 1024
/* By time, since one job may take a thousand times as long as another. */
#define FORGETTING_MS 5

#define NOW "((julianday('now') - 2440587.5) * 86400)"
/* ?1 is the last number of earlier runs. */
#define IS_OVER "(is_final OR number <= ?1)"
#define SELECT(text)                                     \
    "SELECT number, id, workspace, status, http_status," \
    " number <= ?1 AND number IN (SELECT number FROM outputs), " text " FROM jobs WHERE " IS_OVER
#define OLDEST_OF_LARGEST(column)                                              \
    "DELETE FROM jobs WHERE (SELECT " column " > ?2 FROM totals) AND number =" \
    " (SELECT number FROM jobs WHERE " IS_OVER " AND workspace ="              \
    "  (SELECT workspace FROM shares ORDER BY " column " DESC) ORDER BY written_at LIMIT 1)"
#define NEWEST_BEFORE " AND number < ?2 AND (?3 IS NULL OR status = ?3) ORDER BY number DESC"

enum column {
    COLUMN_NUMBER,
    COLUMN_ID,
    COLUMN_WORKSPACE,
    COLUMN_STATUS,
    COLUMN_HTTP_STATUS,
    COLUMN_OUTPUTS_LOST,
    COLUMN_TEXT,
};

enum query {
    LAST,
    BEGIN,
    PUT,
    PUT_OUTPUTS,
    TOUCH,
    ALL_KEYS,
    KEEP_OUTPUTS,
    LOSE_OUTPUTS,
    FORGET_KEYS,
    COMMIT,
    PRUNE_OLD_KEY,
    PRUNE_KEY,
    PRUNE_OLD, /* from here on, ?1 is that of IS_OVER */
    PRUNE_BY_COUNT,
    PRUNE_BY_BYTES,
    FORGET,
    BY_NUMBER, /* the first of the reader's */
    LIST_ALL,
    LIST,
    STATEMENTS
};

static const char *const sql[] = {
    [LAST] = "SELECT max(coalesce((SELECT max(number) FROM jobs), 0),"
             " coalesce((SELECT max(number) FROM keys), 0))",
    [BEGIN] = "BEGIN IMMEDIATE",
    [PUT] = "REPLACE INTO jobs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, " NOW ", ?8, ?9, ?10,"
            " checksum(?2, ?3, ?4, ?11, ?12), ?11, ?12)",
    [PUT_OUTPUTS] = "INSERT INTO outputs VALUES (?1, ?2, ?3)",
    [TOUCH] = "UPDATE totals SET rowid = rowid + 1",
    [ALL_KEYS] = "SELECT id, workspace, written_at, key_hash, body_hash FROM keys",
    [KEEP_OUTPUTS] =
        "DELETE FROM outputs WHERE names IS NOT NULL AND are_kept("
        "(SELECT workspace FROM jobs WHERE number = outputs.number), names, finished_at)",
    [LOSE_OUTPUTS] = "UPDATE outputs SET names = NULL WHERE names IS NOT NULL",
    [FORGET_KEYS] = "DELETE FROM keys WHERE number IN (SELECT number FROM keys WHERE workspace = ?1"
                    " AND number NOT IN (SELECT number FROM jobs) LIMIT 64)",
    [PRUNE_OLD_KEY] = "DELETE FROM keys WHERE number = (SELECT min(number) FROM keys)"
                      " AND written_at < " NOW " - ?2 AND number NOT IN (SELECT number FROM jobs)",
    [PRUNE_KEY] = "DELETE FROM keys WHERE (SELECT sum(keys) FROM shares) > ?2 AND number ="
                  " (SELECT min(number) FROM keys WHERE workspace ="
                  "  (SELECT workspace FROM shares ORDER BY keys DESC))",
    [PRUNE_OLD] =
        "DELETE FROM jobs"
        " WHERE number = (SELECT number FROM jobs WHERE " IS_OVER " ORDER BY written_at LIMIT 1)"
        " AND written_at < " NOW " - ?2",
    [PRUNE_BY_COUNT] = OLDEST_OF_LARGEST("jobs"),
    [PRUNE_BY_BYTES] = OLDEST_OF_LARGEST("bytes"),
    [FORGET] = "DELETE FROM jobs WHERE number IN"
               " (SELECT number FROM jobs WHERE workspace = ?2 AND " IS_OVER " LIMIT 4)",
    [COMMIT] = "COMMIT",
    [BY_NUMBER] = SELECT("coalesce(whole, brief)") " AND number = ?2",
    [LIST_ALL] = SELECT("brief") NEWEST_BEFORE,
    [LIST] = SELECT("brief") " AND workspace = ?4" NEWEST_BEFORE,
};
static_assert(COUNT_OF(sql) == STATEMENTS, "each query needs its SQL");

struct records {
    int64_t last_old_number;
    sqlite3 *writer;
    sqlite3 *reader;
    pthread_mutex_t reader_lock;
    sqlite3_stmt *statements[STATEMENTS];
    output_judge *judge;
    void *judge_context;
};

static bool fail_to_read(sqlite3 *connection, struct error *error)
{
    return fail(error, ERROR_INTERNAL, "the journal cannot be read: %s",
                database_trouble(connection).text);
}

/* SQL's are_kept(workspace, names, time). */
static void are_kept(sqlite3_context *call, int count, sqlite3_value **values)
{
    const struct records *records = sqlite3_user_data(call);
    const char *workspace = (const char *)sqlite3_value_text(values[0]);
    const char *names = (const char *)sqlite3_value_text(values[1]);
    bool ok = workspace && names;
    while (ok && *names) {
        char name[NAME_MAX_LENGTH + 1];
        int length = (int)strcspn(names, " ");
        snprintf(name, sizeof name, "%.*s", length, names);
        ok = records->judge(records->judge_context, workspace, name,
                            sqlite3_value_double(values[2]));
        names += length + (names[length] == ' ');
    }
    sqlite3_result_int(call, ok);
}

static bool prepare(struct records *records, struct error *error)
{
    sqlite3_create_function(records->writer, "are_kept", 3, SQLITE_UTF8, records, are_kept, NULL,
                            NULL);
    for (enum query i = 0; i < STATEMENTS; i++) {
        sqlite3 *connection = i < BY_NUMBER ? records->writer : records->reader;
        if (sqlite3_prepare_v2(connection, sql[i], -1, &records->statements[i], NULL) != SQLITE_OK)
            return fail_to_read(connection, error);
    }
    sqlite3_stmt *last = records->statements[LAST];
    if (sqlite3_step(last) == SQLITE_ROW)
        records->last_old_number = sqlite3_column_int64(last, 0);
    for (enum query i = PRUNE_OLD; i < STATEMENTS; i++)
        sqlite3_bind_int64(records->statements[i], 1, records->last_old_number);
    return sqlite3_reset(last) == SQLITE_OK || fail_to_read(records->writer, error);
}

struct records *records_open(const char *path, const char *spare_path, struct error *error)
{
    struct records *records = allocate_zeroed(sizeof *records, error);
    if (!records)
        return NULL;
    pthread_mutex_init(&records->reader_lock, NULL);
    records->writer = database_open(path, error);
    if (records->writer && (!spare_path || database_absorb(records->writer, spare_path, error)))
        records->reader = database_open_reader(records->writer, error);
    if (records->reader && prepare(records, error))
        return records;
    records_close(records);
    return NULL;
}

void records_close(struct records *records)
{
    if (!records)
        return;
    for (enum query i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(records->statements[i]);
    sqlite3_close(records->reader);
    sqlite3_close(records->writer);
    pthread_mutex_destroy(&records->reader_lock);
    free(records);
}

uint64_t records_last_old_number(const struct records *records)
{
    return (uint64_t)records->last_old_number;
}

/* SQLite may have done so already. */
bool records_roll_back(struct records *records)
{
    sqlite3_exec(records->writer, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

static bool run(struct records *records, enum query which, struct error *error)
{
    bool ok = sqlite3_step(records->statements[which]) == SQLITE_DONE ||
              fail(error, ERROR_STORAGE_FULL, "%s", database_trouble(records->writer).text);
    sqlite3_reset(records->statements[which]);
    return ok || records_roll_back(records);
}

bool records_begin(struct records *records, struct error *error)
{
    return run(records, BEGIN, error);
}

bool records_touch(struct records *records, struct error *error)
{
    return run(records, TOUCH, error);
}

bool records_commit(struct records *records, struct error *error)
{
    return run(records, COMMIT, error);
}

bool records_judge_outputs(struct records *records, output_judge *judge, void *context,
                           struct error *error)
{
    records->judge = judge;
    records->judge_context = context;
    return run(records, BEGIN, error) && run(records, KEEP_OUTPUTS, error) &&
           run(records, LOSE_OUTPUTS, error) && run(records, COMMIT, error);
}

/* Takes the value, and puts it at the end of the object whose text this is. */
static void add_member(struct buffer *object, const char *key, json_t *value)
{
    object->length -= object->length > 0;
    buffer_printf(object, ",\"%s\":", key);
    document_write(object, value);
    buffer_append_text(object, "}");
}

/* `whole` stays empty if it would say no more than `brief`. Returns the job's error. */
static const struct error *encode(struct buffer *brief, struct buffer *whole,
                                  const struct job_report *report, const struct device_info *device)
{
    static const struct error interruption = {ERROR_UNAVAILABLE,
                                              "the daemon stopped before the job had finished"};
    job_encode_brief(brief, report, device);
    if (!report->outcome) {
        add_member(brief, "error", error_encode(&interruption));
        return &interruption;
    }
    job_encode(whole, report, device);
    if (!whole->failed && !brief->failed && strcmp(whole->data, brief->data) == 0)
        buffer_free(whole);
    return &report->outcome->error;
}

static void bind_text(sqlite3_stmt *statement, int index, const char *text)
{
    sqlite3_bind_text(statement, index, text, -1, SQLITE_STATIC);
}

static void bind_digest(sqlite3_stmt *statement, int index, const struct digest *digest)
{
    sqlite3_bind_blob(statement, index, digest, sizeof *digest, SQLITE_STATIC);
}

static bool put_outputs(struct records *records, const struct job *job,
                        const struct job_report *report, struct error *error)
{
    sqlite3_stmt *put = records->statements[PUT_OUTPUTS];
    sqlite3_bind_int64(put, 1, (int64_t)job->number);
    sqlite3_bind_double(put, 2, report->created_at + report->age_ms / 1e3);
    bind_text(put, 3, job->durability.outputs.data);
    return run(records, PUT_OUTPUTS, error);
}

bool records_put(struct records *records, const struct job *job, const struct job_report *report,
                 const struct device_info *device, struct error *error)
{
    struct job_report fate = *report;
    fate.status = report->outcome ? report->status : JOB_INTERRUPTED;
    struct buffer brief = {0};
    struct buffer whole = {0};
    enum error_code code = encode(&brief, &whole, &fate, device)->code;
    bool has_key = job_owns_key(job);
    bool has_outputs = fate.status == JOB_SUCCEEDED && job->durability.outputs.data;

    sqlite3_stmt *put = records->statements[PUT];
    sqlite3_bind_int64(put, 1, (int64_t)job->number);
    bind_text(put, 2, fate.id);
    bind_text(put, 3, fate.workspace);
    bind_text(put, 4, job_status_name(fate.status));
    sqlite3_bind_int64(put, 5, code == ERROR_NONE ? 200 : error_http_status(code));
    sqlite3_bind_int(put, 6, fate.outcome != NULL);
    sqlite3_bind_int(put, 7, has_outputs);
    sqlite3_bind_int64(put, 8, (int64_t)(brief.length + whole.length));
    bind_digest(put, 9, has_key ? &job->key.hash : NULL);
    bind_digest(put, 10, has_key ? &job->key.body_hash : NULL);
    bind_text(put, 11, brief.data);
    bind_text(put, 12, whole.data);
    bool ok = brief.failed || whole.failed ? fail_host_memory(error) || records_roll_back(records)
                                           : run(records, PUT, error);
    sqlite3_clear_bindings(put);
    buffer_free(&brief);
    buffer_free(&whole);
    return ok && (!has_outputs || put_outputs(records, job, report, error));
}

bool records_prune(struct records *records, const struct retention *limits, bool *has_more,
                   struct error *error)
{
    const double bounds[STATEMENTS] = {
        [PRUNE_OLD_KEY] = limits->age_s,
        [PRUNE_KEY] = limits->jobs + KEYS_BEYOND_JOBS,
        [PRUNE_OLD] = limits->age_s,
        [PRUNE_BY_COUNT] = limits->jobs,
        [PRUNE_BY_BYTES] = (double)limits->bytes,
    };
    for (enum query which = PRUNE_OLD_KEY; which <= PRUNE_BY_BYTES; which++) {
        sqlite3_bind_double(records->statements[which], 2, bounds[which]);
        int pruned = 0;
        do {
            if (!run(records, which, error))
                return false;
        } while (sqlite3_changes(records->writer) > 0 && ++pruned < MAX_PRUNED_AT_ONCE);
        *has_more |= pruned == MAX_PRUNED_AT_ONCE;
    }
    return true;
}

bool records_forget(struct records *records, const char *workspace, bool *has_more,
                    struct error *error)
{
    bind_text(records->statements[FORGET], 2, workspace);
    bind_text(records->statements[FORGET_KEYS], 1, workspace);
    bool ok = run(records, BEGIN, error);
    double deadline_ms = clock_now_ms() + FORGETTING_MS;
    do {
        ok = ok && run(records, FORGET, error) &&
             (sqlite3_changes(records->writer) > 0 || run(records, FORGET_KEYS, error));
        *has_more = ok && sqlite3_changes(records->writer) > 0;
    } while (*has_more && clock_now_ms() < deadline_ms);
    return ok && run(records, COMMIT, error);
}

static const char *column_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

static void read_digest(sqlite3_stmt *row, int column, struct digest *digest)
{
    const void *bytes = sqlite3_column_blob(row, column);
    if (bytes && sqlite3_column_bytes(row, column) == sizeof *digest)
        memcpy(digest, bytes, sizeof *digest);
}

bool records_visit_keys(struct records *records, key_visitor *visit, void *context,
                        struct error *error)
{
    sqlite3_stmt *rows = records->statements[ALL_KEYS];
    while (sqlite3_step(rows) == SQLITE_ROW) {
        struct key_use use = {{true}};
        snprintf(use.job_id, sizeof use.job_id, "%s", column_text(rows, 0));
        read_digest(rows, 3, &use.key.hash);
        read_digest(rows, 4, &use.key.body_hash);
        visit(context, &use, column_text(rows, 1), sqlite3_column_double(rows, 2));
    }
    return sqlite3_reset(rows) == SQLITE_OK || fail_to_read(records->writer, error);
}

static bool read_row(sqlite3_stmt *row, struct record *record, struct error *error)
{
    record->number = (uint64_t)sqlite3_column_int64(row, COLUMN_NUMBER);
    snprintf(record->id, sizeof record->id, "%s", column_text(row, COLUMN_ID));
    snprintf(record->workspace, sizeof record->workspace, "%s", column_text(row, COLUMN_WORKSPACE));
    record->http_status = (unsigned)sqlite3_column_int(row, COLUMN_HTTP_STATUS);
    record->has_lost_outputs = sqlite3_column_int(row, COLUMN_OUTPUTS_LOST);
    buffer_append_text(&record->text, column_text(row, COLUMN_TEXT));
    if (record->text.length == 0)
        return fail_host_memory(error);
    if (record->has_lost_outputs)
        add_member(&record->text, "outputs_lost", json_true());
    return (!record->text.failed || fail_host_memory(error)) &&
           job_status_parse(column_text(row, COLUMN_STATUS), &record->status, error);
}

static bool read_rows(struct records *records, sqlite3_stmt *query, int limit, struct record *found,
                      struct error *error)
{
    bool ok = true;
    for (int i = 0; ok && i < limit && sqlite3_step(query) == SQLITE_ROW; i++)
        ok = read_row(query, &found[i], error);
    return (sqlite3_reset(query) == SQLITE_OK || fail_to_read(records->reader, error)) && ok;
}

bool records_find(struct records *records, uint64_t number, struct record *record,
                  struct error *error)
{
    sqlite3_stmt *find = records->statements[BY_NUMBER];
    pthread_mutex_lock(&records->reader_lock);
    sqlite3_bind_int64(find, 2, (int64_t)number);
    bool ok = read_rows(records, find, 1, record, error);
    pthread_mutex_unlock(&records->reader_lock);
    return ok;
}

bool records_list(struct records *records, const struct job_filter *filter, int limit,
                  struct record *found, struct error *error)
{
    if (filter->status == JOB_QUEUED || filter->status == JOB_RUNNING)
        return true;
    sqlite3_stmt *list = records->statements[filter->workspace ? LIST : LIST_ALL];
    pthread_mutex_lock(&records->reader_lock);
    sqlite3_bind_int64(list, 2, filter->before > INT64_MAX ? INT64_MAX : (int64_t)filter->before);
    bind_text(list, 3, filter->status == JOB_STATUS_COUNT ? NULL : job_status_name(filter->status));
    if (filter->workspace)
        bind_text(list, 4, filter->workspace);
    bool ok = read_rows(records, list, limit, found, error);
    pthread_mutex_unlock(&records->reader_lock);
    return ok;
}
