#include "server/journal/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "gpu/base/hash.h"
#include "gpu/base/log.h"
#include "gpu/base/macros.h"
#include "gpu/base/path.h"

/* It keeps the index of the WAL in memory and not in a file, and so shuts other programs out. */
#define EXCLUSIVE_VFS "unix-excl"
/* Only someone else's connection can be in the way. */
#define BUSY_TIMEOUT_MS 2000

/*
 * Each takes the schema from the version that is its index to the next. They are released, and
 * documented in docs/journal.md: to change the schema, add another. The long texts come last, so
 * that reading the other columns skips their pages.
 */
static const char *const migrations[] = {
    "BEGIN;"
    "CREATE TABLE jobs ("
    "  number INTEGER PRIMARY KEY, id TEXT NOT NULL, workspace TEXT NOT NULL,"
    "  status TEXT NOT NULL, http_status INTEGER NOT NULL, is_final INTEGER NOT NULL,"
    "  has_outputs INTEGER NOT NULL, written_at REAL NOT NULL, bytes INTEGER NOT NULL,"
    "  key_hash BLOB, body_hash BLOB, checksum INTEGER NOT NULL, brief TEXT NOT NULL, whole TEXT);"
    "CREATE INDEX jobs_by_workspace ON jobs (workspace, number, status);"
    "CREATE INDEX jobs_by_key ON jobs (key_hash) WHERE key_hash IS NOT NULL;"
    "CREATE INDEX jobs_by_age ON jobs (written_at);"
    "CREATE TABLE totals (jobs INTEGER NOT NULL, bytes INTEGER NOT NULL);"
    "INSERT INTO totals VALUES (0, 0);"
    "CREATE TRIGGER count_in AFTER INSERT ON jobs"
    "  BEGIN UPDATE totals SET jobs = jobs + 1, bytes = bytes + new.bytes; END;"
    "CREATE TRIGGER count_out AFTER DELETE ON jobs"
    "  BEGIN UPDATE totals SET jobs = jobs - 1, bytes = bytes - old.bytes; END;"
    "PRAGMA user_version = 1;"
    "COMMIT;",

    "BEGIN;"
    "DROP INDEX jobs_by_key;"
    "CREATE INDEX jobs_by_workspace_and_age ON jobs (workspace, written_at);"
    "CREATE TABLE outputs (number INTEGER PRIMARY KEY, finished_at REAL, names TEXT);"
    "CREATE TABLE keys ("
    "  number INTEGER PRIMARY KEY, id TEXT NOT NULL, workspace TEXT NOT NULL,"
    "  written_at REAL NOT NULL, key_hash BLOB NOT NULL, body_hash BLOB NOT NULL);"
    "CREATE INDEX keys_by_workspace ON keys (workspace);"
    "INSERT INTO keys SELECT number, id, workspace, written_at, key_hash, body_hash FROM jobs"
    "  WHERE key_hash IS NOT NULL;"
    "CREATE TABLE shares (workspace TEXT PRIMARY KEY, jobs INTEGER NOT NULL,"
    "  bytes INTEGER NOT NULL, keys INTEGER NOT NULL) WITHOUT ROWID;"
    "INSERT INTO shares SELECT workspace, count(*), sum(bytes), count(key_hash) FROM jobs"
    "  GROUP BY workspace;"
    "CREATE TRIGGER job_in AFTER INSERT ON jobs BEGIN"
    "  DELETE FROM keys WHERE number = new.number;"
    "  INSERT INTO shares VALUES (new.workspace, 1, new.bytes, 0) ON CONFLICT (workspace)"
    "    DO UPDATE SET jobs = jobs + 1, bytes = bytes + new.bytes;"
    "  INSERT INTO keys SELECT new.number, new.id, new.workspace, new.written_at, new.key_hash,"
    "    new.body_hash WHERE new.key_hash IS NOT NULL; END;"
    "CREATE TRIGGER job_out AFTER DELETE ON jobs BEGIN"
    "  DELETE FROM outputs WHERE number = old.number;"
    "  UPDATE shares SET jobs = jobs - 1, bytes = bytes - old.bytes"
    "    WHERE workspace = old.workspace; END;"
    "CREATE TRIGGER key_in AFTER INSERT ON keys"
    "  BEGIN UPDATE shares SET keys = keys + 1 WHERE workspace = new.workspace; END;"
    "CREATE TRIGGER key_out AFTER DELETE ON keys"
    "  BEGIN UPDATE shares SET keys = keys - 1 WHERE workspace = old.workspace; END;"
    "CREATE TRIGGER share_out AFTER UPDATE ON shares WHEN new.jobs = 0 AND new.keys = 0"
    "  BEGIN DELETE FROM shares WHERE workspace = new.workspace; END;"
    "PRAGMA user_version = 2;"
    "COMMIT;",
};

