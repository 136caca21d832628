/* Hands connections to threads, and keeps them all on one commit. */
#include "base/lock.h"
#include "base/pool.h"
#include "base/units.h"
#include "catalog/db/connection.h"
#include "catalog/db/history.h"
#include "catalog/db/query.h"

#include <stdatomic.h>

#define RETURN_WAIT (5 * SECOND)

/* Starting a read transaction takes more system calls than a lookup takes time, so brief uses
 * of a connection share one for this long. That is the most by which they delay a writer. */
#define TRANSACTION_TIME (20 * MILLISECOND)

struct CatalogPool {
    char *path;
    _Atomic int64_t commit;
    Hold *hold;
    int64_t time; /* the first commit's: tells this catalog from another that took its place */

    Pool *timer;

    pthread_mutex_t mutex; /* guards the rest, and idle connections; taken before the timer's */
    pthread_cond_t returned, closed;
    GPtrArray *idle;
    unsigned transactions; /* connections in a read transaction */
    bool ending;           /* no new one starts until all have ended, or a writer could starve */
    bool closing;
};

static bool read_commit_time(Catalog *catalog, int64_t *time, GError **error)
{
    return query_one(catalog, "SELECT time FROM rowfs_commits WHERE id = 1", NULL, time, error);
}

CatalogPool *catalog_pool_open(const char *path, const char *at, GError **error)
{
    g_autoptr(Catalog) first = catalog_open(path, error);
    int64_t time;
    int64_t commit;
    Hold *hold = first && read_commit_time(first, &time, error)
                     ? history_hold(first, at, &commit, error)
                     : NULL;
    if (!hold)
        return NULL;

    CatalogPool *pool = g_new(CatalogPool, 1);
    *pool = (CatalogPool){
        .path = g_strdup(first->path),
        .commit = commit,
        .hold = hold,
        .time = time,
        .timer = pool_new("catalog", 1),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .returned = PTHREAD_COND_INITIALIZER,
        .closed = PTHREAD_COND_INITIALIZER,
        .idle = g_ptr_array_new_with_free_func((GDestroyNotify)catalog_close),
    };
    first->pool = pool;
    g_ptr_array_add(pool->idle, g_steal_pointer(&first));
    return pool;
}

void catalog_pool_close(CatalogPool *pool)
{
    lock(&pool->mutex);
    pool->closing = true;
    pthread_cond_signal(&pool->closed);
    unlock(&pool->mutex);
    pool_free(pool->timer);

    g_ptr_array_unref(pool->idle);
    pthread_cond_destroy(&pool->returned);
    pthread_cond_destroy(&pool->closed);
    pthread_mutex_destroy(&pool->mutex);
    hold_unref(pool->hold);
    g_free(pool->path);
    g_free(pool);
}

static Catalog *open_another(CatalogPool *pool, GError **error)
{
    g_autoptr(Catalog) catalog = catalog_open(pool->path, error);
    if (!catalog)
        return NULL;
    catalog->pool = pool;

    int64_t time;
    if (!read_commit_time(catalog, &time, error))
        return NULL;
    if (time != pool->time) {
        fail(error, ERROR_CHANGED, "%s: replaced by another catalog while in use", pool->path);
        return NULL;
    }
    return g_steal_pointer(&catalog);
}

/* The one that was returned last, whose pages are warm. A `deadline` of 0 does not wait. */
static Catalog *take_idle(CatalogPool *pool, int64_t deadline)
{
    g_autoptr(Lock) held = lock(&pool->mutex);
    while (pool->idle->len == 0)
        if (!deadline || !cond_wait_until(&pool->returned, &pool->mutex, deadline))
            return NULL;
    return g_ptr_array_steal_index(pool->idle, pool->idle->len - 1);
}

static void end_transaction(CatalogPool *pool, Catalog *catalog)
{
    if (!catalog->shares_transaction)
        return;
    query_run(catalog, "ROLLBACK", NULL, NULL);
    catalog->shares_transaction = false;
    if (--pool->transactions == 0)
        pool->ending = false;
}

/* An open transaction may be older than the commit. */
static void bring_up_to_date(CatalogPool *pool, Catalog *catalog)
{
    int64_t commit = pool->commit;
    if (catalog->commit == commit)
        return;
    catalog_pin(catalog, commit);
    g_autoptr(Lock) held = lock(&pool->mutex);
    end_transaction(pool, catalog);
}

static Catalog *take(CatalogPool *pool, GError **error)
{
    g_autoptr(GError) failure = NULL;
    Catalog *catalog = take_idle(pool, 0);
    if (!catalog)
        catalog = open_another(pool, &failure);

    /* The connections that are open still work after the file was moved or deleted. */
    if (!catalog)
        catalog = take_idle(pool, g_get_monotonic_time() + RETURN_WAIT);
    if (catalog)
        bring_up_to_date(pool, catalog);
    else
        g_propagate_error(error, g_steal_pointer(&failure));
    return catalog;
}

static void end_transactions_soon(void *data)
{
    CatalogPool *pool = data;
    int64_t deadline = g_get_monotonic_time() + TRANSACTION_TIME;
    g_autoptr(Lock) held = lock(&pool->mutex);
    while (!pool->closing && cond_wait_until(&pool->closed, &pool->mutex, deadline))
        continue;
    pool->ending = pool->transactions > 0;
    for (unsigned i = 0; i < pool->idle->len; i++)
        end_transaction(pool, pool->idle->pdata[i]);
}

PooledCatalog *catalog_pool_take(CatalogPool *pool, GError **error)
{
    Catalog *catalog = take(pool, error);
    g_autoptr(Lock) held = lock(&pool->mutex);
    if (catalog)
        end_transaction(pool, catalog);
    return catalog;
}

PooledCatalog *catalog_pool_take_briefly(CatalogPool *pool, GError **error)
{
    Catalog *catalog = take(pool, error);
    if (!catalog || catalog->shares_transaction)
        return catalog;

    g_autoptr(Lock) held = lock(&pool->mutex);
    catalog->shares_transaction = !pool->ending && query_run(catalog, "BEGIN", NULL, NULL);
    if (catalog->shares_transaction && pool->transactions++ == 0)
        pool_push(pool->timer, end_transactions_soon, pool);
    return catalog;
}

void catalog_pool_return(PooledCatalog *catalog)
{
    CatalogPool *pool = catalog->pool;
    g_autoptr(Lock) held = lock(&pool->mutex);
    if (pool->ending)
        end_transaction(pool, catalog);
    g_ptr_array_add(pool->idle, catalog);
    pthread_cond_signal(&pool->returned);
}

bool catalog_pool_advance(CatalogPool *pool, GError **error)
{
    g_autoptr(PooledCatalog) catalog = catalog_pool_take(pool, error);
    int64_t commit;
    if (!catalog || !history_find(catalog, NULL, &commit, error))
        return false;
    if (commit == pool->commit)
        return true;

    Hold *hold = history_hold(catalog, NULL, &commit, error);
    if (!hold)
        return false;
    pool->commit = commit;
    hold_unref(pool->hold);
    pool->hold = hold;
    return true;
}

int64_t catalog_pool_commit(CatalogPool *pool)
{
    return pool->commit;
}

Hold *catalog_pool_hold(CatalogPool *pool)
{
    return hold_ref(pool->hold);
}
