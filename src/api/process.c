#include "api/process.h"

#include "base/error.h"
#include "read/blob/gather.h"

#include <stdatomic.h>

/* A cache directory that is in use. */
typedef struct {
    ReaderOptions options;
    unsigned members;
    Reader *reader; /* NULL until it is needed, as is the pool */
    Pool *helpers;
} Site;

struct Member {
    Site *site;
    void (*close)(void *data);
    void *data;
};

static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_uint unguarded;
static bool is_spoilt;

/* Guards the list and its sites; taken after a catalog's. The whole gate does as well. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GList *members;

static void site_close(Site *site)
{
    g_clear_pointer(&site->helpers, pool_free);
    g_clear_pointer(&site->reader, reader_free);
}

static void before_fork(void)
{
    pthread_rwlock_wrlock(&gate);
    for (const GList *link = members; link; link = link->next)
        ((Member *)link->data)->close(((Member *)link->data)->data);
    for (const GList *link = members; link; link = link->next)
        site_close(((Member *)link->data)->site);
}

static void in_child(void)
{
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    is_spoilt |= unguarded > 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, call_end, in_child);
}

Call *call_begin(GError **error)
{
    if (is_spoilt) {
        fail(error, ERROR_FAILED,
             "this process was forked while its parent was adding rows, so it cannot use rowfs; "
             "start it before that, or spawn it");
        return NULL;
    }
    pthread_rwlock_rdlock(&gate);
    return &gate;
}

void call_end(void)
{
    pthread_rwlock_unlock(&gate);
}

void process_begin_unguarded(void)
{
    unguarded++;
}

void process_end_unguarded(void)
{
    unguarded--;
}

static Site *find_site(const char *directory)
{
    for (const GList *link = members; link; link = link->next) {
        Site *site = ((Member *)link->data)->site;
        if (g_str_equal(site->options.cache.directory, directory))
            return site;
    }
    return NULL;
}

static const char *const *allowed(const ReaderOptions *options)
{
    static const char *const nothing[] = {NULL};
    return options->allow ? (const char *const *)options->allow : nothing;
}

Member *process_join(const ReaderOptions *options, void (*close)(void *data), void *data,
                     GError **error)
{
    g_autoptr(Lock) held = lock(&mutex);
    Site *site = find_site(options->cache.directory);
    if (site && ((options->cache.size && options->cache.size != site->options.cache.size) ||
                 !g_strv_equal(allowed(options), allowed(&site->options)))) {
        fail(error, ERROR_USAGE,
             "%s: this process has that cache open with another size or allow list; close those "
             "catalogs, or choose another directory",
             options->cache.directory);
        return NULL;
    }
    if (!site) {
        site = g_memdup2(&(Site){*options}, sizeof *site);
        site->options.cache.directory = g_strdup(options->cache.directory);
        site->options.allow = g_strdupv((char **)options->allow);
    }
    site->members++;
    members = g_list_prepend(members, g_memdup2(&(Member){site, close, data}, sizeof(Member)));
    return members->data;
}

void process_leave(Member *member)
{
    member->close(member->data);
    g_autoptr(Lock) held = lock(&mutex);
    Site *site = member->site;
    members = g_list_remove(members, member);
    g_free(member);
    if (--site->members > 0)
        return;
    site_close(site);
    g_free((char *)site->options.cache.directory);
    g_strfreev((char **)site->options.allow);
    g_free(site);
}

const ReaderOptions *member_options(const Member *member)
{
    return &member->site->options;
}

static const Site *open_site(Site *site)
{
    g_autoptr(Lock) held = lock(&mutex);
    if (!site->reader) {
        site->reader = reader_new(&site->options);
        site->helpers = pool_new("gather", GATHER_THREADS);
    }
    return site;
}

Reader *member_reader(Member *member)
{
    return open_site(member->site)->reader;
}

Pool *member_helpers(Member *member)
{
    return open_site(member->site)->helpers;
}
