#include "db/sql.h"

#include "common/system/disk.h"
#include "common/system/file.h"

#include <inttypes.h>

enum { APPLICATION_ID = 0x504b4754, BUSY_MILLISECONDS = 10000 };

/* Step N takes a database from format N to N + 1. A released step never changes. */
static const char *const migrations[] = {
    "CREATE TABLE generations (number INTEGER PRIMARY KEY, parent INTEGER NOT NULL,"
    "  time INTEGER NOT NULL, user TEXT, command TEXT, default_link TEXT, verification TEXT);"
    "CREATE TABLE toolkits (generation INTEGER NOT NULL REFERENCES generations ON DELETE CASCADE,"
    "  version TEXT NOT NULL, tree INTEGER NOT NULL, PRIMARY KEY (generation, version));"
    "CREATE TABLE packages (sha256 TEXT PRIMARY KEY, record TEXT NOT NULL);"
    "CREATE TABLE installed (generation INTEGER NOT NULL, toolkit TEXT NOT NULL,"
    "  package TEXT NOT NULL REFERENCES packages, PRIMARY KEY (generation, toolkit, package),"
    "  FOREIGN KEY (generation, toolkit) REFERENCES toolkits ON DELETE CASCADE);"
    "CREATE TABLE pins (generation INTEGER NOT NULL, toolkit TEXT NOT NULL,"
    "  position INTEGER NOT NULL, pin TEXT NOT NULL, PRIMARY KEY (generation, toolkit, position),"
    "  FOREIGN KEY (generation, toolkit) REFERENCES toolkits ON DELETE CASCADE);"
    "CREATE TABLE state (current INTEGER NOT NULL, last_number INTEGER NOT NULL);"
    "CREATE TABLE journal (new_generation INTEGER NOT NULL, switching INTEGER NOT NULL,"
    "  from_link TEXT, to_link TEXT);"
    "CREATE TABLE journal_moves (toolkit TEXT PRIMARY KEY, from_tree INTEGER NOT NULL,"
    "  to_tree INTEGER NOT NULL);"
    "CREATE TABLE rollbacks (time INTEGER NOT NULL, from_generation INTEGER NOT NULL,"
    "  to_generation INTEGER NOT NULL, user TEXT, command TEXT);"
    "INSERT INTO generations (number, parent, time) VALUES (0, 0, 0);"
    "INSERT INTO state VALUES (0, 0);",
};

static bool connect_to(struct db *db, const char *name, int flags, struct error *err)
{
    sqlite3_close(db->handle);
    if (sqlite3_open_v2(name, &db->handle, flags, NULL) != SQLITE_OK) {
        error_set(err, ERROR_SYSTEM, "cannot open %s: %s", db->path, sqlite3_errmsg(db->handle));
        return error_hint(err, "check that file's permissions");
    }
    sqlite3_busy_timeout(db->handle, BUSY_MILLISECONDS);
    /* A rollback journal, since WAL fails over NFS and for readers who cannot write. EXTRA, since
     * FULL does not sync the journal's deletion, which is the commit. */
    sql_script(db, "PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON;");
    return true;
}

static bool read_format(struct db *db, int64_t *format, struct error *err)
{
    sql_begin(db, false);
    *format = sql_single_number(db, "PRAGMA user_version");
    int64_t application = sql_single_number(db, "PRAGMA application_id");
    for (sqlite3_stmt *row = sql_query(db, "PRAGMA quick_check(1)", ""); sql_next(db, row);)
        db->corrupt = !text_equal(sql_text(db, row, 0), "ok");
    if (!sql_end(db, err) || db->corrupt) {
        *format = 0;
        return db->corrupt;
    }
    if (*format < 0 || (*format && application != APPLICATION_ID))
        return error_set(err, ERROR_SYSTEM, "%s is not pkgtool's database", db->path);
    if (*format <= (int64_t)COUNT_OF(migrations))
        return true;
    error_set(err, ERROR_INPUT, "%s has format %" PRId64 ", and this release reads up to %zu",
              db->path, *format, COUNT_OF(migrations));
    return error_hint(err, "use the newer pkgtool that wrote it");
}

static bool migrate(struct db *db, int64_t format, struct error *err)
{
    sql_begin(db, true);
    for (size_t step = (size_t)format; step < COUNT_OF(migrations); step++)
        sql_script(db, migrations[step]);
    sql_script(db, text_format(db->arena, "PRAGMA user_version = %zu; PRAGMA application_id = %d;",
                               COUNT_OF(migrations), APPLICATION_ID));
    return sql_end(db, err);
}

bool db_open(struct arena *arena, const char *path, bool writable, struct db **db,
             struct error *err)
{
    const int create = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    struct db *made = *db = NEW(arena, struct db);
    int64_t format = 0;
    *made = (struct db){arena, path};
    /* Readers ask for writing too, so that root rolls back what a crash left; SQLite falls back. */
    if ((writable || file_type_followed(path) != FILE_ABSENT) &&
        (!connect_to(made, path, writable ? create : SQLITE_OPEN_READWRITE, err) ||
         !read_format(made, &format, err)))
        return false;
    if (format == (int64_t)COUNT_OF(migrations))
        return true;
    if (writable && made->corrupt &&
        (!disk_rename(path, text_format(arena, "%s.damaged", path), err) ||
         !disk_remove(text_format(arena, "%s-journal", path), err) ||
         !connect_to(made, path, create, err)))
        return false;
    return (writable || format || connect_to(made, ":memory:", create, err)) &&
           migrate(made, format, err);
}

void db_close(struct db *db)
{
    if (db)
        sqlite3_close(db->handle);
}
