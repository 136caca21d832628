#include "store/hub/hub.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/io.h"
#include "base/json.h"
#include "base/shared.h"
#include "store/http/document.h"
#include "store/http/response.h"

#include <string.h>

typedef struct {
    Service service;
    char *endpoint, *token_path;
    CredentialCache *account;
} Hub;

typedef struct {
    Credentials credentials;
    Url *endpoint;
    char *authorization; /* NULL if there is no token */
} Account;

/* The parts of an hf:// URI. */
typedef struct {
    const char *kind; /* "datasets", "spaces", "models" or "buckets" */
    char *repository;
    char *revision;   /* escaped */
    const char *path; /* points into the URI */
} RepoPath;

static void repo_path_clear(RepoPath *repo_path)
{
    g_free(repo_path->repository);
    g_free(repo_path->revision);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RepoPath, repo_path_clear)

/* A bucket has no revisions, and names its files' content by their Xet hash. */
static bool is_in_bucket(const char *uri)
{
    return g_str_has_prefix(uri, "hf://buckets/");
}

static const char *take_kind(const char **text)
{
    static const char *const kinds[] = {"datasets", "spaces", "models", "buckets"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_has_prefix(*text, kinds[i]) && (*text)[strlen(kinds[i])] == '/') {
            *text += strlen(kinds[i]) + 1;
            return kinds[i];
        }
    }
    return "models";
}

/* Two kinds of revision may be written with their slashes; any other has them as %2F. */
static char *take_revision(const char **text)
{
    if (**text != '@')
        return g_strdup("main");
    const char *start = *text + 1;
    const char *last = start;
    if (g_str_has_prefix(start, "refs/pr/") || g_str_has_prefix(start, "refs/convert/"))
        last = strchr(start + strlen("refs/"), '/') + 1;
    *text = strchrnul(last, '/');
    g_autofree char *name = g_uri_unescape_segment(start, *text, NULL);
    return g_strcmp0(name, "~parquet") == 0 ? g_strdup("refs/convert/parquet")
                                            : g_steal_pointer(&name);
}

static bool parse_repo_path(const Object *object, RepoPath *repo_path, GError **error)
{
    const char *at = object->uri + strlen("hf://");
    repo_path->kind = take_kind(&at);
    size_t owner = strcspn(at, "/@");
    size_t name = at[owner] == '/' ? strcspn(at + owner + 1, "/@") : 0;
    g_autofree char *repository = g_strndup(at, name ? owner + 1 + name : 0);
    at += strlen(repository);
    if (*at == '@' && is_in_bucket(object->uri))
        return fail(error, ERROR_INVALID, "a bucket has no revisions");
    g_autofree char *named = take_revision(&at);
    repo_path->path = at + (*at == '/');
    const char *revision = object->revision ? object->revision : named;
    if (!owner || !name || !revision || !*revision || path_climbs(revision) ||
        path_climbs(object->uri))
        return fail(error, ERROR_INVALID,
                    "not of the form hf://datasets/OWNER/NAME[@REVISION]/PATH");

    repo_path->repository = g_uri_escape_string(repository, "/", false);
    repo_path->revision = g_uri_escape_string(revision, NULL, false);
    return true;
}

/* `path` is either a path below the endpoint, or the whole URL of a listing's next page. */
static char *url_of(const Request *request, const char *path, GError **error)
{
    const Url *endpoint = ((const Account *)request->credentials)->endpoint;
    if (path[0] == '/')
        return g_strconcat(endpoint->origin, endpoint->path,
                           path + g_str_has_suffix(endpoint->path, "/"), NULL);

    /* A mirror passes on links that name the real Hub. The token goes to the endpoint only. */
    g_autoptr(Url) url = url_parse(NULL, path);
    if (!url) {
        fail(error, ERROR_INVALID, "the link to the next page is not a valid URL");
        return NULL;
    }
    return g_strconcat(endpoint->origin, url->path, "?", url->query, NULL);
}

