#include "store/http/redirect_cache.h"

#include "base/error.h"
#include "store/http/probe.h"

#define MAX_LINKS 4096

struct Links {
    pthread_mutex_t mutex; /* guards the tables, both by Object; innermost */
    GHashTable *known;     /* of Link */
    GHashTable *searches;
};

typedef struct {
    Links *links;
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

Links *links_new(void)
{
    Links *links = g_new(Links, 1);
    *links = (Links){
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .known = g_hash_table_new_full(object_hash, object_equal, (GDestroyNotify)object_unref,
                                       link_free),
        .searches = g_hash_table_new(object_hash, object_equal),
    };
    return links;
}

void links_free(Links *links)
{
    g_hash_table_unref(links->known);
    g_hash_table_unref(links->searches);
    g_free(links);
}

/* A link that a trusted name led to must not free a confined one. */
Link links_get(Links *links, const Object *object)
{
    g_autoptr(Lock) held = lock(&links->mutex);
    Object *owner;
    Link *link;
    if (!g_hash_table_lookup_extended(links->known, object, (void **)&owner, (void **)&link))
        return (Link){};
    return (Link){g_strdup(link->url), link->public_only || (object->confined && !owner->confined)};
}

void links_put(Links *links, const Object *object, const Link *link)
{
    Link *copy = g_new(Link, 1);
    *copy = (Link){g_strdup(link->url), link->public_only};
    g_autoptr(Lock) held = lock(&links->mutex);
    if (g_hash_table_size(links->known) >= MAX_LINKS)
        g_hash_table_remove_all(links->known);
    g_hash_table_replace(links->known, object_new(object), copy);
}

void links_drop(Links *links, const Object *object, const char *url)
{
    g_autoptr(Lock) held = lock(&links->mutex);
    const Link *link = g_hash_table_lookup(links->known, object);
    if (link && g_str_equal(link->url, url))
        g_hash_table_remove(links->known, object);
}

static void end_search(Search *search, const GError *error)
{
    lock(&search->links->mutex);
    g_hash_table_remove(search->links->searches, search->object);
    unlock(&search->links->mutex);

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
    if (found && object_equal(found, object))
        links_put(search->links, object, link);
    else if (found)
        fail(&changed, ERROR_CHANGED, "%s: changed since it was indexed", object->uri);
    end_search(search, error ? error : changed);
}

void links_find(Links *links, Service *service, Object *object, Done done)
{
    lock(&links->mutex);
    Search *search = g_hash_table_lookup(links->searches, object);
    bool is_first = !search;
    if (is_first) {
        search = g_new(Search, 1);
        *search = (Search){links, service, object_ref(object), object->revision != NULL,
                           g_array_new(false, false, sizeof(Done))};
        g_hash_table_insert(links->searches, object, search);
    }
    g_array_append_val(search->waiters, done);
    unlock(&links->mutex);
    if (is_first)
        probe_start(service, object, probed, search);
}
