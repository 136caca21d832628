#include "sql/definition.h"

#include "base/error.h"
#include "write/edit.h"

static bool is_taken(const GArray *columns, guint count, const char *name)
{
    for (guint i = 0; i < count; i++)
        if (g_ascii_strcasecmp(g_array_index(columns, Column, i).name, name) == 0)
            return true;
    return false;
}

/* An import renames a column whose name is not free. Here the user can choose another. */
static bool check_columns(const Definition *definition, const Table *table, GError **error)
{
    const GArray *columns = definition->columns;
    for (guint i = 0; i < columns->len; i++) {
        const char *name = g_array_index(columns, Column, i).name;
        if (!*name || g_ascii_strcasecmp(name, "_rowid") == 0 ||
            g_ascii_strcasecmp(name, "_source") == 0 || is_taken(columns, i, name) ||
            (table && table_column(table, name, NULL)))
            return fail(error, ERROR_INVALID, "%s: the column name '%s' is not free",
                        definition->table, name);
    }
    return !definition->key || is_taken(columns, columns->len, definition->key) ||
           fail(error, ERROR_INVALID, "%s: no such column for the key: %s", definition->table,
                definition->key);
}

/* `table` is NULL for a new one. */
static bool define(const Definition *definition, const Table *table, Writer *writer, GError **error)
{
    if (!check_columns(definition, table, error))
        return false;
    TableWriter *target = writer_table(writer, table ? table->name : definition->table,
                                       &(TableSettings){.key = definition->key}, error);
    if (!target || !edit_add_columns(target, (const Column *)definition->columns->data,
                                     definition->columns->len, error))
        return false;
    if (definition->inline_limit < 0 && !definition->storage)
        return true;

    int64_t limit =
        definition->inline_limit < 0 && table ? table->inline_limit : definition->inline_limit;
    const char *storage = !definition->storage && table ? table->storage : definition->storage;
    return edit_set_storage(target, limit, storage && *storage ? storage : NULL, error);
}

bool definition_apply(const Definition *definition, Writer *writer, GError **error)
{
    g_autoptr(GError) absence = NULL;
    g_autoptr(Table) table = table_get(writer_catalog(writer), definition->table, &absence);
    bool is_missing = error_is(absence, ERROR_NOT_FOUND);
    if (definition->verb == DEFINE_CREATE && is_missing)
        return define(definition, NULL, writer, error);
    if (is_missing && definition->is_conditional)
        return true;
    if (!table) {
        g_propagate_error(error, g_steal_pointer(&absence));
        return false;
    }

    if (definition->verb == DEFINE_CREATE)
        return definition->is_conditional ||
               fail(error, ERROR_INVALID, "the table %s already exists", table->name);
    return definition->verb == DEFINE_DROP ? writer_drop_table(writer, table, error)
                                           : define(definition, table, writer, error);
}
