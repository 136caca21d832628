#include "store/store.h"

#include "base/error.h"
#include "base/io.h"
#include "store/find.h"
#include "store/http/fetch.h"
#include "store/hub/hub.h"
#include "store/local/local.h"
#include "store/local/open_files.h"
#include "store/s3/s3.h"
#include "store/uri/presign.h"
#include "store/versions.h"
#include "store/web/web.h"

#include <fcntl.h>

struct Store {
    Client client;
    Service *services[SCHEME_UNKNOWN + 1]; /* NULL for local files */
    RedirectCache *redirects;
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
    store->redirects = redirect_cache_new();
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
    redirect_cache_free(store->redirects);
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

bool store_allows(Store *store, const char *uri)
{
    return trust_allows(store->client.trust, uri);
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

const char *store_endpoint(Store *store, const char *uri)
{
    Service *service = store->services[uri_scheme(uri)];
    return service && service->endpoint ? service->endpoint(service, uri) : "";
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
    fetch_start(store->services[uri_scheme(object->uri)], store->redirects, object, offset, length,
                sink);
}

bool store_read_local(Store *store, Object *object, uint64_t offset, size_t length, void *out,
                      GError **error)
{
    if (object->confined && !store_allows(store, object->uri))
        return trust_refuse_local(object->uri, error);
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
    fail(error, ERROR_UNSUPPORTED, "%s: rowfs writes only to buckets", uri);
    return NULL;
}

bool store_put(Store *store, const Put *put, GError **error)
{
    Service *s3 = writable_service(store, put->uri, error);
    return s3 && s3_put(s3, put, error);
}

typedef struct {
    const char *path;
    int fd;
} File;

static bool read_file(void *data, uint64_t offset, size_t length, void *out, GError **error)
{
    const File *file = data;
    return read_at(file->fd, offset, length, out) || fail_errno(error, "%s", file->path);
}

Object *store_upload(Store *store, const char *path, const char *uri, GError **error)
{
    struct stat status;
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0) {
        fail_errno(error, "%s", path);
        return NULL;
    }
    Put put = {uri, (uint64_t)status.st_size, .read = read_file, .data = &(File){path, fd}};
    g_autoptr(GPtrArray) found =
        store_put(store, &put, error) ? store_stat(store, NULL, &uri, 1, error) : NULL;
    return found ? object_ref(found->pdata[0]) : NULL;
}

bool store_head(Store *store, const char *uri, Head *head, GError **error)
{
    Service *s3 = writable_service(store, uri, error);
    return s3 && s3_head(s3, uri, head, error);
}

char *store_presign(Store *store, const char *uri, unsigned seconds, int64_t *keys_expire,
                    GError **error)
{
    Service *s3 = writable_service(store, uri, error);
    g_autofree char *url = s3 ? s3_presign(s3, uri, seconds, keys_expire, error) : NULL;
    return url && presign_check(url, seconds, error) ? g_steal_pointer(&url) : NULL;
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
