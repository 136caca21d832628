/* Matches an input's columns with a table's, and adds or alters those that differ. */
#include "write/columns.h"

#include "catalog/db/column_type.h"
#include "catalog/db/schema.h"
#include "write/cells.h"

#include <string.h>

#define NEW_COLUMN G_MAXUINT

static void column_free(void *data)
{
    TableColumn *column = data;
    g_free(column->column.name);
    g_free(column->given_name);
    g_string_free(column->buffer, true);
    json_decref(column->classes);
    g_free(column->classes_source);
    g_free(column);
}

void column_set_free(ColumnSet *columns)
{
    g_ptr_array_unref(columns->all);
    g_free(columns->table_name);
    g_free(columns);
}

/* Reads what only a writer needs to know of a column. */
static bool read_record(const ColumnSet *columns, TableColumn *column, GError **error)
{
    g_auto(Query) query = query_start(
        columns->catalog, "SELECT given_name, name_column FROM rowfs_columns WHERE id = ?2",
        ARGS(arg_int(column->column.id)));
    query_next(&query);
    if (!query_ok(&query, error))
        return false;
    column->given_name = query_string(&query, 0);
    for (guint i = 0; column->classes && i < columns->all->len; i++)
        if (column_set_at(columns, i)->column.id == query_int(&query, 1))
            column->name_column = column_set_at(columns, i);
    return true;
}

ColumnSet *column_set_read(Catalog *catalog, const Table *table, GError **error)
{
    g_autoptr(ColumnSet) columns = g_new0(ColumnSet, 1);
    columns->catalog = catalog;
    columns->table = table->id;
    columns->table_name = g_strdup(table->name);
    columns->all = g_ptr_array_new_with_free_func(column_free);

    for (guint i = 0; i < table->columns->len; i++) {
        const Column *stored = &g_array_index(table->columns, Column, i);
        TableColumn *column = g_new(TableColumn, 1);
        *column = (TableColumn){*stored, .buffer = g_string_new(NULL)};
        column->column.name = g_strdup(stored->name);
        column->column.class_names = NULL;
        column->classes = stored->class_names ? json_loads(stored->class_names, 0, NULL) : NULL;
        g_ptr_array_add(columns->all, column);
        if (stored->id == table->main_column)
            columns->main = column;
    }
    for (guint i = 0; i < columns->all->len; i++)
        if (!read_record(columns, column_set_at(columns, i), error))
            return NULL;
    return g_steal_pointer(&columns);
}

bool column_set_find(const ColumnSet *columns, const char *name, guint *place, GError **error)
{
    for (guint i = 0; i < columns->all->len; i++) {
        if (g_ascii_strcasecmp(column_set_at(columns, i)->column.name, name) == 0) {
            *place = i;
            return true;
        }
    }
    if (!error)
        return false;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < columns->all->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               column_set_at(columns, i)->column.name);
    return fail(error, ERROR_NOT_FOUND, "no such column: %s; the columns are: %s", name,
                names->str);
}

static bool is_free(const ColumnSet *columns, const char *name)
{
    guint place;
    return name[0] && g_ascii_strcasecmp(name, "_rowid") != 0 &&
           g_ascii_strcasecmp(name, "_source") != 0 &&
           !column_set_find(columns, name, &place, NULL);
}

/* SQL ignores case in names, and two of them are rowfs's own. */
static char *choose_name(const ColumnSet *columns, const char *given)
{
    char *name = g_strdup(given);
    for (unsigned number = 2; !is_free(columns, name); number++) {
        g_free(name);
        name = g_strdup_printf("%s_%u", given, number);
    }
    if (strcmp(name, given) != 0)
        g_message("%s: the column '%s' is called %s here, since its own name is not free",
                  columns->table_name, given, name);
    return name;
}

