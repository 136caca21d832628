/* A table's own tree, as its rows are written. */
#include "write/table_writer.h"

#include "catalog/tree/folder.h"
#include "catalog/tree/names.h"

#include <string.h>

/* Gives rows that have no path, with ids from `first` to `last`, their numbered names in a tree of
 * named files. Retired rows can be skipped, since each will be put again or deleted. */
static bool add_numbered(TableWriter *table, int64_t first, int64_t last, bool skip_retired,
                         GError **error)
{
    if (!table_writer_flush(table, error))
        return false;
    g_auto(Query) query = query_start_rows(
        table->draft->catalog,
        "SELECT b.id, length, row, label, ext, first_input FROM rowfs_rows_%lld r "
        "CROSS JOIN rowfs_blobs b ON tab = ?2 AND row = r.id AND b.removed IS NULL "
        "WHERE r.id BETWEEN ?3 AND ?4 AND r.removed IS NULL AND (NOT ?5 OR "
        "version NOT IN (SELECT version FROM rowfs_retired WHERE tab = ?2))",
        table->id, ARGS(arg_int(table->id), arg_int(first), arg_int(last), arg_int(skip_retired)));
    while (query_next(&query)) {
        char name[NAME_MAX + 1] = "";
        const char *label = query_text(&query, 3);
        const char *ext = table->spec->ext;
        NewEntry file = {
            .path = name,
            .mode = MODE_FILE,
            .blob = query_int(&query, 0),
            .size = (uint64_t)query_int(&query, 1),
            .row = query_int(&query, 2),
            .first_input = query_int(&query, 5),
            .mtime = table->draft->time,
        };
        name_for_row(file.row, label, ext ? ext : name_ext_after(label, query_text(&query, 4)),
                     name);
        if (!tree_writer_put(table->named, &file, error))
            return false;
    }
    return query_ok(&query, error);
}

bool table_writer_show_paths(TableWriter *table, GError **error)
{
    if (table->spec->top)
        return true;
    if (!tree_spec_make_top(table->spec, table->draft, error))
        return false;
    table->named = tree_writer_new(table->draft, table->spec);
    return add_numbered(table, 0, INT64_MAX, true, error);
}

NewEntry table_writer_entry_of(const TableWriter *table, const Node *node)
{
    return (NewEntry){
        .path = node->path,
        .mode = node->mode,
        .first_input = table->input.first_input,
        .mtime = node->mtime,
    };
}

bool table_writer_put_node(TableWriter *table, const Node *node, GError **error)
{
    g_assert(S_ISDIR(node->mode) || S_ISLNK(node->mode));
    if (merge_is_surveying(table->merge))
        return table_writer_show_paths(table, error);
    NewEntry entry = table_writer_entry_of(table, node);
    if (S_ISLNK(node->mode)) {
        entry.link = node->link ? node->link : "";
        entry.size = strlen(entry.link);
    }
    return table_writer_show_paths(table, error) &&
           (!table->named || tree_writer_put(table->named, &entry, error));
}

bool table_writer_add_to_tree(TableWriter *table, int64_t id, const NewEntry *file, GError **error)
{
    if (!table->named)
        return true;
    if (!file)
        return add_numbered(table, id, id, false, error);
    StoredBlob blob = cells_first_blob(table->cells);
    NewEntry whole = *file;
    whole.row = id;
    whole.blob = blob.id;
    whole.size = blob.length;
    return !whole.blob || tree_writer_put(table->named, &whole, error);
}

bool table_writer_finish_tree(TableWriter *table, const Table *stored, GError **error)
{
    const TreeSpec *spec = table->spec;
    if (table->named)
        return tree_writer_finish(table->named, error);
    if (!spec->paths) {
        BlobCounts counts = blob_writer_counts(table->blobs);
        names_report_changed(spec->name, counts.renamed);
        names_report_no_ext(spec->name, spec->ext ? 0 : counts.without_ext);
        bool has_first_import = table->input.first_input && table->first_new_row == 0;
        if (has_first_import && table->row_count > 0 && !table->columns->main)
            g_message("%s: has no blob column, so it shows no files; "
                      "--blob COLUMN makes files of a text column",
                      spec->name);
        return true;
    }
    /* With no columns yet there is nothing to check the templates against, and nothing to show. */
    if (stored->columns->len == 0 || !(spec->changed || table->rows_changed))
        return true;
    return folder_update_table(table->draft, spec, stored, table->known_version, error);
}
