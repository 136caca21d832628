#include "store/aws/aws_profile.h"

#include "base/environment.h"
#include "base/error.h"
#include "store/uri/uri.h"

#include <string.h>

void aws_files_init(AwsFiles *files)
{
    *files = (AwsFiles){
        .config = environment_path("AWS_CONFIG_FILE", "~/.aws/config"),
        .credentials = environment_path("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        .ca_bundle = environment_path("AWS_CA_BUNDLE", NULL),
    };
}

void aws_files_clear(AwsFiles *files)
{
    g_free(files->config);
    g_free(files->credentials);
    g_free(files->ca_bundle);
}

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

/* Returns a section's settings by name. The table has the key "" if the section exists. */
static GHashTable *parse_section(const char *file, const char *kind, const char *name)
{
    GHashTable *section = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *copy = g_strdup(file);
    char *text = copy;
    bool is_inside = false;
    g_autofree char *parent = NULL; /* the setting with no value, of which deeper lines are parts */
    size_t parent_indent = 0;
    for (char *raw; (raw = strsep(&text, "\n"));) {
        size_t indent = strspn(raw, " \t");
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
        if (indent <= parent_indent)
            g_clear_pointer(&parent, g_free);
        if (!parent)
            parent_indent = indent;
        if (*g_strchug(line))
            g_hash_table_insert(section,
                                parent ? g_strconcat(parent, ".", key, NULL) : g_strdup(key),
                                g_strdup(line));
        else if (!parent)
            parent = g_steal_pointer(&key);
    }
    return section;
}

Profile *profile_read(const AwsFiles *files, const char *name, GError **error)
{
    g_autofree char *credentials = read_settings_file(files->credentials, error);
    g_autofree char *config = credentials ? read_settings_file(files->config, error) : NULL;
    if (!config)
        return NULL;

    const char *chosen = either(
        name, either(environment_get("AWS_PROFILE"), environment_get("AWS_DEFAULT_PROFILE")));
    g_autoptr(Profile) profile = g_new(Profile, 1);
    *profile = (Profile){files, g_strdup(either(chosen, "default")), .is_named = name != NULL};
    profile->credentials = parse_section(credentials, NULL, profile->name);
    profile->config = parse_section(config, "profile", profile->name);
    const char *services = profile_get(profile, "services");
    profile->services = parse_section(config, "services", either(services, ""));

    if (chosen && g_hash_table_size(profile->credentials) + g_hash_table_size(profile->config) == 0)
        fail(error, ERROR_INVALID,
             "the AWS profile '%s' is in neither %s, as [profile %s], nor %s, as [%s]", chosen,
             files->config, chosen, files->credentials, chosen);
    else if (services && g_hash_table_size(profile->services) == 0)
        fail(error, ERROR_INVALID, "%s has no section [services %s]", files->config, services);
    else
        return g_steal_pointer(&profile);
    return NULL;
}

void profile_free(Profile *profile)
{
    g_free(profile->name);
    g_hash_table_unref(profile->credentials);
    g_hash_table_unref(profile->config);
    g_hash_table_unref(profile->services);
    g_free(profile);
}

const char *profile_get(const Profile *profile, const char *key)
{
    return either(g_hash_table_lookup(profile->credentials, key),
                  g_hash_table_lookup(profile->config, key));
}

static const char *choose(const Profile *profile, const char *environments, const char *own)
{
    return profile->is_named ? either(own, environments) : either(environments, own);
}

const char *profile_setting(const Profile *profile, const char *variable, const char *key)
{
    return choose(profile, environment_get(variable), profile_get(profile, key));
}

bool profile_flag(const Profile *profile, const char *variable, const char *key)
{
    return g_ascii_strcasecmp(either(profile_setting(profile, variable, key), ""), "true") == 0;
}

const char *profile_own_endpoint(const Profile *profile, const char *service)
{
    g_autofree char *key = g_strconcat(service, ".endpoint_url", NULL);
    return either(g_hash_table_lookup(profile->services, key),
                  profile_get(profile, "endpoint_url"));
}

const char *profile_endpoint(const Profile *profile, const char *service)
{
    if (profile_flag(profile, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
                     "ignore_configured_endpoint_urls"))
        return NULL;
    g_autofree char *suffix = g_ascii_strup(service, -1);
    g_autofree char *variable = g_strconcat("AWS_ENDPOINT_URL_", suffix, NULL);
    return choose(profile, either(environment_get(variable), environment_get("AWS_ENDPOINT_URL")),
                  profile_own_endpoint(profile, service));
}

const char *profile_region(const Profile *profile)
{
    const char *set = either(environment_get("AWS_REGION"), environment_get("AWS_DEFAULT_REGION"));
    return either(choose(profile, set, profile_get(profile, "region")), "us-east-1");
}

char *profile_ca_bundle(const Profile *profile)
{
    const char *path =
        choose(profile, profile->files->ca_bundle, profile_get(profile, "ca_bundle"));
    return path ? absolute_path(path) : NULL;
}

char *amazon_endpoint(const char *service, const char *region, bool fips, bool dual_stack,
                      GError **error)
{
    if (!is_host_label(region)) {
        fail(error, ERROR_INVALID, "'%s' is not an AWS region", region);
        return NULL;
    }
    return g_strconcat("https://", service, fips ? "-fips." : ".", dual_stack ? "dualstack." : "",
                       region, ".amazonaws.com", g_str_has_prefix(region, "cn-") ? ".cn" : "",
                       NULL);
}
