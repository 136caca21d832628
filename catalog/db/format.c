/* Compares the statements that made a catalog's tables with those of its format. */
#include "catalog/db/format.h"

#include "catalog/db/connection.h"
#include "catalog/db/query.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

/* The statements that make a catalog of format 1, and those of the current format. */
static const char schema_1_sql[] = {
#embed "schema_1.sql"
    , 0};

static const char schema_sql[] = {
#embed "schema.sql"
    , 0};

/* Matches the normalized statements that make a table of rows with these fields, or its indexes. */
#define ROWS_PATTERN(fields)                                                                     \
    "^CREATE (?:TABLE rowfs_rows_\\d+\\(version INTEGER PRIMARY KEY,id INTEGER,added INTEGER,"   \
    "removed INTEGER," fields "\\)"                                                              \
    "|INDEX rowfs_rows_\\d+_by_id ON rowfs_rows_\\d+\\(id\\)"                                    \
    "|INDEX rowfs_rows_\\d+_by_removal ON rowfs_rows_\\d+\\(removed,id\\)WHERE removed NOT NULL" \
    "|UNIQUE INDEX rowfs_rows_\\d+_by_key ON "                                                   \
    "rowfs_rows_\\d+\\(v\\d+,iif\\(removed,version,0\\)\\))\\z"

#define ROWS_1 "origin INTEGER,identity,echoes(?:,[vb]\\d+|,h(\\d+) AS\\('rowfs:'\\|\\|b\\1\\))*+"
#define ROWS_2 "first_input INTEGER,identity(?:,v\\d+(?: INTEGER| REAL| TEXT)?|,b\\d+)*+"

typedef struct {
    const char *sql, *rows_pattern;
    char **statements; /* those of `sql`, normalized */
    GRegex *rows;
} Format;

static Format formats[] = {
    [1] = {schema_1_sql, ROWS_PATTERN(ROWS_1)},
    [FORMAT_CURRENT] = {schema_sql, ROWS_PATTERN(ROWS_2)},
};

static bool is_word_character(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

/* Leaves out comments, all spacing but one space between two words, and the quotes that SQLite puts
 * around the name of a table that it renames. */
static char *normalize(const char *sql)
{
    char *text = g_malloc(strlen(sql) + 1), *end = text;
    bool is_spaced = false;
    for (const char *at = sql; *at;) {
        bool is_comment = at[0] == '-' && at[1] == '-';
        if (is_comment || g_ascii_isspace(*at)) {
            at = is_comment ? strchrnul(at, '\n') : at + 1;
            is_spaced = true;
            continue;
        }
        size_t name = *at == '"' && g_str_has_prefix(at + 1, "rowfs_")
                          ? strspn(at + 1, G_CSET_a_2_z G_CSET_DIGITS "_")
                          : 0;
        bool is_quoted = name > 0 && at[1 + name] == '"';
        if (is_spaced && end > text && is_word_character(end[-1]) &&
            is_word_character(at[is_quoted]))
            *end++ = ' ';
        end = mempcpy(end, at + is_quoted, is_quoted ? name : 1);
        at += is_quoted ? name + 2 : 1;
        is_spaced = is_quoted;
    }
    *end = '\0';
    return text;
}

static void load_formats(void)
{
    for (Format *format = &formats[1]; format <= &formats[FORMAT_CURRENT]; format++) {
        g_autofree char *text = normalize(format->sql);
        *strrchr(text, ';') = '\0';
        format->statements = g_strsplit(text, ";", -1);
        format->rows = g_regex_new(format->rows_pattern, G_REGEX_RAW, 0, NULL);
    }
}

static const Format *format_get(int number)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_formats);
    return &formats[number];
}

/* SQLite stores each statement without the IF NOT EXISTS, but with its comments. */
bool format_complete(Catalog *catalog, GError **error)
{
    g_autoptr(GString) sql = g_string_new(schema_sql);
    g_string_replace(sql, " TABLE rowfs_", " TABLE IF NOT EXISTS rowfs_", 0);
    g_string_replace(sql, " INDEX rowfs_", " INDEX IF NOT EXISTS rowfs_", 0);
    catalog->format = FORMAT_CURRENT;
    return query_execute(catalog, error, "PRAGMA application_id = %d; PRAGMA user_version = %d; %s",
                         FORMAT_APPLICATION_ID, FORMAT_CURRENT, sql->str);
}

static bool read_format(Catalog *catalog, GError **error)
{
    int64_t application, version;
    if (!query_one(catalog, "PRAGMA application_id", NULL, &application, error) ||
        !query_one(catalog, "PRAGMA user_version", NULL, &version, error))
        return false;
    if (application != FORMAT_APPLICATION_ID || version < 1)
        return fail(error, ERROR_INVALID, "%s: not a rowfs catalog", catalog->path);
    if (version > FORMAT_CURRENT)
        return fail(error, ERROR_UNSUPPORTED,
                    "%s: the catalog has format %" PRId64 ", and this rowfs reads up to %d; "
                    "use a newer rowfs",
                    catalog->path, version, FORMAT_CURRENT);
    catalog->format = (int)version;
    return true;
}

/* Other people's tables, views and triggers may be there: rowfs never runs them. */
bool format_verify(Catalog *catalog, GError **error)
{
    if (!read_format(catalog, error))
        return false;

    const Format *format = format_get(catalog->format);
    g_auto(Query) query =
        query_start(catalog,
                    "SELECT name, coalesce(sql, '') FROM main.sqlite_schema WHERE "
                    "tbl_name LIKE 'rowfs\\_%' ESCAPE '\\' AND type != 'trigger'",
                    NULL);
    guint found = 0;
    while (query_next(&query)) {
        g_autofree char *statement = normalize(query_text(&query, 1));
        if (g_strv_contains((const char *const *)format->statements, statement))
            found++;
        else if (!g_regex_match(format->rows, statement, 0, NULL))
            return fail(error, ERROR_INVALID, "%s: the catalog's schema was altered, at %s",
                        catalog->path, query_text(&query, 0));
    }
    return query_ok(&query, error) &&
           (found == g_strv_length(format->statements) ||
            fail(error, ERROR_INVALID, "%s: a part of the catalog's schema is missing",
                 catalog->path));
}
