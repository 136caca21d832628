/* The SQL on rowfs_entries, rowfs_hidden and rowfs_directories. */
#include "catalog/tree/entries.h"

#include <sys/stat.h>

#define FILE_FIELDS "parent, name, mode, size, mtime, blob, row, first_input, link"
#define IN_TREE "top = ?2 AND removed IS NULL"
#define RETIRING \
    "first_input IN (SELECT first_input FROM rowfs_retiring WHERE tab = ?3 AND pending)"

bool entries_find(Catalog *catalog, int64_t parent, const char *name, const char *link,
                  PriorEntry *prior, GError **error)
{
    g_auto(Query) query = query_start(
        catalog,
        "SELECT id, removed IS NULL, added = ?1, removed = ?1, altered, link IS ?4, mode, mtime, "
        "blob, first_input, row FROM rowfs_entries WHERE parent = ?2 AND name = ?3 ORDER BY id "
        "DESC",
        ARGS(arg_int(parent), arg_text(name), arg_text(link)));
    *prior = (PriorEntry){};
    if (query_next(&query))
        *prior = (PriorEntry){
            .id = query_int(&query, 0),
            .live = query_int(&query, 1),
            .just_added = query_int(&query, 2),
            .just_removed = query_int(&query, 3),
            .altered = query_int(&query, 4),
            .same_link = query_int(&query, 5),
            .mode = (mode_t)query_int(&query, 6),
            .mtime = query_int(&query, 7),
            .blob = query_int(&query, 8),
            .first_input = query_int(&query, 9),
            .row = query_int(&query, 10),
        };
    return query_ok(&query, error);
}

static Arg arg_row(const NewEntry *entry)
{
    return S_ISREG(entry->mode) ? arg_int(entry->row) : arg_null();
}

/* The top, then FILE_FIELDS. */
#define FILE_ARGS(spec, parent, name, file)                                                 \
    arg_int((spec)->top), arg_int(parent), arg_text(name), arg_int((file)->mode),           \
        arg_int((file)->size), arg_int((file)->mtime), arg_id((file)->blob), arg_row(file), \
        arg_id((file)->first_input), arg_text((file)->link)

BulkInsert *entries_new_batch(Catalog *catalog)
{
    return bulk_insert_new(catalog, "rowfs_entries", "added, top, " FILE_FIELDS ", altered, id");
}

bool entries_insert(BulkInsert *batch, int64_t id, const TreeSpec *spec, int64_t parent,
                    const char *name, const NewEntry *entry, GError **error)
{
    return bulk_insert_add(
        batch, ARGS(FILE_ARGS(spec, parent, name, entry), arg_id(entry->altered), arg_int(id)),
        error);
}

bool entries_insert_hidden(Catalog *catalog, const TreeSpec *spec, int64_t parent, const char *name,
                           const NewEntry *file, GError **error)
{
    return query_run(catalog,
                     "INSERT INTO rowfs_hidden (top, " FILE_FIELDS ") "
                     "VALUES (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
                     ARGS(FILE_ARGS(spec, parent, name, file)), error);
}

bool entries_restore(Catalog *catalog, int64_t id, const NewEntry *entry, GError **error)
{
    return query_run(
        catalog,
        "UPDATE rowfs_entries SET removed = NULL, row = ?3, first_input = ?4, altered = ?5 "
        "WHERE id = ?2",
        ARGS(arg_int(id), arg_row(entry), arg_id(entry->first_input), arg_id(entry->altered)),
        error);
}

bool entries_remove(Catalog *catalog, int64_t id, GError **error)
{
    return query_run(catalog, "UPDATE rowfs_entries SET removed = ?1 WHERE id = ?2",
                     ARGS(arg_int(id)), error);
}

bool entries_keep_directory(Catalog *catalog, int64_t id, const NewEntry *entry, GError **error)
{
    return query_run(catalog, "UPDATE rowfs_entries SET mode = ?3, mtime = ?4 WHERE id = ?2",
                     ARGS(arg_int(id), arg_int(entry->mode), arg_int(entry->mtime)), error) &&
           query_run(catalog, "INSERT OR IGNORE INTO rowfs_directories VALUES (?2, ?3)",
                     ARGS(arg_int(id), arg_int(entry->first_input)), error);
}

static Arg arg_file_text(const NewEntry *file)
{
    return (Arg){.type = SQLITE_BLOB, .bytes = file->text, .size = file->size};
}

bool entries_has_text(Catalog *catalog, const PriorEntry *prior, const NewEntry *file, bool *same,
                      GError **error)
{
    int64_t found = 0;
    if (prior->blob &&
        !query_one(catalog, "SELECT head = ?3 FROM rowfs_blobs WHERE id = ?2 AND col IS NULL",
                   ARGS(arg_int(prior->blob), arg_file_text(file)), &found, error))
        return false;
    *same = found;
    return true;
}

bool entries_insert_text(Catalog *catalog, const NewEntry *file, GError **error)
{
    return query_run(catalog,
                     "INSERT INTO rowfs_blobs (added, id, length, head) VALUES (?1, ?2, ?3, ?4)",
                     ARGS(arg_int(file->blob), arg_int(file->size), arg_file_text(file)), error);
}

bool entries_hide(Catalog *catalog, const PriorEntry *prior, GError **error)
{
    return query_run(catalog,
                     "INSERT INTO rowfs_hidden (top, " FILE_FIELDS ") "
                     "SELECT top, " FILE_FIELDS " FROM rowfs_entries WHERE id = ?2",
                     ARGS(arg_int(prior->id)), error) &&
           (prior->just_added ? query_run(catalog, "DELETE FROM rowfs_entries WHERE id = ?2",
                                          ARGS(arg_int(prior->id)), error)
                              : entries_remove(catalog, prior->id, error));
}

