/* Runs the queries whose rows become the files of folders and templated tables. */
#include "catalog/tree/folder.h"

#include "catalog/db/blob.h"
#include "catalog/db/schema.h"
#include "catalog/sql/tokens.h"
#include "catalog/sql/user_sql.h"
#include "catalog/tree/layout.h"

/* Paths mean the first blob column, else the first list, else the first expression of blobs. */
static int rank_as_main(Values values)
{
    if (values.form == FORM_BLOB)
        return values.affinity ? 3 : 1;
    return values.form == FORM_LIST ? 2 : 0;
}

/* The same query with null for the fields that nothing uses, since `_source` and handles cost
 * time. NULL where it must run as it is, since a subquery would convert the values of later rows
 * to the types of the first. */
static sqlite3_stmt *drop_unused(sqlite3_stmt *statement, const GArray *fields)
{
    const char *start = sqlite3_sql(statement);
    const char *end = start;
    for (Tokens at = tokens_start(start); !tokens_take_end(&at); tokens_advance(&at)) {
        if (TOKENS_START_WITH(at, "UNION", "VALUES"))
            return NULL;
        end = at.end;
    }

    g_autoptr(GString) sql = g_string_new("WITH rowfs_fields (");
    for (guint i = 0; i < fields->len; i++)
        append_sql(sql, "%sf%u", i ? ", " : "", i);
    g_string_append_len(g_string_append(sql, ") AS ("), start, end - start);
    for (guint i = 0; i < fields->len; i++) {
        g_string_append(sql, i ? ", " : ") SELECT ");
        append_sql(sql, g_array_index(fields, LayoutField, i).used ? "f%u" : "NULL", i);
    }
    g_string_append(sql, " FROM rowfs_fields");
    sqlite3_stmt *lean = NULL;
    sqlite3_prepare_v2(sqlite3_db_handle(statement), sql->str, -1, &lean, NULL);
    return lean;
}

static bool fill(Draft *draft, const TreeSpec *spec, sqlite3_stmt *statement, const GArray *results,
                 GError **error)
{
    g_autoptr(GArray) fields = g_array_new(false, true, sizeof(LayoutField));
    g_array_set_size(fields, (guint)sqlite3_column_count(statement));
    g_autoptr(GStringChunk) names = g_string_chunk_new(NAME_MAX);
    LayoutField *main = NULL;
    int best = 0;
    for (int i = 0; i < (int)fields->len; i++) {
        Values values = results->len ? g_array_index(results, Values, i) : (Values){};
        LayoutField *field = &g_array_index(fields, LayoutField, i);
        /* SQLite's copy of the name may go on a step. */
        *field = (LayoutField){g_string_chunk_insert(names, sqlite3_column_name(statement, i)), i,
                               i, .is_list = values.form == FORM_LIST};
        if (rank_as_main(values) > best) {
            best = rank_as_main(values);
            main = field;
        }
    }

    g_autoptr(Layout) layout = layout_new(spec, fields, main, error);
    if (!layout)
        return false;
    g_autoptr(sqlite3_stmt) lean = drop_unused(statement, fields);
    g_autoptr(TreeWriter) tree = tree_writer_new(draft, spec);
    g_auto(Query) rows = query_start_prepared(draft->catalog, lean ? lean : statement, NULL);
    return tree_writer_remove_all(tree, error) && layout_place(layout, &rows, tree, error) &&
           tree_writer_finish(tree, error);
}

static bool overlap(GArray *read, GArray *changed)
{
    for (guint i = 0; i < read->len; i++)
        for (guint j = 0; j < changed->len; j++)
            if (g_array_index(read, int64_t, i) == ANY_TABLE ||
                g_array_index(read, int64_t, i) == g_array_index(changed, int64_t, j))
                return true;
    return false;
}

/* If it reads one of `changed`; in any case where that is NULL. */
static bool update(Draft *draft, const TreeSpec *spec, GArray *changed, GError **error)
{
    g_autoptr(GArray) read = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GArray) results = g_array_new(false, false, sizeof(Values));
    FetchOptions options = {spec->changed ? FETCHING_REFUSED : FETCHING_TOLERATED,
                            .results = results};
    g_autoptr(sqlite3_stmt) statement =
        user_sql_prepare_pure(draft->catalog, spec->query, &options, read, error);
    if (statement &&
        ((changed && !overlap(read, changed)) || fill(draft, spec, statement, results, error)))
        return true;
    g_prefix_error(error, "folder %s: ", spec->name);
    return false;
}

