#include "store/s3/s3_account.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/shared.h"

#include <string.h>

/* A store that speaks S3's API under a scheme of its own. */
typedef struct {
    const char *scheme, *domain;
    const char *endpoint_variable, *id_variable, *secret_variable, *token_variable;
    /* The default endpoint is `before`, then the value of `part_variable` if any, then `after`. */
    const char *before, *part_variable, *after;
    const char *advice;
} Provider;

enum {
    OSS,
    GOOGLE,
    R2,
    PROVIDERS
};

static const Provider providers[PROVIDERS] = {
    [OSS] = {"oss://", ".aliyuncs.com", "OSS_ENDPOINT", "OSS_ACCESS_KEY_ID",
             "OSS_ACCESS_KEY_SECRET", "OSS_SESSION_TOKEN", "https://s3.oss-", "OSS_REGION",
             ".aliyuncs.com",
             "no keys were found: set OSS_ACCESS_KEY_ID and OSS_ACCESS_KEY_SECRET"},
    [GOOGLE] = {"gs://", ".googleapis.com", "GS_ENDPOINT", "GS_ACCESS_KEY_ID",
                "GS_SECRET_ACCESS_KEY", NULL, "https://storage.googleapis.com", NULL, NULL,
                "no HMAC keys were found: set GS_ACCESS_KEY_ID and GS_SECRET_ACCESS_KEY"},
    [R2] = {"r2://", ".r2.cloudflarestorage.com", "R2_ENDPOINT", "R2_ACCESS_KEY_ID",
            "R2_SECRET_ACCESS_KEY", "R2_SESSION_TOKEN", "https://", "R2_ACCOUNT_ID",
            ".r2.cloudflarestorage.com",
            "no keys were found: set R2_ACCESS_KEY_ID and R2_SECRET_ACCESS_KEY"},
};

/* Finds the provider by the scheme of `uri` or, if that is NULL, by `endpoint`. May return NULL. */
static const Provider *provider_of(const char *uri, const Url *endpoint)
{
    for (const Provider *provider = providers; provider < providers + PROVIDERS; provider++)
        if (uri ? g_str_has_prefix(uri, provider->scheme)
                : endpoint && g_str_has_suffix(endpoint->host, provider->domain))
            return provider;
    return NULL;
}

static void account_clear(void *data)
{
    S3Account *account = data;
    g_clear_pointer(&account->endpoint, url_free);
    g_clear_pointer(&account->signer, signer_free);
    aws_keys_clear(&account->keys);
    g_free(account->region);
    g_free(account->ca_bundle);
}

/* Whether the AWS settings are meant for this provider. Keys must never be sent to another. */
static bool is_set_up_for(const Profile *profile, const Provider *provider)
{
    const char *text = profile_endpoint(profile, "s3");
    if (text && profile->is_named && profile_own_endpoint(profile, "s3"))
        return true;
    g_autoptr(Url) url = text ? url_parse(NULL, text) : NULL;
    if (!url || environment_get(provider->endpoint_variable))
        return false;
    bool is_emulator = host_is_loopback(url->host) && !environment_get(provider->id_variable);
    return is_emulator || provider_of(NULL, url) == provider;
}

static char *provider_endpoint(const Provider *provider, GError **error)
{
    const char *given = environment_get(provider->endpoint_variable);
    if (given)
        return g_strconcat(strstr(given, "://") ? "" : "https://", given, NULL);
    const char *part = provider->part_variable ? environment_get(provider->part_variable) : NULL;
    if (provider->part_variable && (!part || !is_host_label(part))) {
        fail(error, ERROR_INVALID, "%s needs a valid %s or %s", provider->scheme,
             provider->part_variable, provider->endpoint_variable);
        return NULL;
    }
    return g_strconcat(provider->before, part, provider->after, NULL);
}

/* `provider` is NULL if the endpoint comes from the AWS settings. */
static bool find_endpoint(S3Account *account, const Profile *profile, const Provider *provider,
                          GError **error)
{
    g_autofree char *text =
        provider ? provider_endpoint(provider, error) : g_strdup(profile_endpoint(profile, "s3"));
    if (!text)
        return !provider;
    account->endpoint = url_parse(NULL, text);
    return account->endpoint ||
           fail(error, ERROR_INVALID, "the endpoint must start with http:// or https://");
}

static char *find_region(const S3Account *account, const Profile *profile, const Provider *provider)
{
    if (!provider || !account->endpoint)
        return g_strdup(profile_region(profile));
    if (provider != &providers[OSS])
        return g_strdup("auto");
    g_auto(GStrv) parts = g_regex_split_simple("oss-([a-z0-9-]+?)(?:-internal)?\\.aliyuncs\\.com$",
                                               account->endpoint->host, G_REGEX_RAW, 0);
    const char *spelt = g_strv_length(parts) > 1 ? parts[1] : profile_region(profile);
    return g_strdup(either(environment_get("OSS_REGION"), spelt));
}

