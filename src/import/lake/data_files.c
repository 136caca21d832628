/* data_files.c - refuses the data files of a lake table that are given without their table, as by
 * a glob or a partition's directory. Only the table's log knows which of their rows are live. */
#include "base/error.h"
#include "import/lake/lake.h"
#include "import/lake/marker.h"
#include "import/scan/data_set.h"
#include "store/uri/uri.h"
#include "store/web/azure.h"

/* The writers of all these formats put a UUID in each data file's name. A remote source is probed
 * for this many of its directories regardless, and beyond that only for files with such names. */
#define ALWAYS_PROBED 3
#define UUID "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[^/]*$|[0-9a-f]{24}\\.lance$"

typedef struct {
    const char *source;
    const char *format;
    GHashTable *listed_tables;
    size_t listed_length; /* directories of at least this length are known from the listing */
    GPtrArray *layouts;   /* of GRegex, one for each of LAKE_KINDS */
    GPtrArray *probes;
    GHashTable *probed; /* the markers that `probes` look for */
} Search;

GHashTable *lake_tables_in(const Listing *listing)
{
    GHashTable *tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; listing->is_directory && i < listing->objects->len; i++) {
        const char *uri = ((const Object *)listing->objects->pdata[i])->uri;
        for (const LakeKind *kind = LAKE_KINDS; kind->name; kind++) {
            if (!g_str_has_suffix(uri, kind->suffix ? kind->suffix : kind->marker))
                continue;
            const char *marker = g_strrstr(uri, kind->marker);
            if (marker && marker[-1] == '/')
                g_hash_table_insert(tables, g_strndup(uri, marker - 1 - uri), (void *)kind);
        }
    }
    return tables;
}

static bool refuse(const Search *search, const LakeKind *kind, const char *table, GError **error)
{
    const char *advice = "rowfs does not read that log, so write the live rows to plain Parquet "
                         "with the table's own library";
    if (kind->has_connector)
        advice = uri_scheme_length(table) == 0 || uri_scheme(table) == SCHEME_S3
                     ? "give the table's own directory, with --where to choose a partition"
                     : "copy the table to a disk or an S3 bucket, and give its directory";
    return fail(error, ERROR_UNSUPPORTED,
                "%s: has files of the %s table %s, which may hold deleted rows that only its log "
                "knows; %s. --from %s reads the files regardless",
                search->source, kind->title, table, advice, search->format);
}

/* `path` is that of a data file below `directory`. On a disk a probe costs next to nothing. */
static void plan_probes(Search *search, const char *directory, const char *path, bool is_local)
{
    for (const LakeKind *kind = LAKE_KINDS; kind->name; kind++)
        if ((is_local || g_regex_match(search->layouts->pdata[kind - LAKE_KINDS], path, 0, NULL)) &&
            g_hash_table_add(search->probed, g_strconcat(directory, "/", kind->marker, NULL)))
            probes_add(search->probes, kind, directory);
}

/* Looks at each directory above one data file: in the listing if that covers it, else by probes. */
static bool check_ancestors(Search *search, const char *uri, bool may_probe, bool is_first,
                            GError **error)
{
    size_t top = uri_scheme(uri) == SCHEME_HUB ? hub_repository_length(uri) : uri_root_length(uri);
    for (const char *slash = strchr(uri + top, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *directory = g_strndup(uri, slash - uri);
        const LakeKind *kind = g_hash_table_lookup(search->listed_tables, directory);
        if (kind)
            return refuse(search, kind, directory, error);
        /* A table may be called KEY=VALUE itself, but there may be thousands of partitions. */
        const char *base = strrchr(directory, '/');
        bool is_partition = base && strchr(base, '=');
        if (may_probe && (size_t)(slash - uri) < search->listed_length &&
            (is_first || !is_partition || uri_is_local(uri)))
            plan_probes(search, directory, slash + 1, uri_is_local(uri));
    }
    return true;
}

static bool is_data_file(const Search *search, const char *uri)
{
    return g_str_equal(search->format, "parquet") ||
           (g_str_equal(search->format, "files") &&
            (g_str_has_suffix(uri, ".parquet") || g_str_has_suffix(uri, ".lance")));
}

static bool in_same_directory(const char *a, const char *b)
{
    size_t length = strrchr(a, '/') + 1 - a;
    return strncmp(a, b, length) == 0 && !strchr(b + length, '/');
}

static bool check_directories(Search *search, const Listing *listing, GError **error)
{
    /* A plain web server has no directories to ask about. */
    bool can_probe = uri_scheme(search->source) != SCHEME_WEB || listing->is_directory ||
                     azure_hosts(search->source);
    g_autoptr(GRegex) uuid = g_regex_new(UUID, G_REGEX_RAW, 0, NULL);
    const char *last = NULL;
    for (size_t i = 0, count = 0; i < listing->objects->len; i++) {
        const char *uri = ((const Object *)listing->objects->pdata[i])->uri;
        if (!is_data_file(search, uri) || (last && in_same_directory(last, uri)))
            continue;
        bool is_likely =
            count < ALWAYS_PROBED || uri_is_local(uri) || g_regex_match(uuid, uri, 0, NULL);
        if (!check_ancestors(search, uri, can_probe && is_likely, count++ == 0, error))
            return false;
        last = uri;
    }
    return true;
}

bool lake_refuse_data_files(Store *store, const char *source, const Listing *listing,
                            const char *format, GHashTable *listed_tables, GError **error)
{
    g_autoptr(GPtrArray) layouts = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (const LakeKind *kind = LAKE_KINDS; kind->name; kind++)
        g_ptr_array_add(layouts, g_regex_new(kind->layout, G_REGEX_RAW, 0, NULL));
    g_autoptr(GPtrArray) probes = probes_new();
    g_autoptr(GHashTable) probed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Search search = {source, format, listed_tables, SIZE_MAX, layouts, probes, probed};
    if (listing->is_directory) {
        const Object *first = listing->objects->pdata[0];
        g_autofree char *directory = fixed_directory(first->uri, listing->names->pdata[0]);
        search.listed_length = strlen(directory);
    }
    if (!check_directories(&search, listing, error))
        return false;

    probes_run(probes, store);
    for (size_t i = 0; i < probes->len; i++) {
        const MarkerProbe *probe = probes->pdata[i];
        if (!probe->failure)
            return refuse(&search, probe->kind, probe->directory, error);
        /* A directory that may not be read is taken for an ordinary one, but an outage is not. */
        if (error_is(probe->failure, ERROR_UNAVAILABLE))
            return fail(error, ERROR_UNAVAILABLE, "%s: %s", source, probe->failure->message);
    }
    return true;
}
