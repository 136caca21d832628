#include "store/aws/aws_roles.h"

#include "base/environment.h"
#include "base/error.h"
#include "store/aws/issuer.h"
#include "store/http/xml.h"

static void add_parameter(GString *form, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(form, "&%s=", name);
    g_string_append_uri_escaped(form, value, NULL, false);
}

static GString *form_new(const char *action, const char *role, const char *session)
{
    GString *form = g_string_new("Version=2011-06-15");
    add_parameter(form, "Action", action);
    add_parameter(form, "RoleArn", role);
    add_parameter(form, "RoleSessionName", either(session, PACKAGE_NAME));
    return form;
}

static char *service_url(const Profile *profile, GError **error)
{
    const char *given = profile_endpoint(profile, "sts");
    bool fips = profile_flag(profile, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint");
    const char *region = profile_region(profile);
    /* GovCloud has no separate FIPS endpoint for STS, since its usual one is certified. */
    g_autofree char *text =
        given ? g_strdup(given)
              : amazon_endpoint("sts", region, fips && !g_str_has_prefix(region, "us-gov-"), false,
                                error);
    g_autoptr(Url) url = text ? url_parse(NULL, text) : NULL;
    if (text && !url)
        fail(error, ERROR_INVALID, "the STS endpoint must start with http:// or https://");
    return url ? url_format(url) : NULL;
}

static bool ask_for_role(const AwsSearch *search, const char *role, const GString *form,
                         const AwsKeys *source, AwsKeys *keys, GError **error)
{
    g_autofree char *name = g_strdup_printf("the token service, asked for %s", role);
    g_autofree char *url = service_url(search->profile, error);
    KeyRequest key_request = {name,
                              "POST",
                              url,
                              .form = form->str,
                              .keys = source,
                              .timeout = search->client->timeout / 2};
    g_autoptr(GString) xml = url ? issuer_ask(search, &key_request, error) : NULL;
    if (!xml)
        return false;
    g_autofree char *id = xml_field(xml, "AccessKeyId");
    g_autofree char *secret = xml_field(xml, "SecretAccessKey");
    g_autofree char *token = xml_field(xml, "SessionToken");
    g_autofree char *expiry = xml_field(xml, "Expiration");
    return aws_keys_set(keys, "the token service", id, secret, token, expiry, error);
}

bool aws_assume_role(const AwsSearch *search, const Profile *profile, const AwsKeys *source,
                     AwsKeys *keys, GError **error)
{
    const char *role = profile_get(profile, "role_arn");
    g_autoptr(GString) form =
        form_new("AssumeRole", role, profile_get(profile, "role_session_name"));
    add_parameter(form, "ExternalId", profile_get(profile, "external_id"));
    add_parameter(form, "DurationSeconds", profile_get(profile, "duration_seconds"));
    return ask_for_role(search, role, form, source, keys, error);
}

/* A named profile takes no part of its identity from the environment. */
static const char *identity_setting(const Profile *profile, const char *variable, const char *key)
{
    return profile->is_named ? profile_get(profile, key) : profile_setting(profile, variable, key);
}

/* The token is read each time, because Kubernetes replaces it. */
bool aws_web_identity_keys(const AwsSearch *search, const Profile *profile, AwsKeys *keys,
                           GError **error)
{
    const char *path =
        identity_setting(profile, "AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
    const char *role = identity_setting(profile, "AWS_ROLE_ARN", "role_arn");
    if (!path)
        return true;
    if (!role)
        return fail(error, ERROR_INVALID, "a web identity needs AWS_ROLE_ARN or role_arn");
    g_autofree char *token = read_token_file(path, error);
    if (!token)
        return false;
    g_autoptr(GString) form =
        form_new("AssumeRoleWithWebIdentity", role,
                 identity_setting(profile, "AWS_ROLE_SESSION_NAME", "role_session_name"));
    add_parameter(form, "WebIdentityToken", token);
    return ask_for_role(search, role, form, NULL, keys, error);
}
