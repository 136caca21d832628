#include "store/s3/s3.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/lock.h"
#include "store/http/response.h"
#include "store/s3/s3_account.h"

#include <string.h>

typedef struct S3 S3;

/* What is known about the buckets of one scheme and profile, including what responses revealed. */
typedef struct {
    S3 *s3;
    char *prefix;                      /* of their URIs */
    CredentialCache *credential_cache; /* of an S3Account */

    /* S3.mutex guards these. */
    char *endpoint;      /* NULL until it is asked for */
    GHashTable *regions; /* of buckets that turned out to lie in another */
    int64_t clock_error;
    unsigned generation; /* counts changes to the last two */
} AccountState;

struct S3 {
    Service service;
    AwsFiles files;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    GPtrArray *states;
};

static Credentials *load_account(void *data, const Credentials *previous, GError **error)
{
    const AccountState *state = data;
    return (Credentials *)s3_account_load(state->s3->service.client, &state->s3->files,
                                          state->prefix, (const S3Account *)previous, error);
}

static void state_free(void *data)
{
    AccountState *state = data;
    g_free(state->prefix);
    g_free(state->endpoint);
    credential_cache_free(state->credential_cache);
    g_hash_table_unref(state->regions);
    g_free(state);
}

static AccountState *state_of(Service *service, const char *uri)
{
    S3 *s3 = (S3 *)service;
    g_autoptr(Lock) held = lock(&s3->mutex);
    for (unsigned i = 0; i < s3->states->len; i++)
        if (uri_same_account(((AccountState *)s3->states->pdata[i])->prefix, uri))
            return s3->states->pdata[i];

    AccountState *state = g_new(AccountState, 1);
    *state = (AccountState){s3, g_strndup(uri, uri_account_length(uri)),
                            credential_cache_new(service->client, load_account, state), NULL,
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_ptr_array_add(s3->states, state);
    return state;
}

/* "unknown" is harmless: while the settings cannot be read, no request is made either. */
static const char *endpoint_of(Service *service, const char *uri)
{
    AccountState *state = state_of(service, uri);
    g_autoptr(Lock) held = lock(&state->s3->mutex);
    if (!state->endpoint)
        state->endpoint = s3_account_endpoint(&state->s3->files, state->prefix);
    return either(state->endpoint, "unknown");
}

/* One bucket, as it is to be addressed now. */
typedef struct {
    const S3Account *account;
    char *name, *region;
    int64_t time;
    unsigned generation;
} Bucket;

static Bucket bucket_of(Service *service, const Credentials *credentials, const char *uri)
{
    AccountState *state = state_of(service, uri);
    Bucket bucket = {(const S3Account *)credentials, uri_bucket(uri)};
    g_autoptr(Lock) held = lock(&state->s3->mutex);
    bucket.region =
        g_strdup(either(g_hash_table_lookup(state->regions, bucket.name), bucket.account->region));
    bucket.time = g_get_real_time() + state->clock_error;
    bucket.generation = state->generation;
    return bucket;
}

static void bucket_clear(Bucket *bucket)
{
    g_free(bucket->name);
    g_free(bucket->region);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bucket, bucket_clear)

/* A bucket whose name has dots is addressed by path, as it would not match the certificate. */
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

static CredentialCache *credential_cache(Service *service, const Object *object, GError **error)
{
    if (object->confined && !trust_allows(service->client->trust, object->uri) &&
        !trust_check_profile(object->uri, error))
        return NULL;
    return state_of(service, object->uri)->credential_cache;
}

static char *locate(Service *service, const Request *request, GError **error)
{
    const char *uri = request->object->uri;
    g_auto(Bucket) bucket = bucket_of(service, request->credentials, uri);
    return request->api ? url_of(&bucket, "", request->api, error)
                        : object_url(&bucket, uri, request->query, error);
}

static void authorize(Service *service, Request *request)
{
    g_auto(Bucket) bucket = bucket_of(service, request->credentials, request->object->uri);
    const S3Account *account = bucket.account;
    request->generation = bucket.generation;
    if (account->decompresses && !request->api && !request->method)
        request_add_header(request, "Accept-Encoding", "gzip");
    if (!account->signer)
        return;

    if (account->requester_pays)
        request_add_header(request, "x-amz-request-payer", "requester");
    Signing signing = {either(request->method, request->head ? "HEAD" : "GET"),
                       request_url(request), bucket.region, "s3", bucket.time};
    const char *hash = request->payload ? request->payload_hash : SIGV4_EMPTY_HASH;
    request->headers = signer_sign(account->signer, &signing, hash, request->headers);
}

/* Measures the clock's error, since a signed URL may last less than the 15 minutes that S3
 * tolerates. It skips successful reads, which are many, and responses from a cache. */
static void observe(Service *service, const Request *request)
{
    if ((request->status < 400 && !request->head && !request->method) ||
        request_header(request, "Age"))
        return;
    AccountState *state = state_of(service, request->object->uri);
    g_autoptr(Lock) held = lock(&state->s3->mutex);
    state->generation += response_clock(request, &state->clock_error);
}

/* Returns true if the request was signed with a region or a time that has since been corrected. */
static bool learn_region(Service *service, const Request *request)
{
    AccountState *state = state_of(service, request->object->uri);
    g_auto(Bucket) bucket = bucket_of(service, request->credentials, request->object->uri);
    const char *header = request_header(request, "x-amz-bucket-region");
    g_autofree char *region = header ? g_strdup(header) : response_error_field(request, "Region");

    g_autoptr(Lock) held = lock(&state->s3->mutex);
    if (region && is_host_label(region) && !g_str_equal(region, bucket.region)) {
        g_hash_table_insert(state->regions, g_strdup(bucket.name), g_steal_pointer(&region));
        state->generation++;
    }
    return request->generation != state->generation;
}

/* Only an explicit code proves that the keys are bad. Without permission to list, a missing object
 * is "denied" too, and the answer to HEAD has no code. */
static Reload reload_for(const Request *request)
{
    static const char *const codes[] = {
        "ExpiredToken",         "InvalidToken",         "TokenRefreshRequired",
        "InvalidTokenId",       "InvalidAccessKeyId",   "SignatureDoesNotMatch",
        "SecurityTokenExpired", "InvalidSecurityToken", NULL,
    };
    g_autofree char *code = response_error_field(request, "Code");
    return code && g_strv_contains(codes, code) ? RELOAD_NOW : RELOAD_IF_OLD;
}

static bool adapt(Service *service, Request *request)
{
    if (request->status > 403)
        return false;
    return learn_region(service, request) ||
           (request->status >= 400 && request_renew(request, reload_for(request)));
}

Service *s3_new(Client *client)
{
    S3 *s3 = g_new(S3, 1);
    *s3 = (S3){
        .service = {client, .credential_cache = credential_cache, .endpoint = endpoint_of,
                    .locate = locate, .authorize = authorize, .observe = observe, .adapt = adapt,
                    .list = s3_list},
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .states = g_ptr_array_new_with_free_func(state_free),
    };
    aws_files_init(&s3->files);
    return &s3->service;
}

void s3_free(Service *service)
{
    S3 *s3 = (S3 *)service;
    aws_files_clear(&s3->files);
    g_ptr_array_unref(s3->states);
    g_free(s3);
}

static Credentials *wait_for_account(Service *service, const char *uri, GError **error)
{
    Credentials *credentials =
        credential_cache_wait(state_of(service, uri)->credential_cache, error);
    if (!credentials)
        g_prefix_error(error, "%s: ", uri);
    return credentials;
}

char *s3_presign(Service *service, const char *uri, unsigned seconds, int64_t *keys_expire,
                 GError **error)
{
    g_autoptr(Credentials) credentials = wait_for_account(service, uri, error);
    if (!credentials)
        return NULL;
    g_auto(Bucket) bucket = bucket_of(service, credentials, uri);
    const S3Account *account = bucket.account;
    if (!account->signer) {
        fail(error, ERROR_DENIED, "%s: cannot sign a URL; %s", uri, credentials->advice);
        return NULL;
    }
    g_autofree char *url = object_url(
        &bucket, uri, account->requester_pays ? "x-amz-request-payer=requester" : NULL, error);
    if (!url) {
        g_prefix_error(error, "%s: ", uri);
        return NULL;
    }
    *keys_expire = credentials->expires;
    return signer_presign(account->signer, &(Signing){"GET", url, bucket.region, "s3", bucket.time},
                          seconds);
}

S3Settings *s3_settings(Service *service, const char *uri, GError **error)
{
    g_autoptr(Credentials) credentials = wait_for_account(service, uri, error);
    if (!credentials)
        return NULL;
    g_auto(Bucket) bucket = bucket_of(service, credentials, uri);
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
