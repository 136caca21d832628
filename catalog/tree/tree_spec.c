/* Reads, checks and stores the records of rowfs_shapes. */
#include "catalog/tree/tree_spec.h"

#include "catalog/db/query.h"
#include "catalog/tree/entries.h"
#include "catalog/tree/names.h"
#include "catalog/tree/template.h"
#include "catalog/tree/tree.h"

#include <string.h>

void tree_spec_free(TreeSpec *spec)
{
    g_free(spec->name);
    g_free(spec->query);
    g_strfreev(spec->paths);
    g_free(spec->ext);
    g_free(spec);
}

static GStrv read_paths(const Query *query, int column)
{
    const char *text = query_text(query, column);
    if (!text || !text[0])
        return NULL;
    const char *end = text + sqlite3_column_bytes(query->statement, column);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (; text < end; text += strlen(text) + 1)
        g_strv_builder_add(paths, text);
    return g_strv_builder_end(paths);
}

static GBytes *join_paths(char *const *paths)
{
    if (!paths)
        return NULL;
    GString *joined = g_string_new(NULL);
    for (; *paths; paths++)
        g_string_append_len(joined, *paths, (gssize)strlen(*paths) + 1);
    return g_string_free_to_bytes(joined);
}

GPtrArray *tree_spec_list(Catalog *catalog, GError **error)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func((GDestroyNotify)tree_spec_free);
    g_auto(Query) query = query_start(
        catalog, "SELECT id, name, tab, query, paths, ext, top FROM rowfs_shapes WHERE " LIVE,
        NULL);
    while (query_next(&query)) {
        TreeSpec *spec = g_new(TreeSpec, 1);
        *spec = (TreeSpec){
            .id = query_int(&query, 0),
            .name = query_string(&query, 1),
            .table = query_int(&query, 2),
            .query = g_strdup(query_text(&query, 3)),
            .paths = read_paths(&query, 4),
            .ext = g_strdup(query_text(&query, 5)),
            .top = query_int(&query, 6),
        };
        g_ptr_array_add(specs, spec);
    }
    return query_ok(&query, error) ? g_steal_pointer(&specs) : NULL;
}

static bool check_name(const char *name, bool is_folder, GError **error)
{
    if (!name_is_valid(name) || strcmp(name, TREE_HIDDEN_NAME) == 0)
        return fail(error, ERROR_USAGE, "'%s' cannot be a directory's name; choose another", name);
    if (!is_folder && (g_ascii_strncasecmp(name, "rowfs_", strlen("rowfs_")) == 0 ||
                       g_ascii_strncasecmp(name, "sqlite_", strlen("sqlite_")) == 0))
        return fail(error, ERROR_USAGE, "%s: a table's name cannot start with rowfs_ or sqlite_",
                    name);
    return true;
}

TreeSpec *tree_spec_open(Catalog *catalog, const char *name, bool is_folder, GError **error)
{
    if (!check_name(name, is_folder, error))
        return NULL;
    g_autoptr(GPtrArray) specs = tree_spec_list(catalog, error);
    if (!specs)
        return NULL;

    for (guint i = 0; i < specs->len; i++) {
        const TreeSpec *spec = specs->pdata[i];
        if (g_ascii_strcasecmp(spec->name, name) != 0)
            continue;
        if ((spec->table == 0) == is_folder && strcmp(spec->name, name) == 0)
            return g_ptr_array_steal_index(specs, i);
        fail(error, ERROR_FAILED, "%s: there is already a %s named %s; choose another name",
             catalog_path(catalog), spec->table ? "table" : "folder", spec->name);
        return NULL;
    }
    TreeSpec *spec = g_new(TreeSpec, 1);
    *spec = (TreeSpec){.name = g_strdup(name), .changed = true};
    return spec;
}

static void set_text(TreeSpec *spec, char **field, const char *text)
{
    spec->changed |= g_strcmp0(*field, text) != 0;
    g_free(*field);
    *field = g_strdup(text);
}

void tree_spec_set_query(TreeSpec *spec, const char *query)
{
    set_text(spec, &spec->query, query);
}

bool tree_spec_set_paths(TreeSpec *spec, char *const *paths, GError **error)
{
    for (char *const *path = paths; *path; path++) {
        g_autoptr(Template) template = template_parse(*path, error);
        if (!template)
            return false;
    }
    spec->changed |=
        !spec->paths || !g_strv_equal((const char *const *)spec->paths, (const char *const *)paths);
    g_strfreev(spec->paths);
    spec->paths = g_strdupv((char **)paths);
    return true;
}

bool tree_spec_set_ext(TreeSpec *spec, const char *ext, GError **error)
{
    g_autofree char *dotted = ext ? g_strconcat(ext[0] == '.' ? "" : ".", ext, NULL) : NULL;
    if (dotted && !name_is_ext(dotted))
        return fail(error, ERROR_USAGE, "--ext '%s': expected an extension such as .jpg", ext);
    set_text(spec, &spec->ext, dotted);
    return true;
}

bool tree_spec_make_top(TreeSpec *spec, Draft *draft, GError **error)
{
    if (spec->top)
        return true;
    spec->top = ++draft->last_entry;
    spec->changed = true;
    return query_run(draft->catalog,
                     "INSERT INTO rowfs_entries (id, added, parent, name, mode, size, mtime, top) "
                     "VALUES (?2, ?1, 0, ?3, ?4, 0, ?5, ?2)",
                     ARGS(arg_int(spec->top), arg_text(spec->name), arg_int(MODE_DIRECTORY),
                          arg_int(draft->time)),
                     error);
}

bool tree_spec_store(TreeSpec *spec, Draft *draft, GError **error)
{
    if (!spec->changed)
        return true;
    draft->changed = true;
    g_autoptr(GBytes) paths = join_paths(spec->paths);
    return query_run(draft->catalog, "UPDATE rowfs_shapes SET removed = ?1 WHERE id = ?2",
                     ARGS(arg_int(spec->id)), error) &&
           query_insert(draft->catalog,
                        "INSERT INTO rowfs_shapes (added, name, tab, query, paths, ext, top) "
                        "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
                        ARGS(arg_text(spec->name), arg_id(spec->table), arg_text(spec->query),
                             arg_bytes(paths), arg_text(spec->ext), arg_id(spec->top)),
                        &spec->id, error);
}

bool tree_spec_remove(const TreeSpec *spec, Draft *draft, GError **error)
{
    draft->changed = true;
    return entries_remove_tree(draft->catalog, spec, error) &&
           query_run(draft->catalog, "UPDATE rowfs_shapes SET removed = ?1 WHERE id = ?2",
                     ARGS(arg_int(spec->id)), error);
}
