#include "store/find.h"

#include "base/error.h"
#include "store/local/local.h"
#include "store/uri/secrets.h"
#include "store/versions.h"

#include <string.h>

/* The state of the search for the objects that one source stands for. */
typedef struct {
    Service *const *services;
    Scheme scheme;
    bool can_list;
    Object pin; /* the revision that all requests are for, so that they see one commit */
    GPtrArray *objects;
    bool is_directory;

    /* The last listing, which the next of several globs can often use again. */
    char *listed;
    GPtrArray *listing;
} Search;

static void search_clear(Search *search)
{
    g_clear_pointer(&search->objects, g_ptr_array_unref);
    g_clear_pointer(&search->listing, g_ptr_array_unref);
    g_free(search->listed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static int compare_uris(const void *a, const void *b)
{
    return strcmp((*(Object *const *)a)->uri, (*(Object *const *)b)->uri);
}

static Object pinned(const Search *search, const char *uri)
{
    Object object = search->pin;
    object.uri = uri;
    return object;
}

/* The path after the first `fixed` bytes of a URI, as plain text. */
static char *name_of(const char *uri, size_t fixed)
{
    const char *name = uri + MIN(fixed, strlen(uri));
    if (uri_scheme(uri) != SCHEME_WEB)
        return g_strdup(name);
    const char *end = strchrnul(name, '?');
    char *decoded = g_uri_unescape_segment(name, end, NULL);
    return decoded ? decoded : g_strndup(name, end - name);
}

static bool add_objects(Search *search, const char *const *uris, size_t count, GError **error)
{
    g_autofree Object *wanted = g_new(Object, count);
    for (size_t i = 0; i < count; i++)
        wanted[i] = pinned(search, uris[i]);
    GPtrArray *found = versions_find(search->services, wanted, count, error);
    if (found)
        g_ptr_array_extend_and_steal(search->objects, found);
    return found != NULL;
}

static bool list_remote(Search *search, const char *directory, const Glob *glob, GError **error)
{
    Service *service = search->services[search->scheme];
    g_autofree char *asked = g_strdup_printf("%d%s%s", glob ? glob_is_deep(glob) : -1, directory,
                                             glob ? glob_stem(glob) : "");
    if (g_strcmp0(asked, search->listed) != 0) {
        Object about = pinned(search, directory);
        g_clear_pointer(&search->listed, g_free);
        g_ptr_array_set_size(search->listing, 0);
        if (!service->list(service, &about, glob, search->listing, error))
            return false;
        search->listed = g_steal_pointer(&asked);
    }
    for (unsigned i = 0; i < search->listing->len; i++) {
        Object *object = search->listing->pdata[i];
        g_autofree char *name = glob ? name_of(object->uri, strlen(directory)) : NULL;
        if (!glob || glob_matches(glob, name))
            g_ptr_array_add(search->objects, object_ref(object));
    }
    return true;
}

/* `directory` ends in a slash, and `glob` may be NULL. */
static bool add_below(Search *search, const char *directory, const Glob *glob, GError **error)
{
    unsigned first = search->objects->len;
    if (search->scheme == SCHEME_LOCAL ? !local_list(directory, glob, search->objects, error)
                                       : !list_remote(search, directory, glob, error))
        return false;
    if (search->objects->len > first)
        qsort(search->objects->pdata + first, search->objects->len - first, sizeof(Object *),
              compare_uris);
    return true;
}

static char *with_slash(const char *uri)
{
    return g_strconcat(uri, g_str_has_suffix(uri, "/") ? NULL : "/", NULL);
}

static bool add_directory(Search *search, const char *uri, GError **error)
{
    unsigned before = search->objects->len;
    g_autofree char *directory = with_slash(uri);
    if (!add_below(search, directory, NULL, error))
        return false;
    search->is_directory = search->objects->len > before;
    return search->is_directory || fail(error, ERROR_NOT_FOUND, "%s: holds no files", uri);
}

/* To someone who may not list all of a bucket, S3 answers "denied" for a missing key. */
static bool may_be_absent(const GError *error)
{
    return error_is(error, ERROR_NOT_FOUND) || error_is(error, ERROR_DENIED) ||
           error_is(error, ERROR_FAILED);
}

/* For servers that cannot list. A URL that looks like a directory's or a glob is still tried as a
 * file, since it may be one; the message then says how to name several files. */
static bool add_unlisted(Search *search, const char *uri, GError **error)
{
    static const char hint[] = "HTTP has no directories or globs: name the files, as in {0..9}.tar";
    g_autofree char *path = g_strndup(uri, strcspn(uri, "?"));
    bool wants_listing = g_str_has_suffix(path, "/") || strchr(path, '*');
    g_autoptr(GError) cause = NULL;
    if (!add_objects(search, &uri, 1, &cause))
        return wants_listing && may_be_absent(cause)
                   ? fail(error, cause->code, "%s; %s", cause->message, hint)
                   : fail(error, cause->code, "%s", cause->message);
    if (g_str_has_suffix(uri, "/"))
        g_message("%s: is read as one file; %s", uri, hint);
    return true;
}

/* Adds the object of exactly this name, or else the objects below it. */
static bool add_name(Search *search, const char *uri, GError **error)
{
    if (!search->can_list)
        return add_unlisted(search, uri, error);
    if (search->scheme == SCHEME_LOCAL)
        return g_file_test(uri, G_FILE_TEST_IS_DIR) ? add_directory(search, uri, error)
                                                    : add_objects(search, &uri, 1, error);
    if (g_str_has_suffix(uri, "/") || !uri[uri_root_length(uri)])
        return add_directory(search, uri, error);

    g_autoptr(GError) as_object = NULL;
    g_autoptr(GError) as_directory = NULL;
    if (add_objects(search, &uri, 1, &as_object) ||
        (may_be_absent(as_object) && add_directory(search, uri, &as_directory)))
        return true;
    bool listing_broke = as_directory && !error_is(as_directory, ERROR_NOT_FOUND) &&
                         (error_is(as_object, ERROR_NOT_FOUND) || !may_be_absent(as_directory));
    g_propagate_error(error, g_error_copy(listing_broke ? as_directory : as_object));
    return false;
}

/* If the first name is an object, all are probed in parallel; otherwise each is listed. */
static bool add_names(Search *search, const GPtrArray *uris, GError **error)
{
    if (!add_name(search, uris->pdata[0], error))
        return false;
    if (!search->is_directory)
        return add_objects(search, (const char **)uris->pdata + 1, uris->len - 1, error);
    for (unsigned i = 1; i < uris->len; i++)
        if (!add_name(search, uris->pdata[i], error))
            return false;
    return true;
}

/* The length of the directories that come before the first of `specials`, or before the last
 * segment. A local directory that exists is never a pattern. */
static size_t fixed_length(const char *uri, size_t from, const char *specials)
{
    size_t length = from + strcspn(uri + from, specials);
    if (uri_is_local(uri))
        length = MAX(length, local_directory_length(uri) + 1);
    const char *slash = memrchr(uri, '/', MIN(length, strlen(uri)));
    return slash + 1 - uri;
}

static bool add_matches(Search *search, const char *pattern, size_t fixed, GError **error)
{
    fixed = fixed_length(pattern, fixed, GLOB_CHARACTERS);
    g_autofree char *directory = g_strndup(pattern, fixed);
    g_autofree char *text = name_of(pattern, fixed);
    g_autoptr(Glob) glob = glob_new(text, error);
    if (!glob)
        g_prefix_error(error, "%s: ", pattern);
    return glob && add_below(search, directory, glob, error);
}

static bool same_stem(const char *a, const char *b)
{
    size_t length = strcspn(a, GLOB_CHARACTERS);
    return length == strcspn(b, GLOB_CHARACTERS) && memcmp(a, b, length) == 0;
}

/* Alternatives that differ before their first wildcard must each match, as names must each exist.
 * Of those that differ only after it, as in "*.{jpg,png}", one is enough. */
static bool add_globs(Search *search, const GPtrArray *patterns, size_t fixed, GError **error)
{
    unsigned before = 0;
    for (unsigned i = 0; i < patterns->len; i++) {
        const char *pattern = patterns->pdata[i];
        if (!add_matches(search, pattern, fixed, error))
            return false;
        if (i + 1 < patterns->len &&
            same_stem(pattern + fixed, (char *)patterns->pdata[i + 1] + fixed))
            continue;
        if (search->objects->len == before)
            return fail(error, ERROR_NOT_FOUND, "%s: nothing matches", pattern);
        before = search->objects->len;
    }
    g_ptr_array_sort(search->objects, compare_uris);
    return true;
}

/* Expands the braces in a source. Each resulting URL keeps the secrets of the source. */
static GPtrArray *expand(const Search *search, const char *source, size_t fixed, GError **error)
{
    g_autofree char *whole = secrets_reveal(source);
    g_autoptr(GPtrArray) uris = braces_expand(whole + fixed, error);
    if (!uris) {
        g_prefix_error(error, "%s: ", source);
        return NULL;
    }
    for (unsigned i = 0; i < uris->len; i++) {
        g_autofree char *rest = uris->pdata[i];
        g_autofree char *uri = g_strdup_printf("%.*s%s", (int)fixed, source, rest);
        uris->pdata[i] =
            search->scheme == SCHEME_WEB ? uri_resolve(NULL, uri, error) : g_steal_pointer(&uri);
        if (!uris->pdata[i])
            return NULL;
    }
    return g_steal_pointer(&uris);
}

static bool add_pattern(Search *search, const char *source, size_t fixed, GError **error)
{
    g_autoptr(GPtrArray) uris = expand(search, source, fixed, error);
    if (!uris)
        return false;
    if (!search->can_list || !strpbrk(source + fixed, GLOB_CHARACTERS))
        return add_names(search, uris, error);
    return add_globs(search, uris, fixed, error);
}

static Listing *listing_new(const GPtrArray *objects, size_t fixed, bool is_directory)
{
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){object_array_new(), g_ptr_array_new_with_free_func(g_free), is_directory};
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < objects->len; i++) {
        Object *object = objects->pdata[i];
        if (!g_hash_table_add(seen, (char *)object->uri))
            continue;
        g_ptr_array_add(listing->objects, object_ref(object));
        g_ptr_array_add(listing->names, name_of(object->uri, fixed));
    }
    return listing;
}