static char *locate(Service *, const Request *request, GError **error)
{
    if (request->api)
        return url_of(request, request->api, error);
    g_auto(RepoPath) repo_path = {};
    if (!parse_repo_path(request->object, &repo_path, error))
        return NULL;
    if (!*repo_path.path) {
        fail(error, ERROR_NOT_FOUND, "is a repository, not a file");
        return NULL;
    }
    g_autoptr(GString) path = g_string_new(NULL);
    if (!g_str_equal(repo_path.kind, "models"))
        g_string_append_printf(path, "/%s", repo_path.kind);
    g_string_append_printf(path, "/%s/resolve/", repo_path.repository);
    if (!is_in_bucket(request->object->uri))
        g_string_append_printf(path, "%s/", repo_path.revision);
    g_string_append_uri_escaped(path, repo_path.path, "/", false);
    return url_of(request, path->str, error);
}

static void account_clear(void *data)
{
    Account *account = data;
    url_free(account->endpoint);
    g_free(account->authorization);
}

static Credentials *load_account(void *data, const Credentials *, GError **error)
{
    const Hub *hub = data;
    g_autoptr(Url) endpoint = url_parse(NULL, hub->endpoint);
    if (!endpoint) {
        fail(error, ERROR_INVALID, "HF_ENDPOINT must start with http:// or https://");
        return NULL;
    }
    const char *given = environment_get("HF_TOKEN");
    g_autofree char *token =
        given ? g_strstrip(g_strdup(given)) : read_settings_file(hub->token_path, error);
    if (!token)
        return NULL;
    Account *account = shared_new(sizeof *account);
    account->credentials.clear = account_clear;
    account->credentials.advice =
        *token ? "check the name, and that the token's account has access"
               : "check the name; a private or gated repository needs HF_TOKEN";
    account->endpoint = g_steal_pointer(&endpoint);
    account->authorization = *token ? g_strconcat("Bearer ", token, NULL) : NULL;
    return &account->credentials;
}

static CredentialCache *credential_cache(Service *service, const Object *, GError **)
{
    return ((Hub *)service)->account;
}

static const char *endpoint_of(Service *service, const char *)
{
    return ((Hub *)service)->endpoint;
}

static void authorize(Service *, Request *request)
{
    const Account *account = (Account *)request->credentials;
    if (account->authorization)
        request_add_header(request, "Authorization", account->authorization);
}

static bool adapt(Service *, Request *request)
{
    return (request->status == 401 || request->status == 403) && request_renew(request, RELOAD_NOW);
}

static void read_version(const Request *request, Object *object)
{
    object->etag =
        is_in_bucket(request->object->uri)
            ? request_header(request, "X-Xet-Hash")
            : either(response_tag(request, "X-Linked-Etag"), response_tag(request, "ETag"));
    object->revision = request_header(request, "X-Repo-Commit");
    response_number(request, "X-Linked-Size", &object->size);
}

static bool damaged(const Object *about, GError **error)
{
    return fail(error, ERROR_INVALID, "%s: the Hub sent a damaged answer", about->uri);
}

static Object *pin(Service *service, const char *source, GError **error)
{
    Object pinned = {.uri = source};
    g_auto(RepoPath) repo_path = {};
    if (!parse_repo_path(&pinned, &repo_path, error)) {
        g_prefix_error(error, "%s: ", source);
        return NULL;
    }
    if (is_in_bucket(source))
        return object_new(&pinned);
    g_autofree char *api =
        g_strdup_printf("/api/%s/%s/revision/%s?expand=sha&expand=lastModified", repo_path.kind,
                        repo_path.repository, repo_path.revision);
    g_autoptr(GString) text = document_get(service, &pinned, api, NULL, error);
    if (!text)
        return NULL;

    g_autoptr(json_t) info = json_loadb(text->str, text->len, 0, NULL);
    pinned.revision = json_string_value(json_object_get(info, "sha"));
    if (!pinned.revision) {
        damaged(&pinned, error);
        return NULL;
    }
    const char *date = json_string_value(json_object_get(info, "lastModified"));
    g_autoptr(GDateTime) time = date ? g_date_time_new_from_iso8601(date, NULL) : NULL;
    if (time)
        pinned.mtime = timespec_to_nanos((struct timespec){.tv_sec = g_date_time_to_unix(time)});
    return object_new(&pinned);
}

