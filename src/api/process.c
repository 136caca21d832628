#include "api/process.h"

#include "base/error.h"
#include "read/blob/gather.h"

#include <stdatomic.h>

/* The reader and thread pool that all catalogs with the same cache directory share. */
typedef struct {
    ReaderOptions options;
    unsigned users;
    Reader *reader; /* NULL until it is needed, as is the pool */
    Pool *pool;
} SharedReader;

struct Registration {
    SharedReader *shared;
    void (*close)(void *data);
    void *data;
};

static pthread_rwlock_t fork_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_uint unguarded;
static bool is_unusable;

/* Guards the registrations and their readers; taken after a catalog's mutex. A thread that holds
 * fork_lock for writing has exclusive access without it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GList *registrations;

static void close_shared(SharedReader *shared)
{
    g_clear_pointer(&shared->pool, pool_free);
    g_clear_pointer(&shared->reader, reader_free);
}

static void before_fork(void)
{
    pthread_rwlock_wrlock(&fork_lock);
    for (const GList *link = registrations; link; link = link->next)
        ((Registration *)link->data)->close(((Registration *)link->data)->data);
    for (const GList *link = registrations; link; link = link->next)
        close_shared(((Registration *)link->data)->shared);
}

static void in_child(void)
{
    fork_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    is_unusable |= unguarded > 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, call_end, in_child);
}

Call *call_begin(GError **error)
{
    if (is_unusable) {
        fail(error, ERROR_FAILED,
             "this process was forked while its parent was adding rows, so it cannot use rowfs; "
             "start it before that, or spawn it");
        return NULL;
    }
    pthread_rwlock_rdlock(&fork_lock);
    return &fork_lock;
}

void call_end(void)
{
    pthread_rwlock_unlock(&fork_lock);
}

void process_begin_unguarded(void)
{
    unguarded++;
}

void process_end_unguarded(void)
{
    unguarded--;
}

static SharedReader *find_shared(const char *directory)
{
    for (const GList *link = registrations; link; link = link->next) {
        SharedReader *shared = ((Registration *)link->data)->shared;
        if (g_str_equal(shared->options.cache.directory, directory))
            return shared;
    }
    return NULL;
}

static const char *const *allowed(const ReaderOptions *options)
{
    static const char *const nothing[] = {NULL};
    return options->allow ? (const char *const *)options->allow : nothing;
}

Registration *process_register(const ReaderOptions *options, void (*close)(void *data), void *data,
                               GError **error)
{
    g_autoptr(Lock) held = lock(&mutex);
    SharedReader *shared = find_shared(options->cache.directory);
    if (shared && ((options->cache.size && options->cache.size != shared->options.cache.size) ||
                   !g_strv_equal(allowed(options), allowed(&shared->options)))) {
        fail(error, ERROR_USAGE,
             "%s: this process has that cache open with another size or allow list; close those "
             "catalogs, or choose another directory",
             options->cache.directory);
        return NULL;
    }
    if (!shared) {
        shared = g_memdup2(&(SharedReader){*options}, sizeof *shared);
        shared->options.cache.directory = g_strdup(options->cache.directory);
        shared->options.allow = g_strdupv((char **)options->allow);
    }
    shared->users++;
    registrations = g_list_prepend(
        registrations, g_memdup2(&(Registration){shared, close, data}, sizeof(Registration)));
    return registrations->data;
}

void process_unregister(Registration *registration)
{
    registration->close(registration->data);
    g_autoptr(Lock) held = lock(&mutex);
    SharedReader *shared = registration->shared;
    registrations = g_list_remove(registrations, registration);
    g_free(registration);
    if (--shared->users > 0)
        return;
    close_shared(shared);
    g_free((char *)shared->options.cache.directory);
    g_strfreev((char **)shared->options.allow);
    g_free(shared);
}

const ReaderOptions *registration_options(const Registration *registration)
{
    return &registration->shared->options;
}

static const SharedReader *open_shared(SharedReader *shared)
{
    g_autoptr(Lock) held = lock(&mutex);
    if (!shared->reader) {
        shared->reader = reader_new(&shared->options);
        shared->pool = pool_new("gather", GATHER_THREADS);
    }
    return shared;
}

Reader *registration_reader(Registration *registration)
{
    return open_shared(registration->shared)->reader;
}

Pool *registration_pool(Registration *registration)
{
    return open_shared(registration->shared)->pool;
}
