#include "store/aws_config.h"

#include "base/error.h"
#include "store/environment.h"

#include <string.h>

#define EXPORT_ADVICE "eval \"$(aws configure export-credentials --format env)\" gives it keys"

/* Settings by name. A nested one is "s3.endpoint_url", and the name "" shows that it exists. */
typedef GHashTable Section;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Section, g_hash_table_unref)

/* Whether a "[kind name]" line opens this section. The name may be quoted, `kind` may be NULL, and
 * the default profile needs none. */
static bool opens_section(const char *line, const char *kind, const char *name)
{
    g_autofree char *title = g_strstrip(g_strndup(line + 1, strcspn(line + 1, "]")));
    if (!kind || g_str_equal(title, "default"))
        return g_str_equal(title, name) && g_strcmp0(kind, "services") != 0;
    g_auto(GStrv) words = NULL;
    return g_shell_parse_argv(title, NULL, &words, NULL) &&
           g_strv_equal((const char *const *)words, (const char *const[]){kind, name, NULL});
}

static void parse_section(char *text, const char *kind, const char *name, Section *section)
{
    bool is_inside = false;
    g_autofree char *parent = NULL;
    for (char *raw; (raw = strsep(&text, "\n"));) {
        bool is_indented = g_ascii_isspace(raw[0]);
        char *line = g_strstrip(raw);
        if (line[0] == '[') {
            is_inside = opens_section(line, kind, name);
            g_clear_pointer(&parent, g_free);
        }
        if (!is_inside || line[0] == '#' || line[0] == ';')
            continue;
        g_hash_table_insert(section, g_strdup(""), NULL);
        g_autofree char *key = g_strchomp(g_ascii_strdown(strsep(&line, "=:"), -1));
        if (!line)
            continue;
        if (!is_indented)
            g_clear_pointer(&parent, g_free);
        if (*g_strchug(line))
            g_hash_table_insert(section,
                                parent ? g_strconcat(parent, ".", key, NULL) : g_strdup(key),
                                g_strdup(line));
        else if (!parent)
            parent = g_steal_pointer(&key);
    }
}

static Section *read_section(const char *path, const char *kind, const char *name, GError **error)
{
    g_autoptr(Section) section = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *text = NULL;
    g_autoptr(GError) cause = NULL;
    if (g_file_get_contents(path, &text, NULL, &cause)) {
        parse_section(text, kind, name, section);
    } else if (cause->code != G_FILE_ERROR_NOENT && cause->code != G_FILE_ERROR_NOTDIR) {
        fail(error, ERROR_FAILED, "%s", cause->message);
        return NULL;
    }
    return g_steal_pointer(&section);
}

typedef struct {
    const char *name;
    Section *credentials, *config;
} Profile;

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

static const char *profile_get(const Profile *profile, const char *key)
{
    return either(g_hash_table_lookup(profile->credentials, key),
                  g_hash_table_lookup(profile->config, key));
}

static bool set_keys(AwsConfig *config, const char *origin, const char *key_id, const char *secret,
                     const char *token, GError **error)
{
    if (!secret)
        return fail(error, ERROR_INVALID, "%s has an AWS access key id but no secret key", origin);
    config->key_id = g_strdup(key_id);
    config->secret = g_strdup(secret);
    config->token = g_strdup(token);
    return true;
}

static bool take_keys(AwsConfig *config, Section *section, GError **error)
{
    const char *key_id = g_hash_table_lookup(section, "aws_access_key_id");
    return !key_id || set_keys(config, "the profile", key_id,
                               g_hash_table_lookup(section, "aws_secret_access_key"),
                               g_hash_table_lookup(section, "aws_session_token"), error);
}

static bool refuse_setting(const Profile *profile, const char *key, GError **error)
{
    return !profile_get(profile, key) ||
           fail(error, ERROR_UNSUPPORTED,
                "the AWS profile '%s' uses %s, which rowfs does not support; " EXPORT_ADVICE,
                profile->name, key);
}

static bool refuse_variable(const char *name, GError **error)
{
    return !environment_get(name) ||
           fail(error, ERROR_UNSUPPORTED, "%s is set, which rowfs does not support; " EXPORT_ADVICE,
                name);
}

/* To pass over a source that is set up would be to act as someone else. */
static bool find_keys(AwsConfig *config, const Profile *profile, GError **error)
{
    const char *key_id = environment_get("AWS_ACCESS_KEY_ID");
    if (key_id)
        return set_keys(config, "the environment", key_id, environment_get("AWS_SECRET_ACCESS_KEY"),
                        environment_get("AWS_SESSION_TOKEN"), error);
    if (!refuse_setting(profile, "role_arn", error) ||
        !refuse_variable("AWS_WEB_IDENTITY_TOKEN_FILE", error) ||
        !refuse_setting(profile, "sso_session", error) ||
        !refuse_setting(profile, "sso_start_url", error) ||
        !take_keys(config, profile->credentials, error))
        return false;
    if (config->key_id)
        return true;
    if (!refuse_setting(profile, "login_session", error) ||
        !refuse_setting(profile, "credential_process", error) ||
        !take_keys(config, profile->config, error))
        return false;
    return config->key_id || (refuse_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", error) &&
                              refuse_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI", error));
}

static bool find_endpoint(AwsConfig *config, const Profile *profile, const char *config_path,
                          GError **error)
{
    const char *name = profile_get(profile, "services");
    g_autoptr(Section) services = name ? read_section(config_path, "services", name, error) : NULL;
    if (name && !services)
        return false;
    if (name && g_hash_table_size(services) == 0)
        return fail(error, ERROR_INVALID, "%s has no section [services %s]", config_path, name);

    const char *endpoint =
        either(environment_get("AWS_ENDPOINT_URL_S3"), environment_get("AWS_ENDPOINT_URL"));
    if (!endpoint && services)
        endpoint = g_hash_table_lookup(services, "s3.endpoint_url");
    config->endpoint = g_strdup(either(endpoint, profile_get(profile, "endpoint_url")));
    return true;
}

AwsConfig *aws_config_load(const char *config_path, const char *credentials_path, GError **error)
{
    const char *chosen =
        either(environment_get("AWS_PROFILE"), environment_get("AWS_DEFAULT_PROFILE"));
    const char *name = either(chosen, "default");
    g_autoptr(Section) credentials = read_section(credentials_path, NULL, name, error);
    g_autoptr(Section) settings =
        credentials ? read_section(config_path, "profile", name, error) : NULL;
    if (!settings)
        return NULL;
    if (chosen && g_hash_table_size(credentials) + g_hash_table_size(settings) == 0) {
        fail(error, ERROR_INVALID, "the AWS profile '%s' is in neither %s nor %s", name,
             config_path, credentials_path);
        return NULL;
    }

    Profile profile = {name, credentials, settings};
    const char *region =
        either(environment_get("AWS_REGION"), environment_get("AWS_DEFAULT_REGION"));
    g_autoptr(AwsConfig) config = g_new0(AwsConfig, 1);
    config->region = g_strdup(either(region, either(profile_get(&profile, "region"), "us-east-1")));
    config->addressing_style = g_strdup(profile_get(&profile, "s3.addressing_style"));
    if (!find_keys(config, &profile, error) || !find_endpoint(config, &profile, config_path, error))
        return NULL;
    return g_steal_pointer(&config);
}

void aws_config_free(AwsConfig *config)
{
    g_free(config->endpoint);
    g_free(config->region);
    g_free(config->addressing_style);
    g_free(config->key_id);
    g_free(config->secret);
    g_free(config->token);
    g_free(config);
}
