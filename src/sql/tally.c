#include "sql/tally.h"

#include <glib.h>

static void give(sqlite3_context *context, int, sqlite3_value **)
{
    const int64_t *number = sqlite3_user_data(context);
    if (*number >= 0)
        sqlite3_result_int64(context, *number);
}

static void define(sqlite3 *db, const char *name, int64_t *number)
{
    sqlite3_create_function(db, name, 0, SQLITE_UTF8, number, give, NULL, NULL);
}

void tally_register(sqlite3 *db, Tally *tally)
{
    define(db, "last_insert_rowid", &tally->last_row);
    define(db, "changes", &tally->changes);
    define(db, "total_changes", &tally->total_changes);
}