Query entries_query_live(Catalog *catalog, int64_t top)
{
    return query_start(catalog, "SELECT id FROM rowfs_entries WHERE " IN_TREE, ARGS(arg_int(top)));
}

/* The sort by an expression makes SQLite find all the rows before it gives the first. */
Query entries_query_uncovered(Catalog *catalog, const TreeSpec *spec)
{
    return query_start(catalog,
                       "SELECT id, " FILE_FIELDS " FROM rowfs_hidden h WHERE top = ?2 AND id = ("
                       "  SELECT id FROM rowfs_hidden WHERE parent = h.parent AND name = h.name"
                       "  ORDER BY first_input DESC, id DESC"
                       ") AND NOT EXISTS ("
                       "  SELECT 1 FROM rowfs_entries WHERE parent = h.parent AND name = h.name"
                       "  AND removed IS NULL AND first_input >= h.first_input"
                       ") ORDER BY +id",
                       ARGS(arg_int(spec->top)));
}

/* An entry's number is above its parent's, so from the highest down each is looked at once. */
bool entries_prune(Catalog *catalog, int64_t first, GError **error)
{
    while (true) {
        int64_t id;
        if (!query_one(catalog, "SELECT max(entry) FROM rowfs_vacated", NULL, &id, error))
            return false;
        if (!id || id < first)
            return true;
        if (!query_run(catalog, "DELETE FROM rowfs_vacated WHERE entry = ?2", ARGS(arg_int(id)),
                       error) ||
            !query_run(catalog,
                       "UPDATE rowfs_entries SET removed = ?1 "
                       "WHERE id = ?2 AND removed IS NULL AND id != top AND NOT EXISTS ("
                       "  SELECT 1 FROM rowfs_entries WHERE parent = ?2 AND removed IS NULL"
                       "  UNION ALL SELECT 1 FROM rowfs_hidden WHERE parent = ?2"
                       "  UNION ALL SELECT 1 FROM rowfs_directories WHERE entry = ?2)",
                       ARGS(arg_int(id)), error))
            return false;
    }
}

/* In each statement ?2 is the spec's top, and ?3 its table. */
static bool remove_by(Catalog *catalog, const TreeSpec *spec, const char *const *statements,
                      GError **error)
{
    for (; *statements; statements++)
        if (!query_run(catalog, *statements, ARGS(arg_int(spec->top), arg_int(spec->table)), error))
            return false;
    return entries_prune(catalog, 0, error);
}

bool entries_forget_named(Catalog *catalog, const TreeSpec *spec, GError **error)
{
    static const char *const statements[] = {
        "DELETE FROM rowfs_hidden WHERE top = ?2",
        "DELETE FROM rowfs_directories WHERE (SELECT top FROM rowfs_entries WHERE id = entry) = ?2",
        NULL,
    };
    return remove_by(catalog, spec, statements, error);
}

bool entries_remove_tree(Catalog *catalog, const TreeSpec *spec, GError **error)
{
    static const char *const statements[] = {
        ("UPDATE rowfs_entries SET removed = ?1 WHERE " IN_TREE),
        NULL,
    };
    return entries_forget_named(catalog, spec, error) &&
           remove_by(catalog, spec, statements, error);
}

bool entries_remove_changed(Catalog *catalog, const TreeSpec *spec, GError **error)
{
    static const char *const statements[] = {
        ("UPDATE rowfs_entries SET removed = ?1 WHERE " IN_TREE
         " AND row IN (SELECT row FROM rowfs_changed WHERE tab = ?3)"),
        NULL,
    };
    return remove_by(catalog, spec, statements, error);
}

bool entries_remove_retiring(Catalog *catalog, const TreeSpec *spec, GError **error)
{
    static const char *const statements[] = {
        ("INSERT OR IGNORE INTO rowfs_vacated SELECT parent FROM rowfs_hidden WHERE " RETIRING
         " UNION ALL SELECT entry FROM rowfs_directories WHERE " RETIRING),
        ("DELETE FROM rowfs_hidden WHERE " RETIRING),
        ("DELETE FROM rowfs_directories WHERE " RETIRING),
        ("UPDATE rowfs_entries SET removed = ?1 WHERE " IN_TREE " AND " RETIRING),
        NULL,
    };
    return remove_by(catalog, spec, statements, error);
}

bool entries_read_row(Catalog *catalog, const TreeSpec *spec, NewEntry *file, GError **error)
{
    g_auto(Query) query = query_start(
        catalog,
        "SELECT mode, mtime FROM rowfs_entries WHERE " IN_TREE " AND row = ?3 UNION ALL "
        "SELECT mode, mtime FROM rowfs_hidden WHERE top = ?2 AND row = ?3",
        ARGS(arg_int(spec->top), arg_int(file->row)));
    if (query_next(&query)) {
        file->mode = (mode_t)query_int(&query, 0);
        file->mtime = query_int(&query, 1);
    }
    return query_ok(&query, error);
}

bool entries_remove_row(Catalog *catalog, const TreeSpec *spec, int64_t row, GError **error)
{
    const Arg *args = ARGS(arg_int(spec->top), arg_int(row));
    return query_run(catalog,
                     "INSERT OR IGNORE INTO rowfs_vacated "
                     "SELECT parent FROM rowfs_hidden WHERE top = ?2 AND row = ?3",
                     args, error) &&
           query_run(catalog, "DELETE FROM rowfs_hidden WHERE top = ?2 AND row = ?3", args,
                     error) &&
           query_run(catalog,
                     "UPDATE rowfs_entries SET removed = ?1 WHERE " IN_TREE " AND row = ?3", args,
                     error);
}
