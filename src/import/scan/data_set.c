#include "import/scan/data_set.h"

#include "store/uri/uri.h"

#include <sys/stat.h>

#define MAX_NAMED_DIRECTORIES 8

struct DataSet {
    Store *store;
    GPtrArray *roots;             /* what lies below any of them is inside. None ends in a slash */
    GHashTable *real_directories; /* from a directory's path to that without symbolic links */
    GHashTable *outside;          /* the set of tracked directories */
};

size_t hub_repository_length(const char *uri)
{
    g_autoptr(GRegex) start =
        g_regex_new("^hf://((datasets|spaces|models)/)?[^/@]*/?[^/@]*", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    if (g_regex_match(start, uri, 0, &match))
        g_match_info_fetch_pos(match, 0, NULL, &end);
    return end;
}

char *fixed_directory(const char *uri, const char *name)
{
    char *directory = g_strndup(uri, strcspn(uri, uri_scheme(uri) == SCHEME_WEB ? "?" : ""));
    char *path = directory + uri_root_length(uri);
    for (const char *part = name; part && strchr(path, '/'); part = strchr(part + !!*part, '/'))
        *strrchr(path, '/') = '\0';
    return directory;
}

/* `directory` has no final slash, and nor has the answer: the root directory is "". */
static const char *real_directory(DataSet *set, const char *directory)
{
    char *real = g_hash_table_lookup(set->real_directories, directory);
    if (real)
        return real;
    real = realpath(directory, NULL);
    if (!real)
        real = g_strdup(directory);
    if (g_str_equal(real, "/"))
        real[0] = '\0';
    g_hash_table_insert(set->real_directories, g_strdup(directory), real);
    return real;
}

/* In the Hugging Face cache, the files in CACHE/REPOSITORY/snapshots/COMMIT are symbolic links into
 * CACHE/REPOSITORY/blobs, whose entries may be links into CACHE/blobs. */
static void add_cache_roots(DataSet *set, const char *directory)
{
    g_autoptr(GRegex) snapshot = g_regex_new(
        "^((.*)/(?:dataset|model|space)s--[^/]+)/snapshots/[^/]+", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(snapshot, directory, 0, &match))
        return;
    g_ptr_array_add(set->roots, g_match_info_fetch(match, 0));
    g_ptr_array_add(set->roots, g_match_info_expand_references(match, "\\1/blobs", NULL));
    g_ptr_array_add(set->roots, g_match_info_expand_references(match, "\\2/blobs", NULL));
}

DataSet *data_set_new(Store *store, const char *uri, const char *name)
{
    DataSet *set = g_new(DataSet, 1);
    *set = (DataSet){
        .store = store,
        .roots = g_ptr_array_new_with_free_func(g_free),
        .real_directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .outside = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_autofree char *top = uri_scheme(uri) == SCHEME_HUB
                               ? g_strndup(uri, hub_repository_length(uri))
                               : fixed_directory(uri, name);
    g_ptr_array_add(set->roots, g_strdup(uri_is_local(uri) ? real_directory(set, top) : top));
    if (uri_is_local(uri)) {
        /* The way to the object's own directory may lead through a link to another disk. */
        g_autofree char *own = fixed_directory(uri, "");
        g_ptr_array_add(set->roots, g_strdup(real_directory(set, own)));
        add_cache_roots(set, real_directory(set, own));
    }
    return set;
}

void data_set_free(DataSet *set)
{
    g_ptr_array_unref(set->roots);
    g_hash_table_unref(set->real_directories);
    g_hash_table_unref(set->outside);
    g_free(set);
}

const char *data_set_directory(const DataSet *set)
{
    return set->roots->pdata[0];
}

/* As realpath(), but with one system call for most files, as a manifest may name millions. */
static char *real_path(DataSet *set, const char *path)
{
    struct stat status;
    char *real = lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
    const char *slash = strrchr(path, '/');
    g_autofree char *directory = g_strndup(path, slash - path);
    return real ? real : g_strconcat(real_directory(set, directory), slash, NULL);
}

static bool covers(const char *root, const char *uri)
{
    bool is_other_revision = uri_scheme(uri) == SCHEME_HUB && uri_scheme(root) == SCHEME_HUB &&
                             g_str_has_prefix(uri, root) && uri[strlen(root)] == '@';
    return is_other_revision ? !path_climbs(uri) : prefix_covers(root, uri);
}

char *data_set_find_outside(DataSet *set, const char *uri)
{
    if (store_allows(set->store, uri))
        return NULL;
    g_autofree char *real = uri_is_local(uri) ? real_path(set, uri) : g_strdup(uri);
    for (size_t i = 0; i < set->roots->len; i++)
        if (covers(set->roots->pdata[i], real))
            return NULL;
    return store_allows(set->store, real) ? NULL : g_steal_pointer(&real);
}

void data_set_track(DataSet *set, const char *path)
{
    g_autofree char *real = data_set_find_outside(set, path);
    if (real)
        g_hash_table_add(set->outside, g_path_get_dirname(real));
}

/* The tracked directories, each cut to at most `depth` components. `was_cut` tells if any was. */
static GHashTable *cut_directories(const DataSet *set, size_t depth, bool *was_cut)
{
    GHashTable *cut = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, set->outside);
    *was_cut = false;
    for (void *directory; g_hash_table_iter_next(&each, &directory, NULL);) {
        const char *end = directory;
        for (size_t i = 0; i < depth && *end; i++)
            end = strchrnul(end + 1, '/');
        *was_cut |= *end != '\0';
        g_hash_table_add(cut, g_strndup(directory, end - (const char *)directory));
    }
    return cut;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *data_set_outside_directories(const DataSet *set)
{
    bool was_cut;
    g_autoptr(GHashTable) chosen = cut_directories(set, 1, &was_cut);
    for (size_t depth = 2; was_cut; depth++) {
        g_autoptr(GHashTable) deeper = cut_directories(set, depth, &was_cut);
        if (g_hash_table_size(deeper) > MAX_NAMED_DIRECTORIES)
            break;
        g_hash_table_unref(chosen);
        chosen = g_steal_pointer(&deeper);
    }
    GPtrArray *directories = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, chosen);
    for (void *directory; g_hash_table_iter_next(&each, &directory, NULL);)
        g_ptr_array_add(directories, g_strdup(directory));
    g_ptr_array_sort(directories, compare_texts);
    return directories;
}
