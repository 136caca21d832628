#include "store/aws/aws_machine.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/units.h"
#include "store/aws/issuer.h"

#include <string.h>

#define ECS_HOST "169.254.170.2"
#define CONTAINER_TIMEOUT (8 * SECOND)
#define INSTANCE "the instance metadata service"
#define ROLES "meta-data/iam/security-credentials/"
#define ROLE_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+=,.@_-"

bool aws_container_may_ask(const Url *url)
{
    static const char *const agents[] = {ECS_HOST, "169.254.170.23", "[fd00:ec2::23]", NULL};
    return g_str_has_prefix(url->origin, "https:") || host_is_loopback(url->host) ||
           g_strv_contains(agents, url->host);
}

bool aws_container_keys(const AwsSearch *search, AwsKeys *keys, GError **error)
{
    const char *relative = environment_get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    g_autofree char *given = relative
                                 ? g_strconcat("http://" ECS_HOST, relative, NULL)
                                 : g_strdup(environment_get("AWS_CONTAINER_CREDENTIALS_FULL_URI"));
    if (!given)
        return true;
    g_autoptr(Url) url = url_parse(NULL, given);
    if (!url || !aws_container_may_ask(url))
        return fail(
            error, ERROR_INVALID,
            "the container's credentials URI must be https, loopback, or ECS's or EKS's own");

    const char *path = environment_get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    g_autofree char *token = path ? read_token_file(path, error)
                                  : g_strdup(environment_get("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
    if (path && !token)
        return false;
    g_autofree char *text = url_format(url);
    KeyRequest key_request = {"the container's credentials service",
                              "GET",
                              text,
                              "Authorization",
                              token,
                              .timeout = CONTAINER_TIMEOUT,
                              .is_link_local = true};
    g_autoptr(GString) json = issuer_ask(search, &key_request, error);
    return json && aws_keys_parse(keys, key_request.name, json, error);
}

static const char *instance_endpoint(const Profile *profile)
{
    const char *mode = profile_setting(profile, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
                                       "ec2_metadata_service_endpoint_mode");
    return either(profile_setting(profile, "AWS_EC2_METADATA_SERVICE_ENDPOINT",
                                  "ec2_metadata_service_endpoint"),
                  mode && g_ascii_strcasecmp(mode, "ipv6") == 0 ? "http://[fd00:ec2::254]"
                                                                : "http://169.254.169.254");
}

/* The setting is the timeout of one try, and a server that does not answer gets two tries. */
static int64_t instance_timeout(const Profile *profile)
{
    const char *text =
        profile_setting(profile, "AWS_METADATA_SERVICE_TIMEOUT", "metadata_service_timeout");
    int64_t seconds = text ? g_ascii_strtoll(text, NULL, 10) : 1;
    return 2 * CLAMP(seconds, 1, 3600) * SECOND;
}

static GString *ask_instance(const AwsSearch *search, KeyRequest *key_request, const char *path,
                             GError **error)
{
    const char *endpoint = instance_endpoint(search->profile);
    g_autofree char *url =
        g_strconcat(endpoint, g_str_has_suffix(endpoint, "/") ? "" : "/", "latest/", path, NULL);
    key_request->name = INSTANCE;
    key_request->url = url;
    key_request->timeout = instance_timeout(search->profile);
    key_request->is_link_local = true;
    return issuer_ask(search, key_request, error);
}

/* Other clouds and some proxies answer at this address too, so any failure before a role is named
 * means that there is none. In a container, the hop limit may block the IMDSv2 session token. */
bool aws_instance_keys(const AwsSearch *search, AwsKeys *keys, GError **error)
{
    const Profile *profile = search->profile;
    if (g_ascii_strcasecmp(either(environment_get("AWS_EC2_METADATA_DISABLED"), ""), "true") == 0)
        return true;
    KeyRequest put = {.method = "PUT",
                      .header = "X-aws-ec2-metadata-token-ttl-seconds",
                      .value = "300",
                      .form = ""};
    g_autoptr(GString) session = ask_instance(search, &put, "api/token", NULL);
    if (!put.was_reached || (!session && profile_flag(profile, "AWS_EC2_METADATA_V1_DISABLED",
                                                      "ec2_metadata_v1_disabled")))
        return true;

    KeyRequest get = {.method = "GET",
                      .header = "X-aws-ec2-metadata-token",
                      .value = session ? session->str : NULL};
    g_autoptr(GString) role = ask_instance(search, &get, ROLES, NULL);
    if (!role || !*g_strstrip(role->str) || role->str[strspn(role->str, ROLE_CHARACTERS)])
        return true;
    g_autofree char *path = g_strconcat(ROLES, role->str, NULL);
    g_autoptr(GString) json = ask_instance(search, &get, path, error);
    return json && aws_keys_parse(keys, INSTANCE, json, error);
}
