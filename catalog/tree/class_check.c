/* Lists the class directories of each split, and compares them. */
#include "catalog/tree/class_check.h"

#include "catalog/tree/names.h"
#include "catalog/tree/template.h"
#include "catalog/tree/tree_spec.h"

#include <string.h>

/* Of the splits, and of the classes that one lacks. */
#define MAX_NAMED 10

/* The directories of one template. */
typedef struct {
    Catalog *catalog;
    GStrv levels;        /* the template, split at its slashes */
    guint class_level;   /* the one that names a class */
    GTree *splits;       /* the path of each directory above that, to the set of its classes */
    GHashTable *classes; /* the set of those that each split should have */
} Check;

static void check_clear(Check *check)
{
    g_strfreev(check->levels);
    g_tree_unref(check->splits);
    g_hash_table_unref(check->classes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Check, check_clear)

static int compare_paths(const void *a, const void *b, void *)
{
    return strcmp(a, b);
}

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* A class is named by `label` or `label_name`, or by another column that has class names. */
static bool names_class(Catalog *catalog, const char *level, int64_t *does, GError **error)
{
    g_autoptr(Template) template = template_parse(level, NULL);
    *does = 0;
    for (guint i = 0; template && !*does && i < template->parts->len; i++) {
        const TemplatePart *part = &g_array_index(template->parts, TemplatePart, i);
        if (part->type == PART_COLUMN &&
            !query_one(catalog,
                       "SELECT 1 FROM (SELECT 'label' AS name UNION ALL "
                       "SELECT name FROM rowfs_columns WHERE class_names NOT NULL) "
                       "WHERE ?2 COLLATE NOCASE IN (name, name || '_name')",
                       ARGS(arg_text(part->text)), does, error))
            return false;
    }
    return true;
}

/* Adds the splits at or below a directory. Rows with no label make no class. */
static bool find_splits(Check *check, int64_t directory, const char *path, guint level,
                        GError **error)
{
    const char *pattern = check->levels[level];
    g_autoptr(GHashTable) names = new_set();
    g_auto(Query) query =
        query_start(check->catalog,
                    "SELECT name, id FROM rowfs_entries WHERE parent = ?2 AND " LIVE " AND "
                    "blob IS NULL AND name = coalesce(?3, name)",
                    ARGS(arg_int(directory), arg_text(strchr(pattern, '{') ? NULL : pattern)));
    while (query_next(&query))
        if (query_int(&query, 1) > directory)
            g_hash_table_insert(names, query_string(&query, 0),
                                GSIZE_TO_POINTER(query_int(&query, 1)));
    if (!query_ok(&query, error))
        return false;
    query_clear(&query);

    g_hash_table_remove(names, "null");
    g_hash_table_remove(names, "-1");
    if (level == check->class_level && g_hash_table_size(names) > 0)
        g_tree_insert(check->splits, g_strdup(path), g_hash_table_ref(names));
    GHashTableIter each;
    g_hash_table_iter_init(&each, names);
    for (void *name, *id; g_hash_table_iter_next(&each, &name, &id);) {
        g_autofree char *below = g_strconcat(path, "/", name, NULL);
        if (level == check->class_level)
            g_hash_table_add(check->classes, g_strdup(name));
        else if (!find_splits(check, (int64_t)GPOINTER_TO_SIZE(id), below, level + 1, error))
            return false;
    }
    return true;
}

static gboolean is_outside(void *name, void *, void *set)
{
    return !g_hash_table_contains(set, name);
}

/* A lone split has no other to differ from, so it is held to the classes that its source names. */
static bool add_declared_classes(Check *check, GError **error)
{
    g_auto(Query) lists =
        query_start(check->catalog,
                    "SELECT class_names FROM rowfs_columns WHERE class_names NOT NULL AND "
                    "'{' || name || '_name}' = ?2 COLLATE NOCASE AND "
                    "tab IN (SELECT id FROM rowfs_tables WHERE " LIVE ")",
                    ARGS(arg_text(check->levels[check->class_level])));
    while (query_next(&lists)) {
        g_autoptr(GHashTable) declared = new_set();
        g_auto(Query) names =
            query_start(check->catalog, "SELECT replace(value, '/', '_') FROM json_each(?2)",
                        ARGS(arg_text(query_text(&lists, 0))));
        while (query_next(&names))
            g_hash_table_add(declared, query_string(&names, 0));
        if (!query_ok(&names, error))
            return false;
        if (!g_hash_table_find(check->classes, is_outside, declared)) {
            g_hash_table_unref(check->classes);
            check->classes = g_steal_pointer(&declared);
            return true;
        }
    }
    return query_ok(&lists, error);
}

/* Says nothing, and returns false, if the split has every class. */
static bool report_split(const char *path, GHashTable *present, const GList *classes)
{
    g_autoptr(GString) missing = g_string_new(NULL);
    guint count = 0;
    for (const GList *class = classes; class; class = class->next)
        if (!g_hash_table_contains(present, class->data) && ++count <= MAX_NAMED)
            g_string_append_printf(missing, "%s%s", count > 1 ? ", " : "", (char *)class->data);
    if (count > MAX_NAMED)
        g_string_append_printf(missing, " and %u more", count - MAX_NAMED);
    if (count > 0)
        g_message("%s: has no files of the %s %s, so ImageFolder numbers its classes differently "
                  "than in a split that has them all",
                  path, count == 1 ? "class" : "classes", missing->str);
    return count > 0;
}

static bool check_template(Catalog *catalog, const TreeSpec *spec, const char *text, GError **error)
{
    g_autoptr(Template) template = template_parse(text, error);
    if (!template)
        return false;
    g_auto(Check) check = {
        .catalog = catalog,
        .levels = g_strsplit(template->column ? strchr(text, '=') + 1 : text, "/", -1),
        .splits = g_tree_new_full(compare_paths, NULL, g_free, (GDestroyNotify)g_hash_table_unref),
        .classes = new_set(),
    };
    for (int64_t is_class; check.levels[check.class_level + 1]; check.class_level++) {
        if (!names_class(catalog, check.levels[check.class_level], &is_class, error))
            return false;
        if (is_class)
            break;
    }
    if (!check.levels[check.class_level + 1])
        return true;
    if (!find_splits(&check, spec->top, spec->name, 0, error) ||
        (g_tree_nnodes(check.splits) == 1 && !add_declared_classes(&check, error)))
        return false;

    g_autoptr(GList) classes =
        g_list_sort(g_hash_table_get_keys(check.classes), (GCompareFunc)strcmp);
    GTreeNode *split = g_tree_node_first(check.splits);
    for (guint told = 0; split && told < MAX_NAMED; split = g_tree_node_next(split))
        told += report_split(g_tree_node_key(split), g_tree_node_value(split), classes);
    return true;
}

bool class_check_report(Catalog *catalog, const char *tree, GError **error)
{
    g_autoptr(GPtrArray) specs = tree_spec_list(catalog, error);
    for (guint i = 0; specs && i < specs->len; i++) {
        const TreeSpec *spec = specs->pdata[i];
        if (spec->paths && spec->paths[0] && (!tree || g_ascii_strcasecmp(spec->name, tree) == 0) &&
            !check_template(catalog, spec, spec->paths[0], error))
            return false;
    }
    return specs != NULL;
}
