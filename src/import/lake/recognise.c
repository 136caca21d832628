/* recognise.c - tells a lake table from other directories, without listing all that it holds. */
#include "base/error.h"
#include "import/lake/lake.h"
#include "import/lake/marker.h"
#include "store/uri/uri.h"

#define LANCE "lance"
#define LANCE_SUFFIX ".lance"

bool lake_is_format(const char *name)
{
    for (const LakeKind *kind = LAKE_KINDS; kind->name; kind++)
        if (kind->has_connector && g_strcmp0(kind->name, name) == 0)
            return true;
    return false;
}

/* Asks whether `table` has the format `wanted` or, if that is NULL, any that has a connector. */
static GPtrArray *probe_table(Store *store, const char *table, const char *wanted)
{
    GPtrArray *probes = probes_new();
    for (const LakeKind *kind = LAKE_KINDS; kind->name; kind++)
        if (wanted ? g_str_equal(wanted, kind->name) : kind->has_connector)
            probes_add(probes, kind, table)->needs_reason = wanted != NULL;
    probes_run(probes, store);
    return probes;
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
    g_autoptr(GPtrArray) probes = probe_table(store, table, options->table ? LANCE : wanted);
    for (size_t i = 0; i < probes->len; i++) {
        const MarkerProbe *probe = probes->pdata[i];
        if (!probe->failure) {
            g_free(*uri);
            *uri = g_steal_pointer(&table);
            g_free(options->format);
            options->format = g_strdup(probe->kind->name);
            g_clear_pointer(&options->table, g_free);
            return (!options->config && !options->split) ||
                   fail(error, ERROR_USAGE, "%s: a %s table has no configs or splits; use --where",
                        *uri, probe->kind->title);
        }
        if (wanted)
            return fail(error, probe->failure->code, "%s: no %s table can be found there: %s",
                        table, wanted, probe->failure->message);
        /* The listing will meet any other failure again, and report it. */
        if (error_is(probe->failure, ERROR_UNAVAILABLE))
            return fail(error, ERROR_UNAVAILABLE, "%s: %s", *uri, probe->failure->message);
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
        if (g_str_has_prefix(name, "_versions/") && g_str_has_suffix(name, ".manifest"))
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
