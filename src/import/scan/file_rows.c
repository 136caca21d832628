#include "import/scan/file_rows.h"

#include "base/io.h"
#include "import/scan/ext.h"

#include <string.h>

void named_add_columns(Scan *scan)
{
    scan_add_column(scan, &(Column){.name = "path", .type = COLUMN_TEXT});
    scan_add_column(scan, &(Column){.name = "size", .type = COLUMN_INTEGER});
    scan_add_column(scan, &(Column){.name = "mtime", .type = COLUMN_INTEGER});
    scan_add_column(scan, &(Column){.name = "data", .type = COLUMN_BLOB, .has_files = true});
}

const char *named_relative(const char *path)
{
    while (path[0] == '/' || (path[0] == '.' && path[1] == '/'))
        path++;
    return path;
}

/* Resolves "." and ".." in a relative path by its text alone. Appends the names that remain to
 * `names`, and returns how many levels it climbs before them. */
static size_t simplify(const char *path, GPtrArray *names)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    size_t climbs = 0;
    for (char **part = parts; *part; part++) {
        if (!g_str_equal(*part, "..")) {
            if (**part && !g_str_equal(*part, "."))
                g_ptr_array_add(names, g_strdup(*part));
        } else if (names->len > 0) {
            g_ptr_array_set_size(names, (int)names->len - 1);
        } else {
            climbs++;
        }
    }
    return climbs;
}

/* The link's target in a form that cannot leave the tree, or NULL if it does leave it. All ".."
 * come first, where they pass only real directories: one after a name might follow another link. */
static char *target_inside(const Node *link)
{
    g_autoptr(GPtrArray) components = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    simplify(link->path, components);
    size_t climbs = simplify(link->link, names);
    if (link->link[0] == '/' || climbs >= components->len)
        return NULL;
    if (!strstr(link->link, ".."))
        return g_strdup(link->link);

    GString *target = g_string_new(NULL);
    for (size_t i = 0; i < climbs + names->len; i++) {
        g_string_append(target, i > 0 ? "/" : "");
        g_string_append(target, i < climbs ? ".." : (char *)names->pdata[i - climbs]);
    }
    return g_string_free(target->len > 0 ? target : g_string_assign(target, "."), FALSE);
}

/* Escapes a target into one name. The link then stays in its directory, yet shows where it led. */
static char *target_disarmed(const char *outside)
{
    g_autofree char *escaped = g_uri_escape_string(outside, NULL, TRUE);
    return g_strconcat("outside:", escaped, NULL);
}

static bool put_remote_link(Scan *scan, const Node *link, GError **error)
{
    g_autofree char *target = target_inside(link);
    if (!target) {
        target = target_disarmed(link->link);
        scan_note(scan, "some symbolic links of a remote source would lead out of the table; "
                        "they now lead nowhere, and read 'outside:' and the old target");
    }
    Node safe = *link;
    safe.link = target;
    return scan_put_node(scan, &safe, error);
}

bool named_put_file(Scan *scan, const Node *node, const BlobValue *blob, GError **error)
{
    const char *path = named_relative(node->path);
    Value values[] = {
        value_text(path, strlen(path)),
        value_integer((int64_t)blob->descriptor.length),
        value_integer(timespec_from_nanos(node->mtime).tv_sec),
        value_blobs(blob, 1),
    };
    Row row = {.values = values, .count = G_N_ELEMENTS(values), .file = node};
    return scan_put_row(scan, &row, error);
}

bool named_put(Scan *scan, const Node *node, const Descriptor *data, GError **error)
{
    if (data) {
        BlobValue blob = {.descriptor = *data, .ext = ext_from_name(node->path)};
        return named_put_file(scan, node, &blob, error);
    }
    if (S_ISLNK(node->mode) && !uri_is_local(scan_object(scan)->uri))
        return put_remote_link(scan, node, error);
    return scan_put_node(scan, node, error);
}
