/* recognise.c - tells a lake table from other directories, without listing all that it holds. */
#include "base/error.h"
#include "base/pool.h"
#include "import/lake/lake.h"
#include "store/uri/uri.h"

#define LANCE "lance"
#define LANCE_SUFFIX ".lance"

const char *const LAKE_FORMATS[] = {LANCE, "paimon", "hudi", NULL};

/* In the same order. */
static const char *const MARKERS[] = {"_versions/", "schema/schema-0", ".hoodie/hoodie.properties"};

bool lake_is_format(const char *name)
{
    return name && g_strv_contains(LAKE_FORMATS, name);
}

static bool has_manifest(const Listing *versions)
{
    for (size_t i = 0; i < versions->names->len; i++)
        if (g_str_has_suffix(versions->names->pdata[i], ".manifest"))
            return true;
    return false;
}

/* The look for one format's marker. */
typedef struct {
    Store *store;
    const char *format;
    char *marker;
    bool needs_reason; /* for a missing marker, which costs a second request */
    GError *failure;   /* NULL if it is there */
} Look;

static void look_clear(void *data)
{
    Look *look = data;
    g_free(look->marker);
    g_clear_error(&look->failure);
}

static void look_for_marker(void *data)
{
    Look *look = data;
    const char *marker = look->marker;
    if (g_str_has_suffix(marker, "/")) {
        g_autoptr(Listing) versions = store_list(look->store, marker, &look->failure);
        if (versions && !has_manifest(versions))
            fail(&look->failure, ERROR_NOT_FOUND, "%s: holds no manifest", marker);
    } else if (look->needs_reason || uri_is_local(marker)) {
        GPtrArray *found = store_stat(look->store, NULL, &marker, 1, &look->failure);
        g_clear_pointer(&found, g_ptr_array_unref);
    } else {
        g_auto(Head) head = {};
        if (store_head(look->store, marker, &head, &look->failure) && !head.exists)
            fail(&look->failure, ERROR_NOT_FOUND, "%s: does not exist", marker);
    }
}

/* An array of Look, for the format `wanted` or else for all. In a bucket they go side by side,
 * since every directory there waits for them. */
static GArray *look_for_markers(Store *store, const char *table, const char *wanted)
{
    GArray *looks = g_array_new(false, false, sizeof(Look));
    g_array_set_clear_func(looks, look_clear);
    for (size_t i = 0; i < G_N_ELEMENTS(MARKERS); i++) {
        if (wanted && !g_str_equal(wanted, LAKE_FORMATS[i]))
            continue;
        Look look = {store, LAKE_FORMATS[i], g_strconcat(table, "/", MARKERS[i], NULL),
                     wanted != NULL};
        g_array_append_val(looks, look);
    }
    Pool *pool = pool_new("look", looks->len);
    for (size_t i = 0; i < looks->len; i++) {
        if (uri_is_local(table))
            look_for_marker(&g_array_index(looks, Look, i));
        else
            pool_push(pool, look_for_marker, &g_array_index(looks, Look, i));
    }
    pool_free(pool);
    return looks;
}

static char *table_uri(const char *uri, const SourceOptions *options)
{
    size_t length = strlen(uri);
    while (length > 1 && uri[length - 1] == '/')
        length--;
    g_autofree char *directory = g_strndup(uri, length);
    return options->table ? g_strconcat(directory, "/", options->table, LANCE_SUFFIX, NULL)
                          : g_steal_pointer(&directory);
}

static bool is_reachable(const char *uri)
{
    return uri_is_local(uri) || uri_scheme(uri) == SCHEME_S3;
}

/* Each probe costs a request, so a remote pattern is not probed. */
static bool may_be_table(const char *uri)
{
    if (uri_is_local(uri))
        return g_file_test(uri, G_FILE_TEST_IS_DIR);
    return is_reachable(uri) && !strpbrk(uri, "*?[{");
}

bool lake_recognise(Store *store, char **uri, SourceOptions *options, GError **error)
{
    const char *wanted = options->format;
    if (wanted ? !lake_is_format(wanted) : !may_be_table(*uri))
        return true;
    if (!is_reachable(*uri))
        return fail(error, ERROR_UNSUPPORTED, "%s: a %s table must lie on a disk or in a bucket",
                    *uri, wanted);
    if (wanted && options->table && !g_str_equal(wanted, LANCE))
        return fail(error, ERROR_USAGE, "--table: give a %s table's own directory", wanted);

    g_autofree char *table = table_uri(*uri, options);
    g_autoptr(GArray) looks = look_for_markers(store, table, options->table ? LANCE : wanted);
    for (size_t i = 0; i < looks->len; i++) {
        const Look *look = &g_array_index(looks, Look, i);
        if (!look->failure) {
            g_free(*uri);
            *uri = g_steal_pointer(&table);
            g_free(options->format);
            options->format = g_strdup(look->format);
            g_clear_pointer(&options->table, g_free);
            return true;
        }
        if (wanted)
            return fail(error, look->failure->code, "%s: no %s table can be found there: %s", table,
                        wanted, look->failure->message);
        /* Any other failure is for the listing to meet again, and to report. */
        if (error_is(look->failure, ERROR_UNAVAILABLE))
            return fail(error, ERROR_UNAVAILABLE, "%s: %s", *uri, look->failure->message);
    }
    return true;
}

bool lake_check_listing(const char *uri, const Listing *listing, GError **error)
{
    static const char lance_marker[] = LANCE_SUFFIX "/_versions/";
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; listing->is_directory && i < listing->names->len; i++) {
        const char *name = listing->names->pdata[i];
        const char *end = strstr(name, lance_marker);
        if (g_str_has_prefix(name, MARKERS[0]) && g_str_has_suffix(name, ".manifest"))
            return fail(error, ERROR_UNSUPPORTED,
                        "%s: a Lance table; --from lance reads one on a disk or in a bucket", uri);
        if (!end || memchr(name, '/', end - name))
            continue;
        g_autofree char *table = g_strndup(name, end - name);
        if (tables->len == 0 || !g_str_equal(table, tables->pdata[tables->len - 1]))
            g_ptr_array_add(tables, g_steal_pointer(&table));
    }
    if (tables->len == 0)
        return true;
    g_ptr_array_add(tables, NULL);
    g_autofree char *names = g_strjoinv(", ", (char **)tables->pdata);
    return fail(error, ERROR_USAGE,
                "%s: a LanceDB database; --table takes one of %s, and --from files every file", uri,
                names);
}
