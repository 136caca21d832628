/* Finds a commit by its number or time, and keeps gc from expiring it. */
#include "catalog/db/history.h"

#include "base/io.h"
#include "catalog/db/connection.h"
#include "catalog/db/query.h"

#include <inttypes.h>
#include <string.h>

const char history_log_sql[] =
    "SELECT id AS \"commit\", strftime('%Y-%m-%dT%H:%M:%S', time / 1000000000, 'unixepoch') || "
    "printf('.%06dZ', time / 1000 % 1000000) AS time, operation, inserted, updated, deleted, "
    "NOT expired AS retained, sources FROM rowfs_commits ORDER BY id";

bool history_add_source(Catalog *catalog, const char *version, GError **error)
{
    return query_run(
        catalog,
        "UPDATE rowfs_commits SET sources = coalesce(sources || ', ', '') || ?2 WHERE id = ?1",
        ARGS(arg_text(version)), error);
}

bool history_at_time(Catalog *catalog, int64_t time, int64_t *commit, GError **error)
{
    return query_one(catalog, "SELECT id FROM rowfs_commits WHERE time <= ?2 ORDER BY id DESC",
                     ARGS(arg_int(time)), commit, error);
}

bool history_oldest(Catalog *catalog, int64_t *commit, GError **error)
{
    return query_one(catalog, "SELECT id FROM rowfs_commits WHERE NOT expired ORDER BY id", NULL,
                     commit, error);
}

/* A date alone means its start, and a time with no zone is local. */
static bool parse_time(const char *text, int64_t *nanos)
{
    g_autofree char *whole = g_strconcat(text, strchr(text, ':') ? "" : "T00:00:00", NULL);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, zone);
    /* The log shows microseconds, and a commit's own time there must find that commit. */
    if (time)
        *nanos = timespec_to_nanos((struct timespec){
            g_date_time_to_unix(time), g_date_time_get_microsecond(time) * 1000 + 999});
    return time != NULL;
}

/* Only the original of an upgraded copy knows of later commits, and of those that gc expires. */
static Catalog *original_of(Catalog *catalog)
{
    return catalog->original ? catalog->original : catalog;
}

bool history_find(Catalog *catalog, const char *text, int64_t *commit, GError **error)
{
    catalog = original_of(catalog);
    int64_t newest;
    if (!query_one(catalog, "SELECT max(id) FROM rowfs_commits", NULL, &newest, error))
        return false;

    guint64 number = newest;
    int64_t time;
    if (text && !g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, &number, NULL)) {
        if (parse_time(text, &time))
            return history_at_time(catalog, time, commit, error);
        return fail(error, ERROR_USAGE,
                    "'%s' is neither a commit's number nor a time such as 2025-06-30T12:00:00",
                    text);
    }
    *commit = (int64_t)number;
    return *commit <= newest ||
           fail(error, ERROR_NOT_FOUND, "%s: there is no commit %s; the newest is %" PRId64,
                catalog_path(catalog), text, newest);
}

/* gc marks commits as expired before it looks for holds a last time, and here it is the other way
 * round. So one of the two sees the other. */
Hold *history_hold(Catalog *catalog, const char *text, int64_t *commit, GError **error)
{
    catalog = original_of(catalog);
    int64_t expired = true;
    while (history_find(catalog, text, commit, error)) {
        g_autoptr(Hold) hold = hold_new(catalog_path(catalog), *commit);
        int64_t newest;
        if (!query_one(catalog, "SELECT expired FROM rowfs_commits WHERE id = ?2",
                       ARGS(arg_int(*commit)), &expired, error))
            return NULL;
        if (*commit > 0 && !expired)
            return g_steal_pointer(&hold);
        if (!text && history_find(catalog, NULL, &newest, NULL) && newest > *commit)
            continue;
        fail(error, ERROR_NOT_FOUND,
             expired ? "%s: commit %" PRId64 " is no longer retained; 'rowfs log' shows which are"
                     : "%s: commit %" PRId64 " is the time before the catalog was made",
             catalog_path(catalog), *commit);
        break;
    }
    return NULL;
}
