#include "store/store.h"

#include "base/error.h"
#include "store/fetch.h"
#include "store/find.h"
#include "store/hub.h"
#include "store/local.h"
#include "store/open_files.h"
#include "store/s3.h"
#include "store/s3_write.h"
#include "store/versions.h"
#include "store/web.h"

struct Store {
    Client client;
    Service *services[SCHEME_UNKNOWN + 1]; /* NULL for local files */
    Links *links;
    OpenFiles *files;
};

Store *store_new(char *const *allow)
{
    Store *store = g_new0(Store, 1);
    client_init(&store->client, allow, STORE_MAX_REQUESTS);
    store->services[SCHEME_WEB] = web_new(&store->client);
    store->services[SCHEME_UNKNOWN] = store->services[SCHEME_WEB]; /* which refuses it */
    store->services[SCHEME_S3] = s3_new(&store->client);
    store->services[SCHEME_HUB] = hub_new(&store->client);
    store->links = links_new();
    store->files = open_files_new();
    return store;
}

void store_stop(Store *store)
{
    net_stop(store->client.net);
}

void store_free(Store *store)
{
    client_clear(&store->client);
    web_free(store->services[SCHEME_WEB]);
    s3_free(store->services[SCHEME_S3]);
    hub_free(store->services[SCHEME_HUB]);
    links_free(store->links);
    open_files_free(store->files);
    g_free(store);
}

char *store_resolve(Store *store, const char *referrer, const char *reference, GError **error)
{
    g_autofree char *uri = uri_resolve(referrer, reference, error);
    if (!uri || !trust_check(store->client.trust, referrer, uri, error))
        return NULL;
    return !referrer && uri_is_local(uri) ? local_real_name(uri) : g_steal_pointer(&uri);
}

GPtrArray *store_stat(Store *store, const char *referrer, const char *const *uris, size_t count,
                      GError **error)
{
    const Trust *trust = store->client.trust;
    g_autofree Object *wanted = g_new(Object, count);
    for (size_t i = 0; i < count; i++) {
        if (uri_is_local(uris[i]) && !trust_check(trust, referrer, uris[i], error))
            return NULL;
        wanted[i] = (Object){.uri = uris[i], .confined = trust_confines(trust, referrer, uris[i])};
    }
    return versions_find(store->services, wanted, count, error);
}

S3Settings *store_s3_settings(Store *store, const char *uri, GError **error)
{
    return s3_settings(store->services[SCHEME_S3], uri, error);
}

Listing *store_list(Store *store, const char *source, GError **error)
{
    return find_source(store->services, source, error);
}

void store_fetch(Store *store, Object *object, uint64_t offset, uint64_t length, Sink sink)
{
    g_assert(!uri_is_local(object->uri) && length > 0);
    fetch_start(store->services[uri_scheme(object->uri)], store->links, object, offset, length,
                sink);
}

bool store_read_local(Store *store, Object *object, uint64_t offset, size_t length, void *out,
                      GError **error)
{
    return open_files_read(store->files, object, offset, length, out, error);
}

void store_close_files(Store *store)
{
    open_files_close(store->files);
}

static Service *writable_service(Store *store, const char *uri, GError **error)
{
    if (uri_scheme(uri) == SCHEME_S3)
        return store->services[SCHEME_S3];
    fail(error, ERROR_UNSUPPORTED, "%s: rowfs writes only to s3:// URIs", uri);
    return NULL;
}

Object *store_upload(Store *store, const char *path, const char *uri, GError **error)
{
    Service *s3 = writable_service(store, uri, error);
    g_autoptr(GPtrArray) found =
        s3 && s3_upload(s3, path, uri, error) ? store_stat(store, NULL, &uri, 1, error) : NULL;
    return found ? object_ref(found->pdata[0]) : NULL;
}

bool store_delete(Store *store, const char *uri, GError **error)
{
    Service *s3 = writable_service(store, uri, error);
    return s3 && s3_delete(s3, uri, error);
}

StoreStats store_stats(Store *store)
{
    return (StoreStats){store->client.requests, store->client.retries, store->client.bytes};
}
