/* extension.c - rowfs.so: the reading functions, for the sqlite3 shell and other programs that have
 * a catalog open themselves. Handles are resolved on a connection of our own. */
#include "base/error.h"
#include "catalog/sql/functions.h"
#include "catalog/sql/operand.h"
#include "read/options.h"
#include "sql/access.h"

#define SQLITE_CORE /* only the type of the host's table of calls is wanted */
#include <sqlite3ext.h>

/* The host shows each table's newest rows, whenever it looks. */
#define EVERY_COMMIT (INT64_MAX - 1)

typedef struct {
    Access access;
    ReaderOptions options;
} Extension;

static void extension_free(void *data)
{
    Extension *extension = data;
    session_free(extension->access.session);
    g_free((char *)extension->options.cache.directory);
    g_free(extension);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Extension, extension_free)

static bool load(sqlite3 *db, const sqlite3_api_routines *host, GError **error)
{
    /* Two copies of SQLite in one process undo each other's locks. */
    if (host->libversion() != sqlite3_libversion())
        return fail(error, ERROR_UNSUPPORTED,
                    "this program has its own copy of SQLite, and rowfs needs the system's");

    g_autoptr(Extension) extension = g_new0(Extension, 1);
    Session *session = extension->access.session = session_new(&extension->options);
    const char *path = sqlite3_db_filename(db, "main");
    if (!path || !*path)
        return fail(error, ERROR_USAGE, "open a catalog before loading the extension");
    if (!cache_options_read(NULL, NULL, NULL, &extension->options.cache, error) ||
        !session_attach(session, path, NULL, error))
        return false;

    extension->access.catalog = session->catalog;
    operand_accept_stored_handles(session->catalog);
    catalog_pin(session->catalog, EVERY_COMMIT);
    functions_register(session->catalog, db);
    access_register_reading(db, &extension->access);

    /* A module of no methods is never used. It only has SQLite free this with the connection. */
    static const sqlite3_module nothing;
    g_autofree char *name = g_strdup_printf("rowfs_%p", (void *)extension);
    sqlite3_create_module_v2(db, name, &nothing, g_steal_pointer(&extension), extension_free);
    return true;
}

int sqlite3_rowfs_init(sqlite3 *db, char **message, const sqlite3_api_routines *host);

__attribute__((visibility("default"))) int sqlite3_rowfs_init(sqlite3 *db, char **message,
                                                              const sqlite3_api_routines *host)
{
    g_autoptr(GError) error = NULL;
    if (load(db, host, &error))
        return SQLITE_OK;
    *message = host->mprintf("rowfs: %s", error->message);
    return SQLITE_ERROR;
}