#define SCHEMA_VERSION ((int)COUNT_OF(migrations))

/* Without recursive triggers, the row that a REPLACE deletes would stay in the totals. */
static const char settings[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                               "PRAGMA journal_size_limit = 16777216;"
                               "PRAGMA recursive_triggers = ON; PRAGMA temp_store = MEMORY;";

/* Each counts faults. SQLite checks its own structure, but not what the rows hold. */
static const char *const checks[] = {
    "SELECT count(*) FROM pragma_quick_check WHERE quick_check != 'ok'",
    "SELECT count(*) FROM jobs WHERE checksum != checksum(id, workspace, status, brief, whole)",
    "SELECT count(*) != 1 FROM totals",
};

enum condition { SOUND, DAMAGED, CRAMPED, UNUSABLE };

struct database_trouble database_trouble(sqlite3 *connection)
{
    struct database_trouble trouble;
    int code = sqlite3_errcode(connection);
    int cause =
        code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(connection) : 0;
    snprintf(trouble.text, sizeof trouble.text, "%s%s%s", sqlite3_errmsg(connection),
             cause ? ": " : "", cause ? strerror(cause) : "");
    return trouble;
}

static void checksum(sqlite3_context *context, int count, sqlite3_value **values)
{
    uint64_t hash = HASH_START;
    for (int i = 0; i < count; i++) {
        const unsigned char *text = sqlite3_value_text(values[i]);
        hash = hash_add(hash, text, (size_t)sqlite3_value_bytes(values[i]));
    }
    sqlite3_result_int64(context, (sqlite3_int64)(hash >> 1));
}

/* `vfs` is NULL for the usual one. */
static bool connect(const char *path, const char *vfs, sqlite3 **connection)
{
    int mode = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    return sqlite3_open_v2(path, connection, mode, vfs) == SQLITE_OK &&
           sqlite3_busy_timeout(*connection, BUSY_TIMEOUT_MS) == SQLITE_OK &&
           sqlite3_create_function(*connection, "checksum", -1, SQLITE_UTF8, NULL, checksum, NULL,
                                   NULL) == SQLITE_OK;
}

static bool execute(sqlite3 *connection, const char *sql)
{
    return sqlite3_exec(connection, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool ask(sqlite3 *connection, const char *sql, int64_t *answer)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(connection, sql, -1, &statement, NULL) != SQLITE_OK)
        return false;
    if (sqlite3_step(statement) == SQLITE_ROW)
        *answer = sqlite3_column_int64(statement, 0);
    return sqlite3_finalize(statement) == SQLITE_OK;
}

/* Our statements are sound, so a plain SQLITE_ERROR means that a table or a column is missing. */
static enum condition diagnose(sqlite3 *connection, struct error *error)
{
    int code = sqlite3_errcode(connection);
    error_set(error, ERROR_UNAVAILABLE, "%s", database_trouble(connection).text);
    int detail = sqlite3_extended_errcode(connection);
    if (detail == SQLITE_IOERR_SHMOPEN || detail == SQLITE_IOERR_SHMSIZE)
        return CRAMPED;
    return code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR ? DAMAGED
                                                                                   : UNUSABLE;
}

static enum condition prepare(sqlite3 *connection, struct error *error)
{
    int64_t version = 0;
    if (!ask(connection, "PRAGMA user_version", &version))
        return diagnose(connection, error);
    if (version > SCHEMA_VERSION) {
        error_set(error, ERROR_CONFLICT,
                  "it has version %lld, and this release knows none beyond %d; use a newer gpujobd",
                  (long long)version, SCHEMA_VERSION);
        return UNUSABLE;
    }
    bool ok = execute(connection, settings);
    for (version = larger(version, 0); ok && version < SCHEMA_VERSION; version++)
        ok = execute(connection, migrations[version]);
    if (!ok)
        return diagnose(connection, error);
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        int64_t faults = 0;
        if (!ask(connection, checks[i], &faults))
            return diagnose(connection, error);
        if (faults > 0) {
            error_set(error, ERROR_UNAVAILABLE, "its contents fail their check");
            return DAMAGED;
        }
    }
    return SOUND;
}