void listing_free(Listing *listing)
{
    g_ptr_array_unref(listing->objects);
    g_ptr_array_unref(listing->names);
    g_free(listing);
}

static Listing *find_name(Search *search, const char *source, GError **error)
{
    if (!add_name(search, source, error))
        return NULL;
    g_autofree char *directory = with_slash(source);
    size_t fixed = search->is_directory
                       ? strlen(directory)
                       : fixed_length(source, uri_root_length(source), search->can_list ? "" : "?");
    return listing_new(search->objects, fixed, search->is_directory);
}

static Listing *find_name_or_pattern(Search *search, const char *source, size_t fixed,
                                     GError **error)
{
    g_autoptr(GError) cause = NULL;
    Listing *listing = find_name(search, source, &cause);
    if (listing)
        return listing;
    bool exists = search->scheme == SCHEME_LOCAL && g_file_test(source, G_FILE_TEST_EXISTS);
    if (exists || !may_be_absent(cause) ||
        !strpbrk(source + fixed, search->can_list ? "{" GLOB_CHARACTERS : "{")) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    return add_pattern(search, source, fixed, error) ? listing_new(search->objects, fixed, false)
                                                     : NULL;
}

static gboolean has_uri(const void *object, const void *uri)
{
    return g_str_equal(((const Object *)object)->uri, uri);
}