/* The content hash that a listing's entry gives, as an ETag, or NULL if it has none. */
static char *etag_of_entry(const Object *directory, const json_t *entry)
{
    if (is_in_bucket(directory->uri))
        return g_strdup(json_string_value(json_object_get(entry, "xetHash")));
    /* A large file's own "oid" is that of the pointer that stands for it in Git. */
    const json_t *large = json_object_get(entry, "lfs");
    const char *hash =
        json_string_value(json_object_get(json_is_object(large) ? large : entry, "oid"));
    return hash ? g_strconcat("\"", hash, "\"", NULL) : NULL;
}

static bool add_entry(const Object *directory, const RepoPath *repo_path, json_t *entry,
                      GPtrArray *objects)
{
    const char *type;
    const char *path;
    json_int_t size;
    if (json_unpack(entry, "{s:s}", "type", &type) != 0)
        return false;
    if (!g_str_equal(type, "file"))
        return true;
    g_autofree char *etag = etag_of_entry(directory, entry);
    if (!etag || json_unpack(entry, "{s:s, s:I}", "path", &path, "size", &size) != 0 || size < 0)
        return false;
    /* A bucket also lists the names that only start like the directory's. */
    if (!g_str_has_prefix(path, repo_path->path))
        return is_in_bucket(directory->uri);

    g_autofree char *uri = g_strconcat(directory->uri, path + strlen(repo_path->path), NULL);
    Object object = *directory;
    object.uri = uri;
    object.etag = etag;
    object.size = size;
    g_ptr_array_add(objects, object_new(&object));
    return true;
}

static char *next_page(const char *links)
{
    g_autoptr(GRegex) next = g_regex_new("<([^>]*)>[^,<]*rel=\"?next", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return links && g_regex_match(next, links, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool list(Service *service, const Object *directory, const Glob *glob, GPtrArray *objects,
                 GError **error)
{
    g_auto(RepoPath) repo_path = {};
    if (!parse_repo_path(directory, &repo_path, error)) {
        g_prefix_error(error, "%s: ", directory->uri);
        return false;
    }
    g_autofree char *folder = g_strndup(repo_path.path, MAX(strlen(repo_path.path), 1) - 1);
    g_autofree char *escaped = g_uri_escape_string(folder, NULL, false);
    bool is_bucket = is_in_bucket(directory->uri);
    g_autofree char *revision =
        is_bucket ? g_strdup("") : g_strconcat("/", repo_path.revision, NULL);
    char *api = g_strdup_printf("/api/%s/%s/tree%s%s%s?recursive=%s", repo_path.kind,
                                repo_path.repository, revision, *escaped ? "/" : "", escaped,
                                is_bucket || !glob || glob_is_deep(glob) ? "true" : "false");

    g_autoptr(GHashTable) asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    while (api) {
        if (!g_hash_table_add(asked, api))
            return damaged(directory, error);
        g_autofree char *links = NULL;
        g_autoptr(GString) text = document_get(service, directory, api, &links, error);
        if (!text)
            return false;
        g_autoptr(json_t) entries = json_loadb(text->str, text->len, 0, NULL);
        if (!json_is_array(entries))
            return damaged(directory, error);
        for (size_t i = 0; i < json_array_size(entries); i++)
            if (!add_entry(directory, &repo_path, json_array_get(entries, i), objects))
                return damaged(directory, error);
        api = next_page(links);
    }
    return true;
}

Service *hub_new(Client *client)
{
    g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "huggingface", NULL);
    g_autofree char *home = environment_path("HF_HOME", cache);
    g_autofree char *token_path = g_build_filename(home, "token", NULL);
    Hub *hub = g_new(Hub, 1);
    *hub = (Hub){
        .service = {client, .credential_cache = credential_cache, .endpoint = endpoint_of,
                    .locate = locate, .authorize = authorize, .adapt = adapt,
                    .read_version = read_version, .list = list, .pin = pin},
        .endpoint = g_strdup(either(environment_get("HF_ENDPOINT"), "https://huggingface.co")),
        .token_path = environment_path("HF_TOKEN_PATH", token_path),
    };
    hub->account = credential_cache_new(client, load_account, hub);
    return &hub->service;
}

void hub_free(Service *service)
{
    Hub *hub = (Hub *)service;
    g_free(hub->endpoint);
    g_free(hub->token_path);
    credential_cache_free(hub->account);
    g_free(hub);
}
