#include "import/lake/marker.h"

#include "base/error.h"
#include "base/parallel.h"
#include "store/uri/uri.h"

#define PARTITIONS "([^/]*=[^/]*/)*"
#define FILE_NAME "[^/]+$"

/* Delta may spread its files over random directories of two letters. Hudi's partitions need not be
 * KEY=VALUE, but its files are named ID_TOKEN_INSTANT. */
const LakeKind LAKE_KINDS[] = {
    {"lance", "Lance", true, "_versions/", ".manifest", "^data/[^/]+\\.lance$"},
    {"paimon", "Paimon", true, "schema/schema-0", NULL, "^" PARTITIONS "bucket-\\w+/" FILE_NAME},
    {"hudi", "Hudi", true, ".hoodie/hoodie.properties", NULL,
     "^" PARTITIONS FILE_NAME "|_\\d+-\\d+-\\d+_\\d+\\.parquet$"},
    {"delta", "Delta", false, "_delta_log/", ".json",
     "^(_change_data/)?" PARTITIONS "(\\w\\w/)?" FILE_NAME},
    {"iceberg", "Iceberg", false, "metadata/", ".metadata.json", "^data/"},
    {},
};

static void probe_free(void *data)
{
    MarkerProbe *probe = data;
    g_free(probe->directory);
    g_clear_error(&probe->failure);
    g_free(probe);
}

GPtrArray *probes_new(void)
{
    return g_ptr_array_new_with_free_func(probe_free);
}

MarkerProbe *probes_add(GPtrArray *probes, const LakeKind *kind, const char *directory)
{
    MarkerProbe *probe = g_new(MarkerProbe, 1);
    *probe = (MarkerProbe){kind, g_strdup(directory)};
    g_ptr_array_add(probes, probe);
    return probe;
}

static bool find_file(Store *store, const char *uri, bool needs_reason, GError **error)
{
    if (needs_reason || uri_scheme(uri) != SCHEME_S3) {
        g_autoptr(GPtrArray) found = store_stat(store, NULL, &uri, 1, error);
        return found != NULL;
    }
    g_auto(Head) head = {};
    return store_head(store, uri, &head, error) &&
           (head.exists || fail(error, ERROR_NOT_FOUND, "%s: does not exist", uri));
}

static bool find_suffix(Store *store, const char *directory, const char *suffix, GError **error)
{
    /* On a disk a glob spares a walk of the subdirectories. Elsewhere it costs more requests. */
    bool by_glob = uri_is_local(directory) && g_file_test(directory, G_FILE_TEST_IS_DIR);
    g_autofree char *source = g_strconcat(directory, by_glob ? "*" : NULL, suffix, NULL);
    g_autoptr(Listing) listing = store_list(store, source, error);
    for (size_t i = 0; listing && i < listing->names->len; i++)
        if (g_str_has_suffix(listing->names->pdata[i], suffix))
            return true;
    return listing && fail(error, ERROR_NOT_FOUND, "%s: holds no %s file", directory, suffix);
}

/* A user who may read a Delta table but not list it still finds its first commit or, once that is
 * cleaned away, its checkpoint. */
static bool has_delta_log(Store *store, const char *log)
{
    g_autofree char *first = g_strconcat(log, "00000000000000000000.json", NULL);
    g_autofree char *checkpoint = g_strconcat(log, "_last_checkpoint", NULL);
    return find_file(store, first, false, NULL) || find_file(store, checkpoint, false, NULL);
}

static bool run_probe(void *item, void *store, GError **)
{
    MarkerProbe *probe = item;
    const LakeKind *kind = probe->kind;
    g_autofree char *marker = g_strconcat(probe->directory, "/", kind->marker, NULL);
    if (kind->suffix)
        find_suffix(store, marker, kind->suffix, &probe->failure);
    else
        find_file(store, marker, probe->needs_reason, &probe->failure);
    if (error_is(probe->failure, ERROR_DENIED) && g_str_equal(kind->name, "delta") &&
        has_delta_log(store, marker))
        g_clear_error(&probe->failure);
    return true;
}

void probes_run(GPtrArray *probes, Store *store)
{
    if (probes->len == 0)
        return;
    const MarkerProbe *first = probes->pdata[0];
    bool is_remote = uri_scheme_length(first->directory) > 0;
    parallel_each_on(is_remote ? REMOTE_THREADS : 1, probes, run_probe, store, NULL);
}