/* SQLite would let everyone read a file of its own making. */
static enum condition try_vfs(const char *path, const char *vfs, sqlite3 **connection,
                              struct error *error)
{
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) {
        error_set(error, ERROR_UNAVAILABLE, "%s", strerror(errno));
        return UNUSABLE;
    }
    close(file);
    enum condition condition =
        connect(path, vfs, connection) ? prepare(*connection, error) : diagnose(*connection, error);
    if (condition != SOUND) {
        /* Leave the evidence as it is. */
        if (*connection)
            sqlite3_db_config(*connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        sqlite3_close(*connection);
        *connection = NULL;
    }
    return condition;
}

/* On a full disk the daemon must still start, so that users can fetch results and delete saves. */
static enum condition try_to_open(const char *path, sqlite3 **connection, struct error *error)
{
    struct error trouble = {0};
    enum condition condition = try_vfs(path, NULL, connection, &trouble);
    if (condition == CRAMPED) {
        log_line("the disk has no room for the journal's index (%s), so other programs cannot "
                 "read the journal until a restart",
                 trouble.message);
        return try_vfs(path, EXCLUSIVE_VFS, connection, error);
    }
    if (condition != SOUND)
        error_adopt(error, &trouble);
    return condition;
}

static bool set_aside(const char *path, const struct error *damage, struct error *error)
{
    /* The log goes first: a new journal must never find the old one's. */
    static const char *const endings[] = {"-wal", "-shm", ""};
    struct path aside = path_for_damaged(path);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (rename(path_format("%s%s", path, endings[i]).text,
                   path_format("%s%s", aside.text, endings[i]).text) != 0 &&
            errno != ENOENT)
            return fail(error, ERROR_UNAVAILABLE, "it is damaged, and cannot be moved: %s",
                        strerror(errno));
    }
    log_line("the journal is damaged (%s); it is now %s, and its jobs are forgotten",
             damage->message, aside.text);
    return true;
}

sqlite3 *database_open(const char *path, struct error *error)
{
    sqlite3 *connection = NULL;
    struct error trouble = {0};
    enum condition condition = try_to_open(path, &connection, &trouble);
    if (condition == DAMAGED && set_aside(path, &trouble, error))
        try_to_open(path, &connection, error);
    else if (condition != SOUND)
        error_adopt(error, &trouble);
    if (!connection)
        error_prefix(error, "cannot open the journal %.200s: ", path);
    return connection;
}

bool database_absorb(sqlite3 *connection, const char *path, struct error *error)
{
    if (access(path, F_OK) != 0)
        return true;
    sqlite3 *checked = database_open(path, error);
    if (!checked)
        return false;
    sqlite3_close(checked);
    char *sql = sqlite3_mprintf("ATTACH %Q AS other; BEGIN IMMEDIATE;"
                                "REPLACE INTO jobs SELECT * FROM other.jobs;"
                                "INSERT INTO outputs SELECT * FROM other.outputs;"
                                "COMMIT; DETACH other;",
                                path);
    if (!sql)
        return fail_host_memory(error);
    bool ok = execute(connection, sql) ||
              fail(error, ERROR_UNAVAILABLE, "%s", database_trouble(connection).text);
    sqlite3_free(sql);
    ok = ok && ((unlink(path) == 0 && path_sync_folder(path_parent(path).text)) ||
                fail(error, ERROR_UNAVAILABLE, "%s", strerror(errno)));
    return ok || error_prefix(error, "cannot move the jobs of %.200s into the journal: ", path);
}

sqlite3 *database_open_reader(sqlite3 *writer, struct error *error)
{
    sqlite3 *reader = NULL;
    sqlite3_vfs *vfs = NULL;
    sqlite3_file_control(writer, "main", SQLITE_FCNTL_VFS_POINTER, (void *)&vfs);
    /* Opened read-only, it would not share the exclusive VFS's lock. */
    if (connect(sqlite3_db_filename(writer, "main"), vfs->zName, &reader) &&
        execute(reader, "PRAGMA query_only = ON"))
        return reader;
    error_set(error, ERROR_UNAVAILABLE, "cannot read the journal: %s",
              database_trouble(reader).text);
    sqlite3_close(reader);
    return NULL;
}