bool folder_set(Draft *draft, const char *name, const char *query, char *const *paths,
                const char *ext, GError **error)
{
    if (!paths || !paths[0])
        return fail(error, ERROR_USAGE, "folder %s: it needs a --path", name);
    g_autoptr(TreeSpec) spec = tree_spec_open(draft->catalog, name, true, error);
    if (!spec || !tree_spec_set_paths(spec, paths, error) || !tree_spec_set_ext(spec, ext, error))
        return false;
    tree_spec_set_query(spec, query);
    return !spec->changed ||
           (tree_spec_make_top(spec, draft, error) && tree_spec_store(spec, draft, error) &&
            update(draft, spec, NULL, error));
}

bool folder_remove(Draft *draft, const char *name, GError **error)
{
    g_autoptr(TreeSpec) spec = tree_spec_open(draft->catalog, name, true, error);
    if (spec && !spec->id)
        return fail(error, ERROR_NOT_FOUND, "%s: no such folder: %s", catalog_path(draft->catalog),
                    name);
    return spec && tree_spec_remove(spec, draft, error);
}

bool folder_update_all(Draft *draft, GArray *tables, GError **error)
{
    if (tables->len == 0)
        return true;
    g_autoptr(GPtrArray) specs = tree_spec_list(draft->catalog, error);
    for (guint i = 0; specs && i < specs->len; i++) {
        const TreeSpec *spec = specs->pdata[i];
        if (spec->query && !update(draft, spec, tables, error))
            return false;
    }
    return specs != NULL;
}

static void add_field(GArray *fields, const char *name, const Column *column)
{
    LayoutField field = {
        .name = name,
        .handle = column && column->has_files ? 0 : -1,
        .is_list = column && column->type == COLUMN_BLOB_LIST,
    };
    g_array_append_val(fields, field);
}

/* Selects only the fields that the templates use, and tells each its place. */
static sqlite3_stmt *select_used(Catalog *catalog, const Table *table, GArray *fields,
                                 GError **error)
{
    LayoutField *source = &g_array_index(fields, LayoutField, fields->len - 1);
    g_autoptr(GString) list = g_string_new(source->used ? "id, " ROW_SOURCE : "id, NULL");
    source->value = 1;
    int count = 2;
    for (guint i = 0; i < table->columns->len; i++) {
        LayoutField *field = &g_array_index(fields, LayoutField, i + 1);
        const Column *column = &g_array_index(table->columns, Column, i);
        if (field->used) {
            append_sql(list, ", v%lld", column->id);
            field->value = count++;
        }
        if (field->used && field->handle >= 0) {
            append_sql(list, ", '" BLOB_HANDLE_PREFIX "' || b%lld", column->id);
            field->handle = count++;
        }
    }
    return query_compile(catalog, error,
                         "SELECT %s FROM rowfs_rows_%lld r "
                         "WHERE version > ?2 AND removed IS NULL ORDER BY version",
                         list->str, table->id);
}

bool folder_update_table(Draft *draft, const TreeSpec *spec, const Table *table,
                         int64_t known_version, GError **error)
{
    g_autoptr(GArray) fields = g_array_new(false, true, sizeof(LayoutField));
    guint main = 0;
    add_field(fields, "_rowid", NULL);
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        if (column->id == table->main_column)
            main = fields->len;
        add_field(fields, column->name, column);
    }
    add_field(fields, "_source", NULL);

    g_autoptr(Layout) layout =
        layout_new(spec, fields, main ? &g_array_index(fields, LayoutField, main) : NULL, error);
    g_autoptr(sqlite3_stmt) statement =
        layout ? select_used(draft->catalog, table, fields, error) : NULL;
    if (!statement)
        return false;

    g_autoptr(TreeWriter) tree = tree_writer_new(draft, spec);
    g_auto(Query) rows = query_start_prepared(draft->catalog, statement,
                                              ARGS(arg_int(spec->changed ? 0 : known_version)));
    return (spec->changed ? tree_writer_remove_all : tree_writer_remove_changed)(tree, error) &&
           layout_place(layout, &rows, tree, error) && tree_writer_finish(tree, error);
}
