#include "store/s3.h"

#include "base/error.h"
#include "base/units.h"
#include "store/aws_config.h"
#include "store/environment.h"
#include "store/response.h"
#include "store/s3_list.h"
#include "store/sigv4.h"

#include <string.h>
#include <time.h>

#define LABEL_CHARACTERS G_CSET_a_2_z G_CSET_DIGITS "-"
#define MAX_CLOCK_ERROR (60 * SECOND)

/* All of it is the network thread's own. */
typedef struct {
    Service service;
    char *config_path, *credentials_path;
    AwsConfig *config;   /* NULL until it is needed */
    Url *endpoint;       /* NULL: Amazon's */
    Signer *signer;      /* NULL: anonymous */
    GHashTable *regions; /* of buckets that turned out to lie in another */
    int64_t clock_error;
    unsigned generation; /* counts changes to the keys, the regions and the clock */
} S3;

static bool is_label(const char *text)
{
    return *text && text[strspn(text, LABEL_CHARACTERS)] == '\0';
}

static void take_config(S3 *s3, AwsConfig *config)
{
    g_clear_pointer(&s3->config, aws_config_free);
    g_clear_pointer(&s3->signer, signer_free);
    s3->config = config;
    s3->signer = config->key_id ? signer_new(config->key_id, config->secret, config->token) : NULL;
    s3->service.advice =
        s3->signer ? NULL : "no AWS keys were found: set AWS_PROFILE or AWS_ACCESS_KEY_ID";
    s3->generation++;
}

/* Leaves `config` NULL on failure, so that each request says why. */
static void configure(S3 *s3, GError **error)
{
    g_autoptr(AwsConfig) config = aws_config_load(s3->config_path, s3->credentials_path, error);
    if (!config)
        return;
    if (config->endpoint && !(s3->endpoint = url_parse(NULL, config->endpoint)))
        fail(error, ERROR_INVALID, "the S3 endpoint must start with http:// or https://");
    else if (!config->endpoint && !is_label(config->region))
        fail(error, ERROR_INVALID, "'%s' is not an AWS region", config->region);
    else
        take_config(s3, g_steal_pointer(&config));
}

static char *bucket_of(const Request *request)
{
    const char *bucket = request->object->uri + strlen("s3://");
    return g_strndup(bucket, strcspn(bucket, "/"));
}

static const char *region_of(const S3 *s3, const char *bucket)
{
    const char *region = g_hash_table_lookup(s3->regions, bucket);
    return region ? region : s3->config->region;
}

static void append_bucket_url(const S3 *s3, const char *bucket, GString *url)
{
    const char *style = s3->config->addressing_style;
    bool is_virtual = is_label(bucket) && (s3->endpoint ? g_strcmp0(style, "virtual") == 0
                                                        : g_strcmp0(style, "path") != 0);
    if (s3->endpoint) {
        g_string_append(g_string_append(url, s3->endpoint->origin), s3->endpoint->path);
        g_string_truncate(url, url->len - g_str_has_suffix(url->str, "/"));
    } else {
        const char *region = region_of(s3, bucket);
        g_string_append_printf(url, "https://s3.%s.amazonaws.com%s", region,
                               g_str_has_prefix(region, "cn-") ? ".cn" : "");
    }
    if (is_virtual) {
        gssize host = strstr(url->str, "://") + 3 - url->str;
        g_string_insert(g_string_insert_c(url, host, '.'), host, bucket);
    } else {
        g_string_append(g_string_append_c(url, '/'), bucket);
    }
}

static char *locate(Service *service, const Request *request, GError **error)
{
    S3 *s3 = (S3 *)service;
    if (!s3->config)
        configure(s3, error);
    if (!s3->config)
        return NULL;
    const char *key = request->object->uri + uri_root_length(request->object->uri);
    if (!request->api && strlen(key) <= 1) {
        fail(error, ERROR_NOT_FOUND, "is a bucket, not an object");
        return NULL;
    }

    g_autofree char *bucket = bucket_of(request);
    GString *url = g_string_sized_new(256);
    append_bucket_url(s3, bucket, url);
    if (request->api)
        g_string_append_printf(url, "%s?%s", url->str[uri_root_length(url->str)] ? "" : "/",
                               request->api);
    else
        g_string_append_uri_escaped(url, key, "/", false);
    if (request->query)
        g_string_append_printf(url, "?%s", request->query);
    return g_string_free(url, false);
}