/* Tries the source as a glob first, because ruling out an object or prefix of that very name takes
 * three round trips. The glob matches its own text, so its listing reveals such an object. */
static Listing *find_glob_or_name(Search *search, const char *source, size_t fixed, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (add_pattern(search, source, fixed, &cause) &&
        !g_ptr_array_find_with_equal_func(search->objects, source, has_uri, NULL))
        return listing_new(search->objects, fixed, false);

    g_ptr_array_set_size(search->objects, 0);
    if (!cause)
        return find_name(search, source, error);
    Listing *listing = may_be_absent(cause) ? find_name(search, source, NULL) : NULL;
    if (!listing)
        g_propagate_error(error, g_steal_pointer(&cause));
    return listing;
}

Listing *find_source(Service *const *services, const char *source, GError **error)
{
    g_auto(Search) search = {services, uri_scheme(source), .objects = object_array_new(),
                             .listing = object_array_new()};
    Service *service = services[search.scheme];
    g_autoptr(Object) pin = NULL;
    if (service && service->pin) {
        if (!(pin = service->pin(service, source, error)))
            return NULL;
        search.pin = *pin;
    }

    search.can_list = !service || !service->can_list || service->can_list(service, source);
    size_t fixed =
        fixed_length(source, uri_root_length(source), search.can_list ? "{" GLOB_CHARACTERS : "{?");
    bool lists_first =
        service && search.can_list && strchr(source + fixed, '*') && !strpbrk(source + fixed, "[{");
    return lists_first ? find_glob_or_name(&search, source, fixed, error)
                       : find_name_or_pattern(&search, source, fixed, error);
}
