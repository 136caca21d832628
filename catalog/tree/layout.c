/* Binds templates to the columns of a query, and puts the files of each row. */
#include "catalog/tree/layout.h"

#include "catalog/db/blob.h"
#include "catalog/db/handle_tag.h"
#include "catalog/tree/names.h"
#include "catalog/tree/template.h"

#include <string.h>

typedef struct {
    Template *template;
    const LayoutField *file;
} Rule;

struct Layout {
    const TreeSpec *spec;
    GArray *rules;
    const LayoutField *row_id; /* may be NULL */
    GString *path, *key;
    uint64_t without_ext;
};

/* The row being placed. */
typedef struct {
    Layout *layout;
    TreeWriter *tree;
    const Query *values;
    int64_t number;
} Current;

static void rule_clear(void *rule)
{
    template_free(((Rule *)rule)->template);
}

void layout_free(Layout *layout)
{
    g_array_unref(layout->rules);
    g_string_free(layout->path, true);
    g_string_free(layout->key, true);
    g_free(layout);
}

/* As in SQL, ASCII case does not matter. */
static LayoutField *use_field(GArray *fields, const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < fields->len; i++) {
        LayoutField *field = &g_array_index(fields, LayoutField, i);
        if (g_ascii_strcasecmp(field->name, name) == 0) {
            field->used = true;
            return field;
        }
        g_string_append_printf(names, "%s%s", i ? ", " : "", field->name);
    }
    fail(error, ERROR_NOT_FOUND, "no such column: %s; the columns are: %s", name, names->str);
    return NULL;
}

static bool bind_rule(Rule *rule, GArray *fields, LayoutField *main, GError **error)
{
    Template *template = rule->template;
    for (guint i = 0; i < template->parts->len; i++) {
        TemplatePart *part = &g_array_index(template->parts, TemplatePart, i);
        if (part->type != PART_COLUMN)
            continue;
        const LayoutField *field = use_field(fields, part->text, error);
        if (!field)
            return false;
        part->index = &field->value;
    }
    if (!template->column && !main)
        return fail(error, ERROR_NOT_FOUND,
                    "there is no blob column; select one, or write COLUMN=TEMPLATE to say which "
                    "column holds the files");
    rule->file = use_field(fields, template->column ? template->column : main->name, error);
    return rule->file != NULL;
}

Layout *layout_new(const TreeSpec *spec, GArray *fields, LayoutField *main, GError **error)
{
    g_autoptr(Layout) layout = g_new0(Layout, 1);
    layout->spec = spec;
    layout->rules = g_array_new(false, true, sizeof(Rule));
    g_array_set_clear_func(layout->rules, rule_clear);
    layout->row_id = use_field(fields, "_rowid", NULL);
    layout->path = g_string_new(NULL);
    layout->key = g_string_new(NULL);

    for (char **path = spec->paths; path && *path; path++) {
        Rule rule = {template_parse(*path, error), NULL};
        if (!rule.template)
            return NULL;
        bool bound = bind_rule(&rule, fields, main, error);
        g_array_append_val(layout->rules, rule);
        if (!bound) {
            g_prefix_error(error, "--path '%s': ", *path);
            return NULL;
        }
    }
    return g_steal_pointer(&layout);
}

/* `key` goes before the extension, so that each blob of a list has a name of its own. */
static bool place(const Current *row, const Rule *rule, const char *ext, const char *key,
                  NewEntry *file, GError **error)
{
    Layout *layout = row->layout;
    layout->without_ext += rule->template->has_ext && !ext;
    file->altered = template_render(rule->template, row->values, ext, layout->path);
    handle_tag_remove(layout->path);
    if (key) {
        g_string_assign(layout->key, ".");
        file->altered |= name_append_text(layout->key, key, strlen(key), false);
        g_string_insert(layout->path, (gssize)name_find_ext(layout->path->str), layout->key->str);
    }
    file->path = layout->path->str;
    file->mode = MODE_FILE;
    file->row = row->number;
    return tree_writer_put(row->tree, file, error);
}

static bool place_blob(const Current *row, const Rule *rule, int64_t id, bool in_list,
                       GError **error)
{
    const char *ext = rule->template->has_ext ? row->layout->spec->ext : "";
    g_auto(Query) blob = query_start(
        row->values->catalog,
        "SELECT length, key, coalesce(?3, (SELECT ext FROM rowfs_shapes WHERE tab = b.tab AND "
        "removed IS NULL), ext) FROM rowfs_blobs b WHERE id = ?2 AND col IS NOT NULL",
        ARGS(arg_int(id), arg_text(ext)));
    if (!query_next(&blob))
        return query_ok(&blob, error) &&
               fail(error, ERROR_INVALID, "column %s holds a handle of no blob", rule->file->name);
    NewEntry file = {.blob = id, .size = (uint64_t)query_int(&blob, 0)};
    return place(row, rule, query_text(&blob, 2), in_list ? query_text(&blob, 1) : NULL, &file,
                 error);
}

static bool place_list(const Current *row, const Rule *rule, GError **error)
{
    g_auto(Query) list = query_start(row->values->catalog, "SELECT value FROM json_each(?2)",
                                     ARGS(arg_text(query_text(row->values, rule->file->value))));
    while (query_next(&list)) {
        int64_t id;
        const char *handle = query_text(&list, 0);
        if ((blob_parse_handle(handle, &id) || handle_tag_parse_id(handle, &id)) &&
            !place_blob(row, rule, id, true, error))
            return false;
    }
    return query_ok(&list, error);
}

static bool apply(const Current *row, const Rule *rule, GError **error)
{
    const LayoutField *field = rule->file;
    sqlite3_stmt *values = row->values->statement;
    int64_t id;
    const char *handle =
        field->handle >= 0 && sqlite3_column_type(values, field->handle) == SQLITE_TEXT
            ? query_text(row->values, field->handle)
            : NULL;
    if (field->handle == field->value ? handle_tag_parse_id(handle, &id)
                                      : blob_parse_handle(handle, &id))
        return place_blob(row, rule, id, false, error);
    if (query_is_null(row->values, field->value))
        return true;
    if (field->is_list || handle_tag_occurs(handle))
        return place_list(row, rule, error);

    bool is_bytes = sqlite3_column_type(values, field->value) == SQLITE_BLOB;
    NewEntry file = {.text = query_text(row->values, field->value)};
    file.size = (uint64_t)sqlite3_column_bytes(values, field->value);
    return place(row, rule, is_bytes ? row->layout->spec->ext : ".txt", NULL, &file, error);
}

bool layout_place(Layout *layout, Query *rows, TreeWriter *tree, GError **error)
{
    for (int64_t position = 0; query_next(rows); position++) {
        Current row = {layout, tree, rows,
                       layout->row_id ? query_int(rows, layout->row_id->value) : position};
        for (guint i = 0; i < layout->rules->len; i++)
            if (!apply(&row, &g_array_index(layout->rules, Rule, i), error))
                return false;
    }
    if (!query_ok(rows, error))
        return false;
    names_report_no_ext(layout->spec->name, layout->without_ext);
    return true;
}
