#include "store/s3/s3.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/lock.h"
#include "store/http/response.h"
#include "store/s3/s3_account.h"
#include "store/s3/s3_list.h"

#include <string.h>

typedef struct S3 S3;

/* All the buckets of one scheme and profile, and what their server has taught us. */
typedef struct {
    S3 *s3;
    char *prefix;                 /* of their URIs */
    CredentialCache *credentials; /* of an S3Account */

    /* Under S3.mutex. */
    char *endpoint;      /* NULL until it is asked for */
    GHashTable *regions; /* of buckets that turned out to lie in another */
    int64_t clock_error;
    unsigned generation; /* counts changes to the last two */
} Realm;

struct S3 {
    Service service;
    AwsFiles files;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    GPtrArray *realms;
};

static Grant *load_account(void *data, const Grant *previous, GError **error)
{
    const Realm *realm = data;
    return (Grant *)s3_account_load(realm->s3->service.client, &realm->s3->files, realm->prefix,
                                    (const S3Account *)previous, error);
}

static void realm_free(void *data)
{
    Realm *realm = data;
    g_free(realm->prefix);
    g_free(realm->endpoint);
    credential_cache_free(realm->credentials);
    g_hash_table_unref(realm->regions);
    g_free(realm);
}

static Realm *realm_of(Service *service, const char *uri)
{
    S3 *s3 = (S3 *)service;
    g_autoptr(Lock) held = lock(&s3->mutex);
    for (unsigned i = 0; i < s3->realms->len; i++)
        if (uri_same_account(((Realm *)s3->realms->pdata[i])->prefix, uri))
            return s3->realms->pdata[i];

    Realm *realm = g_new(Realm, 1);
    *realm = (Realm){s3, g_strndup(uri, uri_account_length(uri)),
                     credential_cache_new(service->client, load_account, realm), NULL,
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_ptr_array_add(s3->realms, realm);
    return realm;
}

/* While the settings cannot be read, no request is made either. */
static const char *endpoint_of(Service *service, const char *uri)
{
    Realm *realm = realm_of(service, uri);
    g_autoptr(Lock) held = lock(&realm->s3->mutex);
    if (!realm->endpoint)
        realm->endpoint = s3_account_endpoint(&realm->s3->files, realm->prefix);
    return either(realm->endpoint, "unknown");
}

/* One bucket, as it is to be addressed now. */
typedef struct {
    const S3Account *account;
    char *name, *region;
    int64_t time;
    unsigned generation;
} Bucket;

static Bucket bucket_of(Service *service, const Grant *grant, const char *uri)
{
    Realm *realm = realm_of(service, uri);
    Bucket bucket = {(const S3Account *)grant, uri_bucket(uri)};
    g_autoptr(Lock) held = lock(&realm->s3->mutex);
    bucket.region =
        g_strdup(either(g_hash_table_lookup(realm->regions, bucket.name), bucket.account->region));
    bucket.time = g_get_real_time() + realm->clock_error;
    bucket.generation = realm->generation;
    return bucket;
}

static void bucket_clear(Bucket *bucket)
{
    g_free(bucket->name);
    g_free(bucket->region);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bucket, bucket_clear)

/* A name with dots would not match the server's certificate. */
static bool is_virtual(const Bucket *bucket)
{
    return bucket->account->is_virtual && is_host_label(bucket->name);
}

/* `key` is empty, or starts with a slash. `query` may be NULL. */
static char *url_of(const Bucket *bucket, const char *key, const char *query, GError **error)
{
    g_autofree char *server = s3_account_server(bucket->account, bucket->region, error);
    if (!server)
        return NULL;
    GString *url = g_string_new(server);
    if (is_virtual(bucket)) {
        gssize host = strstr(url->str, "://") + strlen("://") - url->str;
        g_string_insert(g_string_insert_c(url, host, '.'), host, bucket->name);
    } else {
        g_string_append(g_string_append_c(url, '/'), bucket->name);
    }
    g_string_append_uri_escaped(url, key, "/", false);
    if (!url->str[uri_root_length(url->str)])
        g_string_append_c(url, '/');
    if (query)
        g_string_append(g_string_append_c(url, '?'), query);
    return g_string_free(url, false);
}

static char *object_url(const Bucket *bucket, const char *uri, const char *query, GError **error)
{
    const char *key = uri + uri_root_length(uri);
    if (strlen(key) > 1)
        return url_of(bucket, key, query, error);
    fail(error, ERROR_NOT_FOUND, "is a bucket, not an object");
    return NULL;
}

static CredentialCache *credentials(Service *service, const Object *object, GError **error)
{
    if (object->confined && !trust_allows(service->client->trust, object->uri) &&
        !trust_check_profile(object->uri, error))
        return NULL;
    return realm_of(service, object->uri)->credentials;
}

static char *locate(Service *service, const Request *request, GError **error)
{
    const char *uri = request->object->uri;
    g_auto(Bucket) bucket = bucket_of(service, request->grant, uri);
    return request->api ? url_of(&bucket, "", request->api, error)
                        : object_url(&bucket, uri, request->query, error);
}

static void authorize(Service *service, Request *request)
{
    g_auto(Bucket) bucket = bucket_of(service, request->grant, request->object->uri);
    const S3Account *account = bucket.account;
    request->generation = bucket.generation;
    if (account->unpacks && !request->api && !request->method)
        request_add_header(request, "Accept-Encoding", "gzip");
    if (!account->signer)
        return;

    if (account->pays)
        request_add_header(request, "x-amz-request-payer", "requester");
    Signing signing = {either(request->method, request->head ? "HEAD" : "GET"),
                       request_url(request), bucket.region, "s3", bucket.time};
    const char *hash = request->payload ? request->payload_hash : SIGV4_EMPTY_HASH;
    request->headers = signer_sign(account->signer, &signing, hash, request->headers);
}

/* S3 puts up with a clock that is 15 minutes out, but a signed URL may be for less. So the time is
 * taken from all but the reads, which are many, and from no cache. */
static void observe(Service *service, const Request *request)
{
    if ((request->status < 400 && !request->head && !request->method) ||
        request_header(request, "Age"))
        return;
    Realm *realm = realm_of(service, request->object->uri);
    g_autoptr(Lock) held = lock(&realm->s3->mutex);
    realm->generation += response_clock(request, &realm->clock_error);
}

/* True if the request was made with less than is known now. */
static bool learn_region(Service *service, const Request *request)
{
    Realm *realm = realm_of(service, request->object->uri);
    g_auto(Bucket) bucket = bucket_of(service, request->grant, request->object->uri);
    const char *header = request_header(request, "x-amz-bucket-region");
    g_autofree char *region = header ? g_strdup(header) : response_error_field(request, "Region");

    g_autoptr(Lock) held = lock(&realm->s3->mutex);
    if (region && is_host_label(region) && !g_str_equal(region, bucket.region)) {
        g_hash_table_insert(realm->regions, g_strdup(bucket.name), g_steal_pointer(&region));
        realm->generation++;
    }
    return request->generation != realm->generation;
}

/* Without list permission a missing key is "denied" too, and the answer to HEAD has no code. */
static Suspicion blame_keys(const Request *request)
{
    static const char *const codes[] = {
        "ExpiredToken",         "InvalidToken",         "TokenRefreshRequired",
        "InvalidTokenId",       "InvalidAccessKeyId",   "SignatureDoesNotMatch",
        "SecurityTokenExpired", "InvalidSecurityToken", NULL,
    };
    g_autofree char *code = response_error_field(request, "Code");
    return code && g_strv_contains(codes, code) ? SUSPECT_SURELY : SUSPECT_PERHAPS;
}

static bool adapt(Service *service, Request *request)
{
    if (request->status > 403)
        return false;
    return learn_region(service, request) ||
           (request->status >= 400 && request_renew(request, blame_keys(request)));
}

Service *s3_new(Client *client)
{
    S3 *s3 = g_new(S3, 1);
    *s3 = (S3){
        .service = {client, .credentials = credentials, .endpoint = endpoint_of, .locate = locate,
                    .authorize = authorize, .observe = observe, .adapt = adapt, .list = s3_list},
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .realms = g_ptr_array_new_with_free_func(realm_free),
    };
    aws_files_init(&s3->files);
    return &s3->service;
}

void s3_free(Service *service)
{
    S3 *s3 = (S3 *)service;
    aws_files_clear(&s3->files);
    g_ptr_array_unref(s3->realms);
    g_free(s3);
}

static Grant *wait_for_account(Service *service, const char *uri, GError **error)
{
    Grant *grant = credential_cache_wait(realm_of(service, uri)->credentials, error);
    if (!grant)
        g_prefix_error(error, "%s: ", uri);
    return grant;
}

char *s3_presign(Service *service, const char *uri, unsigned seconds, int64_t *keys_expire,
                 GError **error)
{
    g_autoptr(Grant) grant = wait_for_account(service, uri, error);
    if (!grant)
        return NULL;
    g_auto(Bucket) bucket = bucket_of(service, grant, uri);
    const S3Account *account = bucket.account;
    if (!account->signer) {
        fail(error, ERROR_DENIED, "%s: cannot sign a URL; %s", uri, grant->advice);
        return NULL;
    }
    g_autofree char *url =
        object_url(&bucket, uri, account->pays ? "x-amz-request-payer=requester" : NULL, error);
    if (!url) {
        g_prefix_error(error, "%s: ", uri);
        return NULL;
    }
    *keys_expire = grant->expires;
    return signer_presign(account->signer, &(Signing){"GET", url, bucket.region, "s3", bucket.time},
                          seconds);
}

S3Settings *s3_settings(Service *service, const char *uri, GError **error)
{
    g_autoptr(Grant) grant = wait_for_account(service, uri, error);
    if (!grant)
        return NULL;
    g_auto(Bucket) bucket = bucket_of(service, grant, uri);
    const S3Account *account = bucket.account;
    S3Settings settings = {
        .endpoint = account->endpoint ? s3_account_server(account, bucket.region, NULL) : NULL,
        .region = g_strdup(bucket.region),
        .addressing_style = g_strdup(is_virtual(&bucket) ? "virtual" : "path"),
        .key_id = g_strdup(account->keys.id),
        .secret = g_strdup(account->keys.secret),
        .token = g_strdup(account->keys.token),
    };
    return g_memdup2(&settings, sizeof settings);
}

void s3_settings_free(S3Settings *settings)
{
    g_free(settings->endpoint);
    g_free(settings->region);
    g_free(settings->addressing_style);
    g_free(settings->key_id);
    g_free(settings->secret);
    g_free(settings->token);
    g_free(settings);
}
