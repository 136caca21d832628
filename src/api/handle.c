#include "api/handle.h"

#include "base/shared.h"
#include "catalog/db/history.h"
#include "catalog/db/hold.h"
#include "catalog/db/query.h"
#include "ops/publish/subscribe.h"
#include "read/options.h"

#include <errno.h>
#include <sys/stat.h>

int report(const GError *error, RowfsError *out)
{
    static const int codes[] = {
        [ERROR_FAILED] = EIO,          [ERROR_USAGE] = EINVAL,          [ERROR_NOT_FOUND] = ENOENT,
        [ERROR_DENIED] = EACCES,       [ERROR_CHANGED] = ESTALE,        [ERROR_INVALID] = EINVAL,
        [ERROR_UNSUPPORTED] = ENOTSUP, [ERROR_UNAVAILABLE] = ETIMEDOUT,
    };
    if (!error)
        return 0;
    int code = error->domain == ROWFS_ERROR ? codes[error->code] : EIO;
    if (out) {
        out->code = code;
        g_strlcpy(out->message, error->message, sizeof out->message);
    }
    return code;
}

const char *rowfs_version(void)
{
    return PACKAGE_VERSION;
}

static void close_session(void *data)
{
    RowfsCatalog *handle = data;
    g_clear_pointer(&handle->runner, sql_runner_free);
    g_clear_pointer(&handle->session, session_free);
    g_ptr_array_set_size(handle->tables, 0);
}

static void handle_clear(void *data)
{
    RowfsCatalog *handle = data;
    g_autoptr(Call) call = handle->registration ? call_begin(NULL) : NULL;
    if (call)
        process_unregister(handle->registration);
    g_clear_pointer(&handle->hold, hold_unref);
    g_ptr_array_unref(handle->tables);
    g_free(handle->path);
    g_free(handle->at);
}

void rowfs_close(RowfsCatalog *catalog)
{
    if (catalog)
        shared_unref(catalog, handle_clear);
}

bool handle_check_file(RowfsCatalog *handle, GError **error)
{
    struct stat status;
    if (handle->at || handle->is_replica || stat(handle->path, &status) != 0)
        return true;
    if (!handle->inode && !catalog_is_unfinished(handle->path))
        handle->inode = status.st_ino;
    return !handle->inode || handle->inode == status.st_ino ||
           fail(error, ERROR_CHANGED, "%s: replaced by another catalog while in use; open it again",
                handle->path);
}

/* Opens the handle's session unless it is open. The caller holds the handle's mutex. */
static bool attach(RowfsCatalog *handle, GError **error)
{
    if (handle->session)
        return true;
    g_clear_pointer(&handle->runner, sql_runner_free); /* it may be at an older commit */
    g_autoptr(Session) session = session_new_on(registration_reader(handle->registration));
    if (!session_attach(session, handle->path, handle->at, error))
        return false;
    if (handle->at && !handle->hold)
        handle->hold = catalog_pool_hold(session->pool);
    handle->session = g_steal_pointer(&session);
    return true;
}

/* Moves the session to the newest commit, unless the handle was opened at a fixed one. It leaves a
 * read transaction open, so that later queries need no system calls to lock the file. */
static bool catch_up(RowfsCatalog *handle, GError **error)
{
    Session *session = handle->session;
    int64_t newest = catalog_commit(session->catalog);
    if (!query_run(session->catalog, "BEGIN", NULL, error) ||
        (!handle->at && !history_find(session->catalog, NULL, &newest, error)))
        return false;
    if (newest == catalog_commit(session->catalog))
        return true;

    g_clear_pointer(&handle->runner, sql_runner_free); /* it would keep gc from the old commit */
    if (!query_run(session->catalog, "ROLLBACK", NULL, error) ||
        !catalog_pool_advance(session->pool, error))
        return false;
    catalog_pin(session->catalog, catalog_pool_commit(session->pool));
    g_ptr_array_set_size(handle->tables, 0);
    return (!session->blobs || blob_reader_update(session->blobs, session->catalog, error)) &&
           query_run(session->catalog, "BEGIN", NULL, error);
}

ReadTxn *read_txn_begin(RowfsCatalog *handle, GError **error)
{
    if (!call_begin(error))
        return NULL;
    g_autoptr(ReadTxn) txn = handle;
    lock(&handle->mutex);
    return handle_check_file(handle, error) && attach(handle, error) && catch_up(handle, error)
               ? g_steal_pointer(&txn)
               : NULL;
}

void read_txn_end(ReadTxn *txn)
{
    if (txn->session)
        query_run(txn->session->catalog, "ROLLBACK", NULL, NULL);
    unlock(&txn->mutex);
    call_end();
}

const Table *read_txn_table(ReadTxn *txn, const char *name, GError **error)
{
    for (guint i = 0; i < txn->tables->len; i++)
        if (g_ascii_strcasecmp(((const Table *)txn->tables->pdata[i])->name, name) == 0)
            return txn->tables->pdata[i];
    Table *table = table_get(txn->session->catalog, name, error);
    if (table)
        g_ptr_array_add(txn->tables, table);
    else
        error_blame_caller(error);
    return table;
}

BlobReader *handle_blobs(RowfsCatalog *handle, GError **error)
{
    g_autoptr(Lock) held = lock(&handle->mutex);
    return attach(handle, error) ? session_blobs(handle->session, GUESSING_DEFAULT, error) : NULL;
}

static bool open_handle(RowfsCatalog *handle, const RowfsOptions *given, GError **error)
{
    ReaderOptions options = {.allow = (char *const *)given->allow};
    g_autoptr(Call) call = call_begin(error);
    if (!call ||
        !cache_options_read(given->cache_directory, given->cache_size, NULL, &options.cache, error))
        return false;
    handle->registration = process_register(&options, close_session, handle, error);
    g_free((char *)options.cache.directory);
    if (handle->registration && handle->is_replica) {
        g_autofree char *uri = handle->path;
        handle->path = subscribe(registration_reader(handle->registration), uri, NULL, error);
    }
    if (!handle->registration || !handle->path)
        return false;
    if (!given->at &&
        (!g_file_test(handle->path, G_FILE_TEST_EXISTS) || catalog_is_unfinished(handle->path)))
        return true;
    return handle_check_file(handle, error) && attach(handle, error);
}

RowfsCatalog *rowfs_open(const char *path, const RowfsOptions *options, RowfsError *error)
{
    static const RowfsOptions defaults;
    options = options ? options : &defaults;
    RowfsCatalog *handle = shared_new(sizeof *handle);
    *handle = (RowfsCatalog){
        .path = subscribe_takes(path) ? g_strdup(path) : g_canonicalize_filename(path, NULL),
        .at = g_strdup(options->at),
        .is_replica = subscribe_takes(path),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free),
    };
    g_autoptr(GError) failure = NULL;
    if (open_handle(handle, options, &failure))
        return handle;
    report(failure, error);
    rowfs_close(handle);
    return NULL;
}

int rowfs_commit(RowfsCatalog *catalog, int64_t *commit, RowfsError *error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(ReadTxn) txn = read_txn_begin(catalog, &failure);
    if (txn)
        *commit = catalog_commit(txn->session->catalog);
    return report(failure, error);
}