static bool add(ColumnSet *columns, const Column *wanted, GPtrArray *fields, GError **error)
{
    Catalog *catalog = columns->catalog;
    TableColumn *added = g_new0(TableColumn, 1);
    Column *column = &added->column;
    added->given_name = g_strdup(wanted->name);
    added->is_new = true;
    added->buffer = g_string_new(NULL);
    *column = (Column){
        .name = choose_name(columns, wanted->name),
        .type = wanted->type,
        .width = wanted->width,
        .holds = wanted->holds,
        .is_own = wanted->is_own,
        .is_required = wanted->is_required,
    };
    g_ptr_array_add(columns->all, added);
    columns->revision++;
    bool inserted =
        query_insert(catalog,
                     "INSERT INTO rowfs_columns (added, tab, name, given_name, type, width, "
                     "has_files, holds, is_own, is_required) "
                     "VALUES (?1, ?2, ?3, ?4, ?5, ?6, 0, ?7, ?8, ?9)",
                     ARGS(arg_int(columns->table), arg_text(column->name), arg_text(wanted->name),
                          arg_int(column->type), arg_int(column->width), arg_int(column->holds),
                          arg_int(column->is_own), arg_int(column->is_required)),
                     &column->id, error);
    schema_list_value(fields, column);
    return inserted;
}

static bool set_type(ColumnSet *columns, Column *column, ColumnType type, uint32_t width,
                     GError **error)
{
    ColumnType earlier = column->type;
    columns->revision++;
    column->type = type;
    column->width = width;
    const Arg *args = ARGS(arg_int(column->id), arg_int(type), arg_int(width));
    return query_run(columns->catalog,
                     "UPDATE rowfs_columns SET type = ?3, width = ?4 WHERE id = ?2", args, error) &&
           (earlier != COLUMN_VECTOR ||
            query_run(columns->catalog, "DELETE FROM rowfs_sketches WHERE col = ?2",
                      ARGS(arg_int(column->id)), error)) &&
           schema_set_type(columns->catalog, columns->table, column, earlier, error);
}

bool column_set_retype(ColumnSet *columns, TableColumn *column, ColumnType type, uint32_t width,
                       GError **error)
{
    columns->has_converted |= type == COLUMN_INTEGER || type == COLUMN_REAL;
    return set_type(columns, &column->column, type, width, error);
}

bool column_set_convert(ColumnSet *columns, TableColumn *from, const TableColumn *to,
                        const char *condition, ConvertValue convert, GError **error)
{
    Catalog *catalog = columns->catalog;
    g_autoptr(sqlite3_stmt) select =
        query_compile(catalog, error,
                      "SELECT version, value FROM (SELECT version, removed, v%lld AS value, "
                      "v%lld AS target FROM rowfs_rows_%lld) WHERE %s ORDER BY version",
                      from->column.id, to->column.id, columns->table, condition);
    g_autoptr(sqlite3_stmt) update =
        select ? query_compile(catalog, error,
                               "UPDATE rowfs_rows_%lld SET v%lld = ?3 WHERE version = ?2",
                               columns->table, to->column.id)
               : NULL;
    if (!update)
        return false;

    g_auto(Query) rows = query_start_prepared(catalog, select, NULL);
    while (query_next(&rows)) {
        Value value = value_from_sql(sqlite3_column_value(select, 1));
        value = convert(from, &value);
        g_auto(Query) updated = query_start_prepared(
            catalog, update, ARGS(arg_int(query_int(&rows, 0)), arg_of_value(&value)));
        query_next(&updated);
        if (!query_ok(&updated, error))
            return false;
        columns->has_converted = true;
    }
    return query_ok(&rows, error);
}

/* Between scalar types the values decide, when they come. */
static bool widen(ColumnSet *columns, Column *column, const Column *wanted, GPtrArray *fields,
                  GError **error)
{
    bool differs = column->type != wanted->type || column->width != wanted->width;
    bool are_scalar = column_type_is_scalar(column->type) && column_type_is_scalar(wanted->type);
    if (differs && !are_scalar && column->type != COLUMN_ANY && column->type != COLUMN_BLOB_LIST &&
        !set_type(columns, column, COLUMN_ANY, 0, error))
        return false;
    if (column->has_files || !column_has_files(wanted))
        return true;

    columns->revision++;
    column->has_files = true;
    schema_list_files(fields, column->id);
    return query_run(columns->catalog, "UPDATE rowfs_columns SET has_files = 1 WHERE id = ?2",
                     ARGS(arg_int(column->id)), error);
}