static void authorize(Service *service, Request *request)
{
    S3 *s3 = (S3 *)service;
    request->generation = s3->generation;
    if (!s3->signer)
        return;

    char date[sizeof "20130524T000000Z"];
    struct tm parts;
    time_t now = (g_get_real_time() + s3->clock_error) / SECOND;
    strftime(date, sizeof date, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
    g_autofree char *bucket = bucket_of(request);
    const char *method = request->method ? request->method : request->head ? "HEAD" : "GET";
    const char *hash = request->payload ? request->payload_hash : SIGV4_EMPTY_HASH;
    g_autofree char *authorization =
        signer_sign(s3->signer, method, request_url(request), region_of(s3, bucket), date, hash);
    request_add_header(request, "Authorization", authorization);
    request_add_header(request, "x-amz-content-sha256", hash);
    request_add_header(request, "x-amz-date", date);
    if (s3->config->token)
        request_add_header(request, "x-amz-security-token", s3->config->token);
}

static void learn_region(S3 *s3, const Request *request)
{
    g_autofree char *bucket = bucket_of(request);
    const char *header = request_header(request, "x-amz-bucket-region");
    g_autofree char *region = header ? g_strdup(header) : response_error_field(request, "Region");
    if (!region || !is_label(region) || g_str_equal(region, region_of(s3, bucket)))
        return;
    g_hash_table_insert(s3->regions, g_steal_pointer(&bucket), g_steal_pointer(&region));
    s3->generation++;
}

static void learn_time(S3 *s3, const Request *request)
{
    int64_t nanos;
    if (!response_time(request, "Date", &nanos))
        return;
    int64_t clock_error = nanos / 1000 - g_get_real_time();
    if (ABS(clock_error - s3->clock_error) <= MAX_CLOCK_ERROR)
        return;
    s3->clock_error = clock_error;
    s3->generation++;
}

/* Other tools renew temporary keys by rewriting the files. */
static void learn_keys(S3 *s3)
{
    const AwsConfig *old = s3->config;
    g_autoptr(AwsConfig) config = aws_config_load(s3->config_path, s3->credentials_path, NULL);
    if (config && config->key_id && g_strcmp0(config->endpoint, old->endpoint) == 0 &&
        (g_strcmp0(config->key_id, old->key_id) != 0 ||
         g_strcmp0(config->secret, old->secret) != 0 || g_strcmp0(config->token, old->token) != 0))
        take_config(s3, g_steal_pointer(&config));
}

static bool adapt(Service *service, Request *request)
{
    S3 *s3 = (S3 *)service;
    if (request->status > 403)
        return false;
    learn_region(s3, request);
    if (request->status >= 400) {
        learn_time(s3, request);
        learn_keys(s3);
    }
    return request->generation != s3->generation;
}

Service *s3_new(Client *client)
{
    S3 *s3 = g_new(S3, 1);
    *s3 = (S3){
        .service = {client, .locate = locate, .authorize = authorize, .adapt = adapt,
                    .list = s3_list},
        .config_path = environment_path("AWS_CONFIG_FILE", "~/.aws/config"),
        .credentials_path = environment_path("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        .regions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return &s3->service;
}

void s3_free(Service *service)
{
    S3 *s3 = (S3 *)service;
    g_free(s3->config_path);
    g_free(s3->credentials_path);
    g_clear_pointer(&s3->config, aws_config_free);
    g_clear_pointer(&s3->endpoint, url_free);
    g_clear_pointer(&s3->signer, signer_free);
    g_hash_table_unref(s3->regions);
    g_free(s3);
}
