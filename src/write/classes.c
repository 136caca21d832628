/* classes.c - keeps one list of class names for each label column, whichever shards bring them. */
#include "write/classes.h"

#include "catalog/db/query.h"
#include "catalog/db/schema.h"

#include <math.h>
#include <string.h>

#define NAME_SUFFIX "_name"

/* An unlabelled row has the class -1. */
static Value name_of(const json_t *names, double number)
{
    bool is_index =
        number >= 0 && number < (double)json_array_size(names) && number == trunc(number);
    return text_or_null(is_index ? json_string_value(json_array_get(names, (size_t)number)) : NULL);
}

/* Copies JSON, but puts a name in the place of each number. Its strings are the keys of maps. */
static void append_names(GString *out, const json_t *names, const char *json)
{
    for (bool is_quoted = false; *json;) {
        if (!is_quoted && (g_ascii_isdigit(*json) || (*json == '-' && g_ascii_isdigit(json[1])))) {
            Value name = name_of(names, g_ascii_strtod(json, (char **)&json));
            if (name.type == VALUE_TEXT)
                append_json_string(out, name.bytes, name.size);
            else
                g_string_append(out, "null");
            continue;
        }
        is_quoted ^= *json == '"';
        if (*json == '\\' && json[1])
            g_string_append_c(out, *json++);
        g_string_append_c(out, *json++);
    }
}

Value classes_name(TableColumn *label, const Value *value)
{
    GString *buffer = label->buffer;
    if (value->type == VALUE_INTEGER || value->type == VALUE_REAL)
        return name_of(label->classes,
                       value->type == VALUE_REAL ? value->real : (double)value->integer);
    if (value->type != VALUE_TEXT || value->size == 0)
        return (Value){};
    g_autofree char *json = g_strndup(value->bytes, value->size);
    if (*json != '[' && *json != '{')
        return (Value){};
    append_names(g_string_truncate(buffer, 0), label->classes, json);
    return value_text(buffer->str, buffer->len);
}

static bool has_name_column(const ColumnSet *columns, const char *label_name)
{
    for (guint i = 0; i < columns->all->len; i++) {
        const TableColumn *label = column_set_at(columns, i);
        if (label->name_column && g_ascii_strcasecmp(label->given_name, label_name) == 0)
            return true;
    }
    return false;
}

static bool is_among(const Column *given, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (g_ascii_strcasecmp(given[i].name, name) == 0)
            return true;
    return false;
}

void classes_add_name_columns(const ColumnSet *columns, const Column *given, size_t count,
                              GArray *all, GStringChunk *names)
{
    for (size_t i = 0; i < count; i++) {
        g_array_append_val(all, given[i]);
        if (!given[i].class_names && !has_name_column(columns, given[i].name))
            continue;
        g_autofree char *name = g_strconcat(given[i].name, NAME_SUFFIX, NULL);
        Column added = {.name = g_string_chunk_insert_const(names, name),
                        .type = COLUMN_TEXT,
                        .is_own = given[i].is_own,
                        .is_class_name = true};
        if (!is_among(given, count, name))
            g_array_append_val(all, added);
    }
}

/* The first class that has another name in each list, or -1. One list may go on after the other. */
static int64_t find_contradiction(const json_t *known, const json_t *given)
{
    for (size_t i = 0; i < MIN(json_array_size(known), json_array_size(given)); i++)
        if (!json_equal(json_array_get(known, i), json_array_get(given, i)))
            return (int64_t)i;
    return -1;
}

/* A refresh may bring other names if it replaces every row that has a label. Otherwise `*user` gets
 * the name of what relies on the present ones. */
static bool find_user(const ColumnSet *columns, const TableColumn *label, char **user,
                      GError **error)
{
    if ((*user = g_strdup(label->classes_source)))
        return true;
    g_autoptr(sqlite3_stmt) select = query_compile(
        columns->catalog, error,
        "SELECT coalesce(" ROW_SOURCE ", 'the table') FROM rowfs_rows_%lld r "
        "WHERE removed IS NULL AND v%lld NOT NULL AND coalesce(first_input, 0) NOT IN "
        "(SELECT first_input FROM rowfs_retiring WHERE tab = %lld) LIMIT 1",
        columns->table, label->column.id, columns->table);
    if (!select)
        return false;
    g_auto(Query) query = query_start_prepared(columns->catalog, select, NULL);
    *user = query_next(&query) ? query_string(&query, 0) : NULL;
    return query_ok(&query, error);
}

static bool fail_contradiction(const char *column, int64_t number, const json_t *given,
                               const char *source, const json_t *known, const char *user,
                               GError **error)
{
    return fail(error, ERROR_INVALID,
                "column %s: class %lld is '%s' in %s, but '%s' in %s; data with other class names "
                "needs a table of its own",
                column, (long long)number, json_string_value(json_array_get(given, number)), source,
                json_string_value(json_array_get(known, number)), user);
}

bool classes_check(const Column *stored, const Column *given, GError **error)
{
    if (!stored->class_names || !given->class_names)
        return true;
    g_autoptr(json_t) known = json_loads(stored->class_names, 0, NULL);
    g_autoptr(json_t) names = json_loads(given->class_names, 0, NULL);
    int64_t number = find_contradiction(known, names);
    return number < 0 ||
           fail_contradiction(stored->name, number, names, "the data", known, "the table", error);
}

static bool store_one(ColumnSet *columns, TableColumn *label, const char *class_names,
                      TableColumn *name_column, const char *source, GError **error)
{
    g_autoptr(json_t) given = json_loads(class_names, 0, NULL);
    int64_t contradiction = find_contradiction(label->classes, given);
    g_autofree char *user = NULL;
    if (contradiction >= 0 && !find_user(columns, label, &user, error))
        return false;
    if (user)
        return fail_contradiction(label->column.name, contradiction, given, source, label->classes,
                                  user, error);

    bool is_new = contradiction >= 0 || json_array_size(given) > json_array_size(label->classes);
    if (is_new || !label->classes_source) {
        g_free(label->classes_source);
        label->classes_source = g_strdup(source);
    }
    if (!is_new && (label->name_column || !name_column))
        return true;
    if (is_new) {
        json_decref(label->classes);
        label->classes = g_steal_pointer(&given);
    }
    if (name_column)
        label->name_column = name_column;
    columns->revision++;

    /* The rows that had other names are about to be replaced, and history keeps those names. */
    name_column = label->name_column;
    return query_run(columns->catalog,
                     "UPDATE rowfs_columns SET class_names = coalesce(?3, class_names), "
                     "name_column = ?4 WHERE id = ?2",
                     ARGS(arg_int(label->column.id), arg_text(is_new ? class_names : NULL),
                          arg_id(name_column ? name_column->column.id : 0)),
                     error) &&
           (!name_column || contradiction >= 0 ||
            column_set_convert(columns, label, name_column,
                               "removed IS NULL AND value NOT NULL AND "
                               "(target IS NULL OR typeof(value) = 'text')",
                               classes_name, error));
}

bool classes_store(ColumnSet *columns, const GArray *all, const guint *places, const char *source,
                   GError **error)
{
    const Column *given = (const Column *)all->data;
    for (guint i = 0; i < all->len; i++) {
        bool has_added = i + 1 < all->len && given[i + 1].is_class_name;
        if (given[i].class_names &&
            !store_one(columns, column_set_at(columns, places[i]), given[i].class_names,
                       has_added ? column_set_at(columns, places[i + 1]) : NULL, source, error))
            return false;
    }
    return true;
}