bool column_set_fit_type(ColumnSet *columns, guint place, ColumnType declared, const Arg *value,
                         bool has_blob, GError **error)
{
    TableColumn *target = column_set_at(columns, place);
    Column *column = &target->column;
    if (value->type == SQLITE_NULL && !has_blob)
        return true;

    bool may_be_empty = column->type == COLUMN_ANY && !column->is_own && !target->has_values;
    TypeInference inference = {column->type, declared == column->type, may_be_empty};
    if (may_be_empty && !target->is_new &&
        !schema_column_is_empty(columns->catalog, columns->table, column, &inference.is_empty,
                                error))
        return false;
    target->has_values = true;
    if (column_type_is_scalar(column->type))
        column_type_infer(&inference, value, has_blob);
    return inference.type == column->type || set_type(columns, column, inference.type, 0, error);
}

typedef int (*CompareNames)(const char *a, const char *b);

/* A name that an input repeats means another column each time, and lists share a column with
 * nothing else. */
static guint take_given(ColumnSet *columns, const Column *wanted, CompareNames compare)
{
    for (guint place = 0; place < columns->all->len; place++) {
        TableColumn *column = column_set_at(columns, place);
        if (!column->taken && compare(column->given_name, wanted->name) == 0 &&
            (column->column.type == COLUMN_BLOB_LIST) == (wanted->type == COLUMN_BLOB_LIST)) {
            column->taken = true;
            return place;
        }
    }
    return NEW_COLUMN;
}

/* Another letter case will do, once those that are spelled alike have found each other. */
static void find_places(ColumnSet *columns, const Column *wanted, size_t count, guint *places)
{
    for (guint i = 0; i < columns->all->len; i++)
        column_set_at(columns, i)->taken = false;
    for (size_t i = 0; i < count; i++)
        places[i] = take_given(columns, &wanted[i], strcmp);
    for (size_t i = 0; i < count; i++)
        if (places[i] == NEW_COLUMN)
            places[i] = take_given(columns, &wanted[i], g_ascii_strcasecmp);
}

/* The first blob column, else the first that has files. Files are named by it, so it stays. */
static void choose_main(ColumnSet *columns)
{
    for (guint i = 0; i < columns->all->len; i++) {
        TableColumn *column = column_set_at(columns, i);
        if (column->column.type == COLUMN_BLOB) {
            columns->main = column;
            return;
        }
        if (column->column.has_files && !columns->main)
            columns->main = column;
    }
}

static size_t stored_width(const Column *column)
{
    return column_has_files(column) ? 2 : 1;
}

/* It comes before any is added, since each takes longer than the one before. */
static bool check_width(const ColumnSet *columns, const Column *wanted, size_t count,
                        const guint *places, GError **error)
{
    size_t width = 0;
    for (guint i = 0; i < columns->all->len; i++)
        width += stored_width(&column_set_at(columns, i)->column);
    for (size_t i = 0; i < count; i++) {
        size_t had =
            places[i] == NEW_COLUMN ? 0 : stored_width(&column_set_at(columns, places[i])->column);
        width += MAX(stored_width(&wanted[i]), had) - had;
    }
    return width <= MAX_COLUMNS ||
           fail(error, ERROR_UNSUPPORTED,
                "%s would have more than %d columns, where each with files counts as two",
                columns->table_name, MAX_COLUMNS);
}

bool column_set_match(ColumnSet *columns, const Column *wanted, size_t count, guint *places,
                      GError **error)
{
    find_places(columns, wanted, count, places);
    if (!check_width(columns, wanted, count, places, error))
        return false;
    bool are_first = columns->all->len == 0 && count > 0;
    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        if (places[i] == NEW_COLUMN) {
            places[i] = columns->all->len;
            if (!add(columns, &wanted[i], fields, error))
                return false;
        }
        if (!widen(columns, &column_set_at(columns, places[i])->column, &wanted[i], fields, error))
            return false;
    }
    if (!columns->main)
        choose_main(columns);
    return are_first ? schema_add_first_fields(columns->catalog, columns->table, fields, error)
                     : schema_add_fields(columns->catalog, columns->table, fields, error);
}
