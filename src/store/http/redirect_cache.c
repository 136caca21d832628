#include "store/http/redirect_cache.h"

#include "base/error.h"
#include "store/http/probe.h"

/* This exceeds the number of files that the Hugging Face Hub recommends for one repository. */
#define MAX_LINKS 131072

struct RedirectCache {
    pthread_mutex_t mutex; /* guards the tables, both by Object; innermost */
    GHashTable *known;     /* of Link */
    GHashTable *searches;
};

typedef struct {
    RedirectCache *redirects;
    Service *service;
    Object *object;
    bool at_revision;
    GArray *waiters; /* of Done */
} Search;

static void link_free(void *data)
{
    Link *link = data;
    g_free(link->url);
    g_free(link);
}

RedirectCache *redirect_cache_new(void)
{
    RedirectCache *redirects = g_new(RedirectCache, 1);
    *redirects = (RedirectCache){
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .known = g_hash_table_new_full(object_hash, object_equal, (GDestroyNotify)object_unref,
                                       link_free),
        .searches = g_hash_table_new(object_hash, object_equal),
    };
    return redirects;
}

void redirect_cache_free(RedirectCache *redirects)
{
    g_hash_table_unref(redirects->known);
    g_hash_table_unref(redirects->searches);
    g_free(redirects);
}

/* A confined object stays limited to public addresses, even if a trusted one cached the link. */
Link redirect_cache_get(RedirectCache *redirects, const Object *object)
{
    g_autoptr(Lock) held = lock(&redirects->mutex);
    Object *owner;
    Link *link;
    if (!g_hash_table_lookup_extended(redirects->known, object, (void **)&owner, (void **)&link))
        return (Link){};
    return (Link){g_strdup(link->url), link->public_only || (object->confined && !owner->confined)};
}

/* The caller holds the mutex. When the table is full, an arbitrary link is dropped. */
static void remember(RedirectCache *redirects, const Object *object, const Link *link)
{
    GHashTableIter any;
    g_hash_table_iter_init(&any, redirects->known);
    if (g_hash_table_size(redirects->known) >= MAX_LINKS &&
        g_hash_table_iter_next(&any, NULL, NULL))
        g_hash_table_iter_remove(&any);
    Link *copy = g_new(Link, 1);
    *copy = (Link){g_strdup(link->url), link->public_only};
    g_hash_table_replace(redirects->known, object_new(object), copy);
}

void redirect_cache_offer(RedirectCache *redirects, const Object *object, const Link *link,
                          const char *replaces)
{
    g_autoptr(Lock) held = lock(&redirects->mutex);
    const Link *known = g_hash_table_lookup(redirects->known, object);
    if (!known || g_strcmp0(known->url, replaces) == 0)
        remember(redirects, object, link);
}

void redirect_cache_drop(RedirectCache *redirects, const Object *object, const char *url)
{
    g_autoptr(Lock) held = lock(&redirects->mutex);
    const Link *link = g_hash_table_lookup(redirects->known, object);
    if (link && g_str_equal(link->url, url))
        g_hash_table_remove(redirects->known, object);
}

static void end_search(Search *search, const GError *error)
{
    lock(&search->redirects->mutex);
    g_hash_table_remove(search->redirects->searches, search->object);
    unlock(&search->redirects->mutex);

    for (unsigned i = 0; i < search->waiters->len; i++)
        done_call(g_array_index(search->waiters, Done, i), error);
    g_array_unref(search->waiters);
    object_unref(search->object);
    g_free(search);
}

static void probed(void *data, Object *found, const Link *link, const GError *error)
{
    Search *search = data;
    Object *object = search->object;
    if (search->at_revision && error_is(error, ERROR_NOT_FOUND)) {
        /* Squashing a history removes its commits, but the branch may still have the content. */
        search->at_revision = false;
        probe_start(search->service, &(Object){.uri = object->uri, .confined = object->confined},
                    probed, search);
        return;
    }
    g_autoptr(GError) changed = NULL;
    if (found && object_equal(found, object)) {
        g_autoptr(Lock) held = lock(&search->redirects->mutex);
        remember(search->redirects, object, link);
    } else if (found) {
        fail(&changed, ERROR_CHANGED, "%s: changed since it was indexed", object->uri);
    }
    end_search(search, error ? error : changed);
}

void redirect_cache_find(RedirectCache *redirects, Service *service, Object *object, Done done)
{
    lock(&redirects->mutex);
    Search *search = g_hash_table_lookup(redirects->searches, object);
    bool is_first = !search;
    if (is_first) {
        search = g_new(Search, 1);
        *search = (Search){redirects, service, object_ref(object), object->revision != NULL,
                           g_array_new(false, false, sizeof(Done))};
        g_hash_table_insert(redirects->searches, object, search);
    }
    g_array_append_val(search->waiters, done);
    unlock(&redirects->mutex);
    if (is_first)
        probe_start(service, object, probed, search);
}
