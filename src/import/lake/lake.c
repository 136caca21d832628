#include "import/lake/lake.h"

#include "base/error.h"
#include "import/lake/fragment.h"

struct Lake {
    Format format; /* first, so that a scan finds the rest */
    char *name;
    char *directory; /* the table's URI and a slash, against which references are resolved */
    Connector *connector;
    char *version;
    bool has_lasting_ids;
    GHashTable *numbers; /* each fragment's, by its name */
};

void lake_free(Lake *lake)
{
    g_clear_pointer(&lake->connector, connector_free);
    g_hash_table_unref(lake->numbers);
    g_free(lake->name);
    g_free(lake->directory);
    g_free(lake->version);
    g_free(lake);
}

static bool scan_fragment(Scan *scan, GError **error)
{
    const Lake *lake = (const Lake *)scan_format(scan);
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(lake->numbers, scan_name(scan)));
    return fragment_scan(scan, lake->connector, number, lake->directory, error);
}

/* Keys travel in the request, where no other process can see them. */
static bool add_s3_settings(json_t *request, Store *store, const char *uri, GError **error)
{
    g_autoptr(S3Settings) s3 = store_s3_settings(store, uri, error);
    if (!s3)
        return false;
    json_t *settings =
        json_pack("{ss sb ss* ss* ss* ss*}", "region", s3->region, "virtual_hosted",
                  g_strcmp0(s3->addressing_style, "virtual") == 0, "endpoint", s3->endpoint,
                  "key_id", s3->key_id, "secret", s3->secret, "token", s3->token);
    return json_object_set_new(request, "s3", settings) == 0 ||
           fail(error, ERROR_INVALID, "the S3 settings must be UTF-8");
}

static json_t *make_request(Store *store, const char *uri, const char *as_of, GError **error)
{
    g_autoptr(json_t) request = json_pack("{si ss ss ss*}", "protocol", WIRE_PROTOCOL, "rowfs",
                                          PACKAGE_VERSION, "uri", uri, "as_of", as_of);
    if (!request) {
        fail(error, ERROR_UNSUPPORTED, "a table's name and version must be UTF-8");
        return NULL;
    }
    return uri_is_local(uri) || add_s3_settings(request, store, uri, error)
               ? g_steal_pointer(&request)
               : NULL;
}

static bool fail_malformed(GError **error)
{
    return fail(error, ERROR_INVALID, "the connector's description of the table is malformed");
}

static bool check_external_uris(const Lake *lake, Store *store, const json_t *external_uris,
                                GError **error)
{
    for (size_t i = 0; i < json_array_size(external_uris); i++) {
        const char *uri = json_string_value(json_array_get(external_uris, i));
        if (!uri)
            return fail_malformed(error);
        g_autofree char *resolved = store_resolve(store, lake->directory, uri, error);
        if (!resolved)
            return false;
    }
    return true;
}

static Listing *list_fragments(Lake *lake, const json_t *fragments, GError **error)
{
    g_autoptr(Listing) listing = g_new(Listing, 1);
    *listing = (Listing){object_array_new(), g_ptr_array_new_with_free_func(g_free), true};
    for (size_t i = 0; i < json_array_size(fragments); i++) {
        const char *name, *fingerprint;
        json_int_t size;
        if (json_unpack(json_array_get(fragments, i), "[ssI]", &name, &fingerprint, &size) != 0 ||
            !g_hash_table_insert(lake->numbers, g_strdup(name), GSIZE_TO_POINTER(i))) {
            fail_malformed(error);
            return NULL;
        }
        g_autofree char *uri = g_strconcat(lake->directory, "#", name, NULL);
        g_autofree char *etag = g_strdup_printf("\"%s\"", fingerprint);
        Object fragment = {.uri = uri, .etag = etag, .size = MAX(size, 0)};
        g_ptr_array_add(listing->objects, object_new(&fragment));
        g_ptr_array_add(listing->names, g_strdup(name));
    }
    return g_steal_pointer(&listing);
}

static Listing *read_answer(Lake *lake, Store *store, json_t *answer, GError **error)
{
    const char *version;
    int has_lasting_ids;
    json_t *fragments, *external_uris;
    if (json_unpack(answer, "{ss sb so so}", "version", &version, "has_lasting_ids",
                    &has_lasting_ids, "units", &fragments, "places", &external_uris) != 0) {
        fail_malformed(error);
        return NULL;
    }
    lake->version = g_strdup(version);
    lake->has_lasting_ids = has_lasting_ids;
    return check_external_uris(lake, store, external_uris, error)
               ? list_fragments(lake, fragments, error)
               : NULL;
}

Lake *lake_open(Store *store, const char *uri, const SourceOptions *options, Listing **fragments,
                GError **error)
{
    g_autoptr(Lake) lake = g_new0(Lake, 1);
    lake->name = g_strdup(options->format);
    lake->format = (Format){.name = lake->name, .scan = scan_fragment};
    lake->directory = g_strconcat(uri, "/", NULL);
    lake->numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    g_auto(Message) answer = {};
    g_autoptr(json_t) request = make_request(store, uri, options->as_of, error);
    if (!request || !(lake->connector = connector_start(lake->name, request, &answer, error)) ||
        !(*fragments = read_answer(lake, store, answer.head, error))) {
        g_prefix_error(error, "%s: ", uri);
        return NULL;
    }
    return g_steal_pointer(&lake);
}

const Format *lake_format(const Lake *lake)
{
    return &lake->format;
}

const char *lake_version(const Lake *lake)
{
    return lake->version;
}

bool lake_has_lasting_ids(const Lake *lake)
{
    return lake->has_lasting_ids;
}
