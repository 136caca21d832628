#include "store/aws/aws_keys.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/json.h"
#include "base/units.h"
#include "store/aws/aws_machine.h"
#include "store/aws/aws_process.h"
#include "store/aws/aws_roles.h"

#define MAX_ROLES 8

void aws_keys_clear(AwsKeys *keys)
{
    g_free(keys->id);
    g_free(keys->secret);
    g_free(keys->token);
}

static bool fits_header(const char *text)
{
    while (text && g_ascii_isgraph(*text))
        text++;
    return !text || !*text;
}

bool aws_keys_set(AwsKeys *keys, const char *provider, const char *id, const char *secret,
                  const char *token, const char *expiry, GError **error)
{
    if (!id || !*id || !secret)
        return fail(error, ERROR_INVALID, "%s gives no %s", provider,
                    id && *id ? "secret key" : "access key id");
    if (!fits_header(id) || !fits_header(token))
        return fail(error, ERROR_INVALID, "%s gives a key id or token with white space", provider);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = expiry ? g_date_time_new_from_iso8601(expiry, utc) : NULL;
    if (expiry && !time)
        return fail(error, ERROR_INVALID, "%s gives an expiry that is no ISO 8601 time", provider);
    *keys = (AwsKeys){g_strdup(id), g_strdup(secret), token && *token ? g_strdup(token) : NULL,
                      time ? g_date_time_to_unix(time) * SECOND : 0};
    return true;
}