/* `provider` is the one that runs the endpoint, whatever the URI's scheme is. It may be NULL. */
static void read_addressing(S3Account *account, const Profile *profile, const Provider *provider)
{
    const Url *endpoint = account->endpoint;
    const char *style = either(profile_get(profile, "s3.addressing_style"), "auto");
    bool has_name =
        !endpoint || (endpoint->host[0] != '[' && !g_hostname_is_ip_address(endpoint->host));
    account->is_virtual =
        has_name && (provider == &providers[OSS] || g_str_equal(style, "virtual") ||
                     (!endpoint && !g_str_equal(style, "path")));
    account->region = find_region(account, profile, provider);
    account->is_fips = profile_flag(profile, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint");
    account->is_dual_stack =
        profile_flag(profile, "AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint") ||
        g_strcmp0(profile_get(profile, "s3.use_dualstack_endpoint"), "true") == 0;
    const char *payer = profile_setting(profile, "AWS_REQUEST_PAYER", "request_payer");
    account->requester_pays = !provider && g_strcmp0(payer, "requester") == 0;
    account->decompresses = provider == &providers[GOOGLE];
    account->credentials.ca_bundle = account->ca_bundle = profile_ca_bundle(profile);
}

/* A half-written config file must not send requests to another server. */
static bool has_same_server(const S3Account *account, const S3Account *previous, GError **error)
{
    g_autofree char *server = s3_account_server(account, account->region, error);
    if (!server || !previous)
        return server != NULL;
    g_autofree char *earlier = s3_account_server(previous, account->region, NULL);
    return g_strcmp0(server, earlier) == 0 ||
           fail(error, ERROR_UNAVAILABLE, "the endpoint has changed, which takes a new mount");
}

static bool read_provider_keys(const Provider *provider, AwsKeys *keys, GError **error)
{
    const char *id = environment_get(provider->id_variable);
    const char *token = provider->token_variable ? environment_get(provider->token_variable) : NULL;
    return !id || aws_keys_set(keys, "the environment", id,
                               environment_get(provider->secret_variable), token, NULL, error);
}

S3Account *s3_account_load(Client *client, const AwsFiles *files, const char *uri,
                           const S3Account *previous, GError **error)
{
    g_autofree char *name = uri_profile(uri);
    g_autoptr(Profile) profile = profile_read(files, name, error);
    if (!profile)
        return NULL;
    g_autoptr(Credentials) credentials = shared_new(sizeof(S3Account));
    S3Account *account = (S3Account *)credentials;
    credentials->clear = account_clear;

    const Provider *provider = provider_of(uri, NULL);
    bool is_aws = !provider || is_set_up_for(profile, provider);
    if (!find_endpoint(account, profile, is_aws ? NULL : provider, error))
        return NULL;
    read_addressing(account, profile, provider ? provider : provider_of(NULL, account->endpoint));
    if (!has_same_server(account, previous, error))
        return NULL;

    AwsKeys *keys = &account->keys;
    AwsSearch search = {client, profile, .skips_machine = provider != NULL};
    if (provider && !name && !read_provider_keys(provider, keys, error))
        return NULL;
    if (!keys->id && (is_aws || name) &&
        !aws_keys_find(&search, previous ? previous->keys.source : NULL, keys, error))
        return NULL;

    credentials->expires = keys->expires;
    if (keys->id)
        account->signer = signer_new(keys->id, keys->secret, keys->token);
    else
        credentials->advice = provider
                                  ? provider->advice
                                  : "no AWS keys were found: set AWS_PROFILE or AWS_ACCESS_KEY_ID";
    return (S3Account *)g_steal_pointer(&credentials);
}

char *s3_account_endpoint(const AwsFiles *files, const char *uri)
{
    g_autofree char *name = uri_profile(uri);
    g_autoptr(Profile) profile = profile_read(files, name, NULL);
    const Provider *provider = provider_of(uri, NULL);
    if (!profile)
        return NULL;
    return provider && !is_set_up_for(profile, provider)
               ? provider_endpoint(provider, NULL)
               : g_strdup(either(profile_endpoint(profile, "s3"), ""));
}

char *s3_account_server(const S3Account *account, const char *region, GError **error)
{
    const Url *endpoint = account->endpoint;
    if (!endpoint)
        return amazon_endpoint("s3", region, account->is_fips, account->is_dual_stack, error);
    int length = (int)strlen(endpoint->path) - g_str_has_suffix(endpoint->path, "/");
    return g_strdup_printf("%s%.*s", endpoint->origin, length, endpoint->path);
}
