/* The history of what apt, dnf and NVIDIA's installer did at pkgtool's request. */
#include "db/sql.h"

bool db_host_step_begin(struct db *db, const struct host_step *step, struct error *err)
{
    sql_begin(db, true);
    sql_run(db, "INSERT INTO host_steps VALUES (?, ?, ?, ?, 'unfinished')", "ittt", step->time,
            step->user, step->command, step->what);
    return sql_end(db, err);
}

bool db_host_step_end(struct db *db, bool succeeded, struct error *err)
{
    sql_begin(db, true);
    sql_run(db,
            "UPDATE host_steps SET outcome = ? WHERE rowid = (SELECT max(rowid) FROM host_steps)",
            "t", succeeded ? "done" : "failed");
    return sql_end(db, err);
}

bool db_host_steps(struct db *db, struct host_steps *steps, struct error *err)
{
    sql_begin(db, false);
    for (sqlite3_stmt *row = sql_query(db, "SELECT * FROM host_steps ORDER BY rowid", "");
         sql_next(db, row);) {
        struct host_step *step = NEW(db->arena, struct host_step);
        *step = (struct host_step){.time = sqlite3_column_int64(row, 0),
                                   .user = sql_text(db, row, 1),
                                   .command = sql_text(db, row, 2),
                                   .what = sql_text(db, row, 3),
                                   .outcome = sql_text(db, row, 4)};
        LIST_ADD(db->arena, *steps, step);
    }
    return sql_end(db, err);
}