static const char *text_of(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

bool aws_keys_parse(AwsKeys *keys, const char *provider, const GString *json, GError **error)
{
    g_autoptr(json_t) root = json_loadb(json->str, json->len, 0, NULL);
    if (!json_is_object(root))
        return fail(error, ERROR_INVALID, "%s gives no JSON object", provider);
    const json_t *version = json_object_get(root, "Version");
    if (version && json_integer_value(version) != 1)
        return fail(error, ERROR_UNSUPPORTED, "%s gives another Version than 1", provider);
    return aws_keys_set(keys, provider, text_of(root, "AccessKeyId"),
                        text_of(root, "SecretAccessKey"),
                        either(text_of(root, "SessionToken"), text_of(root, "Token")),
                        text_of(root, "Expiration"), error);
}

/* One profile in a chain of roles. The search's own profile says how STS is reached. */
typedef struct {
    const AwsSearch *search;
    const Profile *profile;
    unsigned depth;
} Step;

/* `find` succeeds and leaves the keys empty if the source is not set up. */
struct AwsSource {
    const char *name;
    bool (*find)(const Step *step, AwsKeys *keys, GError **error);
};

static bool walk_chain(const Step *step, const AwsSource *only, AwsKeys *keys, GError **error);

static bool read_environment(AwsKeys *keys, GError **error)
{
    const char *id = environment_get("AWS_ACCESS_KEY_ID");
    return !id ||
           aws_keys_set(
               keys, "the environment", id, environment_get("AWS_SECRET_ACCESS_KEY"),
               either(environment_get("AWS_SESSION_TOKEN"), environment_get("AWS_SECURITY_TOKEN")),
               environment_get("AWS_CREDENTIAL_EXPIRATION"), error);
}

static bool from_environment(const Step *step, AwsKeys *keys, GError **error)
{
    return step->profile->is_named || read_environment(keys, error);
}

static bool refuse(const Profile *profile, const char *key, GError **error)
{
    return !profile_get(profile, key) ||
           fail(error, ERROR_UNSUPPORTED,
                "the AWS profile '%s' uses %s, which rowfs does not support; use a profile with "
                "\"credential_process = aws configure export-credentials --profile %s\"",
                profile->name, key, profile->name);
}

static bool find_named_source(const Step *step, const char *name, AwsKeys *keys, GError **error)
{
    if (g_ascii_strcasecmp(name, "Environment") == 0)
        return read_environment(keys, error);
    if (g_ascii_strcasecmp(name, "EcsContainer") == 0)
        return aws_container_keys(step->search, keys, error);
    if (g_ascii_strcasecmp(name, "Ec2InstanceMetadata") == 0)
        return aws_instance_keys(step->search, keys, error);
    return fail(error, ERROR_INVALID,
                "the credential_source '%s' is none of Environment, EcsContainer and "
                "Ec2InstanceMetadata",
                name);
}

/* Finds the keys with which the profile's role is assumed. */
static bool find_role_source(const Step *step, AwsKeys *keys, GError **error)
{
    const Profile *profile = step->profile;
    const char *named = profile_get(profile, "credential_source");
    const char *other = profile_get(profile, "source_profile");
    if (!named == !other)
        return fail(error, ERROR_INVALID,
                    "the AWS profile '%s' needs one of source_profile and credential_source",
                    profile->name);
    if (step->depth == MAX_ROLES)
        return fail(error, ERROR_INVALID,
                    "the source_profile of the AWS profile '%s' leads in a circle", profile->name);

    g_autoptr(Profile) source = other ? profile_read(profile->files, other, error) : NULL;
    Step next = {step->search, source, step->depth + 1};
    if (named ? !find_named_source(step, named, keys, error)
              : !source || !walk_chain(&next, NULL, keys, error))
        return false;
    return keys->id ||
           fail(error, ERROR_DENIED, "'%s', the source of the AWS profile '%s', has no keys",
                either(named, other), profile->name);
}

/* When a profile is another role's source, its own keys take precedence over its role. */
static bool from_role(const Step *step, AwsKeys *keys, GError **error)
{
    const Profile *profile = step->profile;
    if (!profile_get(profile, "role_arn") || profile_get(profile, "web_identity_token_file") ||
        (step->depth > 0 && profile_get(profile, "aws_access_key_id")))
        return true;
    g_auto(AwsKeys) source = {};
    return refuse(profile, "mfa_serial", error) && find_role_source(step, &source, error) &&
           aws_assume_role(step->search, profile, &source, keys, error);
}

static bool from_web_identity(const Step *step, AwsKeys *keys, GError **error)
{
    return aws_web_identity_keys(step->search, step->profile, keys, error);
}

static bool from_sso(const Step *step, AwsKeys *, GError **error)
{
    return refuse(step->profile, "sso_session", error) &&
           refuse(step->profile, "sso_start_url", error);
}

static bool from_login(const Step *step, AwsKeys *, GError **error)
{
    return refuse(step->profile, "login_session", error);
}

static bool read_section(const Profile *profile, GHashTable *section, AwsKeys *keys, GError **error)
{
    const char *id = g_hash_table_lookup(section, "aws_access_key_id");
    g_autofree char *provider = g_strdup_printf("the AWS profile '%s'", profile->name);
    return !id ||
           aws_keys_set(keys, provider, id, g_hash_table_lookup(section, "aws_secret_access_key"),
                        either(g_hash_table_lookup(section, "aws_session_token"),
                               g_hash_table_lookup(section, "aws_security_token")),
                        NULL, error);
}

static bool from_credentials_file(const Step *step, AwsKeys *keys, GError **error)
{
    return read_section(step->profile, step->profile->credentials, keys, error);
}

static bool from_config_file(const Step *step, AwsKeys *keys, GError **error)
{
    return read_section(step->profile, step->profile->config, keys, error);
}

static bool from_process(const Step *step, AwsKeys *keys, GError **error)
{
    const char *command = profile_get(step->profile, "credential_process");
    return !command || aws_process_keys(step->search->client, command, keys, error);
}

static bool may_ask_machine(const Step *step)
{
    return step->depth == 0 && !step->search->skips_machine;
}

static bool from_container(const Step *step, AwsKeys *keys, GError **error)
{
    return !may_ask_machine(step) || aws_container_keys(step->search, keys, error);
}

static bool from_instance(const Step *step, AwsKeys *keys, GError **error)
{
    return !may_ask_machine(step) || aws_instance_keys(step->search, keys, error);
}

/* A source that is set up but fails ends the search: the next one could be another identity. */
static bool walk_chain(const Step *step, const AwsSource *only, AwsKeys *keys, GError **error)
{
    static const AwsSource chain[] = {
        {"the environment", from_environment},           {"the profile's role", from_role},
        {"the web identity", from_web_identity},         {"SSO", from_sso},
        {"the credentials file", from_credentials_file}, {"the console login", from_login},
        {"the credential_process", from_process},        {"the config file", from_config_file},
        {"the container's role", from_container},        {"the instance's role", from_instance},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(chain) && !keys->id; i++) {
        if ((!only || only == &chain[i]) && !chain[i].find(step, keys, error))
            return false;
        keys->source = keys->id ? &chain[i] : NULL;
    }
    return keys->id || !only ||
           fail(error, ERROR_UNAVAILABLE, "%s no longer gives AWS keys", only->name);
}

bool aws_keys_find(const AwsSearch *search, const AwsSource *only, AwsKeys *keys, GError **error)
{
    return walk_chain(&(Step){search, search->profile}, only, keys, error);
}
