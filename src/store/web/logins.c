#include "store/web/logins.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/shared.h"

#include <string.h>

typedef struct {
    char *prefix; /* with no final slash */
    Login login;
} Entry;

typedef struct {
    Credentials credentials;
    GArray *entries;
} Logins;

static void entry_clear(void *data)
{
    Entry *entry = data;
    g_free(entry->prefix);
    g_free(entry->login.authorization);
    g_free(entry->login.query);
}

static void logins_clear(void *data)
{
    g_array_unref(((Logins *)data)->entries);
}

char *login_basic(const char *user_and_password)
{
    g_autofree char *encoded =
        g_base64_encode((const uint8_t *)user_and_password, strlen(user_and_password));
    return g_strconcat("Basic ", encoded, NULL);
}

static char *setting(GKeyFile *file, const char *group, const char *key)
{
    char *value = g_key_file_get_value(file, group, key, NULL);
    return value ? g_strstrip(value) : NULL;
}

static bool read_login(GKeyFile *file, const char *group, Login *login, GError **error)
{
    g_autofree char *token = setting(file, group, "token");
    g_autofree char *token_file = token ? NULL : setting(file, group, "token_file");
    if (token_file && !(token = read_token_file(token_file, error)))
        return false;
    g_autofree char *user = setting(file, group, "user");
    g_autofree char *password = setting(file, group, "password");
    g_autofree char *pair = user ? g_strconcat(user, ":", password, NULL) : NULL;
    g_autofree char *query = setting(file, group, "query");
    login->query = query ? g_strdup(query + (*query == '?')) : NULL;
    if (token || pair)
        login->authorization = token ? g_strconcat("Bearer ", token, NULL) : login_basic(pair);
    return login->authorization || login->query ||
           fail(error, ERROR_INVALID, "has no token, token_file, user or query");
}

static bool add_entry(Logins *logins, GKeyFile *file, const char *group, GError **error)
{
    g_autoptr(Url) url = url_parse(NULL, group);
    if (!url || url->login || url->query)
        return fail(error, ERROR_INVALID, "a section's name must be a URL with no login or query");
    Entry entry = {url_format(url)};
    if (g_str_has_suffix(entry.prefix, "/"))
        entry.prefix[strlen(entry.prefix) - 1] = '\0';
    bool is_valid = read_login(file, group, &entry.login, error);
    if (!is_valid)
        g_prefix_error(error, "[%s]: ", entry.prefix);
    g_array_append_val(logins->entries, entry);
    return is_valid;
}

static bool read_file(Logins *logins, const char *path, GError **error)
{
    g_autofree char *text = read_settings_file(path, error);
    if (!text)
        return false;
    /* The parser's own messages quote the line, and so perhaps a secret. */
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_key_file_load_from_data(file, text, strlen(text), G_KEY_FILE_NONE, NULL))
        return fail(error, ERROR_INVALID, "%s: has a line that is neither [URL] nor NAME = VALUE",
                    path);
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        if (!add_entry(logins, file, *group, error)) {
            g_prefix_error(error, "%s: ", path);
            return false;
        }
    }
    return true;
}

Credentials *logins_load(void *path, const Credentials *, GError **error)
{
    g_autoptr(Credentials) credentials = shared_new(sizeof(Logins));
    Logins *logins = (Logins *)credentials;
    credentials->clear = logins_clear;
    credentials->advice = "a login or signature is never stored; give it with --allow URL, or in "
                          "~/.config/rowfs/credentials";
    logins->entries = g_array_new(false, false, sizeof(Entry));
    g_array_set_clear_func(logins->entries, entry_clear);
    return read_file(logins, path, error) ? g_steal_pointer(&credentials) : NULL;
}

const Login *logins_find(const Credentials *logins, const char *uri)
{
    const GArray *entries = ((const Logins *)logins)->entries;
    const Entry *best = NULL;
    for (unsigned i = 0; i < entries->len; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        if (prefix_covers(entry->prefix, uri) &&
            (!best || strlen(entry->prefix) > strlen(best->prefix)))
            best = entry;
    }
    return best ? &best->login : NULL;
}
