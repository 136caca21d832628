/* sqlite.c - one table of an ordinary SQLite database, whose blobs are read in place. */
#include "base/error.h"
#include "base/io.h"
#include "import/scan/format.h"
#include "import/sqlite/sqlite_rows.h"

#include <inttypes.h>
#include <string.h>

static bool scan_sqlite(Scan *scan, GError **error)
{
    const char *uri = scan_object(scan)->uri;
    if (!uri_is_local(uri))
        return fail(error, ERROR_UNSUPPORTED,
                    "an SQLite database can only be read from a local file; download it first");
    g_autoptr(Database) database = database_open(uri, error);
    if (!database)
        return false;
    /* Each page is read once, and that is quickest into the few that the processor has at hand. */
    sqlite3_exec(database, "PRAGMA cache_size = -256", NULL, NULL, NULL);
    g_autoptr(SqliteTable) table = sqlite_table_choose(database, scan_options(scan), error);
    return table && sqlite_put_rows(scan, database, table, error);
}

/* In WAL mode a commit touches only the log, which SQLite keeps beside the real file. An empty log
 * does not count, as our own reading makes one. */
static Object *version_with_log(Object *listed)
{
    g_autofree char *real = uri_is_local(listed->uri) ? realpath(listed->uri, NULL) : NULL;
    g_autofree char *log = real ? g_strconcat(real, "-wal", NULL) : NULL;
    struct stat status;
    if (!log || stat(log, &status) != 0 || status.st_size == 0)
        return object_ref(listed);

    g_autofree char *etag =
        g_strdup_printf("\"%" PRId64 "-%" PRId64 "-%" PRId64 "\"", listed->mtime,
                        timespec_to_nanos(status.st_mtim), (int64_t)status.st_size);
    Object fields = *listed;
    fields.etag = etag;
    return object_new(&fields);
}

static bool recognise_sqlite(const uint8_t *start, size_t count)
{
    static const char magic[] = "SQLite format 3";
    return count >= sizeof magic && memcmp(start, magic, sizeof magic) == 0;
}

const Format format_sqlite = {
    .name = "sqlite",
    .suffixes = (const char *const[]){".sqlite", ".sqlite3", ".db", ".db3", NULL},
    .recognise = recognise_sqlite,
    .scan = scan_sqlite,
    .version = version_with_log,
    .takes_blob = true,
    .takes_table = true,
};
