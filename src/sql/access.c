#include "sql/access.h"

#include "catalog/db/handle_tag.h"
#include "catalog/db/records.h"
#include "catalog/db/sql_function.h"
#include "catalog/sql/fetch_functions.h"
#include "catalog/sql/functions.h"
#include "catalog/sql/operand.h"
#include "import/scan/ext.h"

#include <inttypes.h>

/* SQLite's own limit. */
#define MAX_VALUE 1000000000

/* No view or trigger in a file may fetch anything: only the user's own SQL. */
#define FLAGS (SQLITE_UTF8 | SQLITE_DIRECTONLY)

/* A missing or null argument leaves `number` as it is. */
static bool get_count(int count, sqlite3_value **arguments, int index, const char *name,
                      uint64_t *number, GError **error)
{
    if (index >= count || sqlite3_value_type(arguments[index]) == SQLITE_NULL)
        return true;
    if (sqlite3_value_numeric_type(arguments[index]) != SQLITE_INTEGER ||
        sqlite3_value_int64(arguments[index]) < 0)
        return fail(error, ERROR_INVALID, "the %s must be an integer, 0 or more", name);
    *number = (uint64_t)sqlite3_value_int64(arguments[index]);
    return true;
}

static bool get_range(int count, sqlite3_value **arguments, uint64_t *offset, uint64_t *length,
                      GError **error)
{
    *offset = 0;
    *length = UINT64_MAX;
    return get_count(count, arguments, 1, "offset", offset, error) &&
           get_count(count, arguments, 2, "length", length, error);
}

static bool fetch(Access *access, const Blob *blob, uint64_t offset, size_t length, uint8_t *out,
                  GError **error)
{
    /* While a commit is being made, the one before lets reads look ahead. */
    Session *session = access->session;
    if (blob->id && !session->pool && access->packer && catalog_commit(access->catalog) > 1 &&
        !session_attach(session, catalog_path(access->catalog), NULL, error))
        return false;
    if (!blob->id || !session->pool)
        return reader_read(session_reader(session),
                           &(Read){&blob->descriptor, {0}, offset, length, out}, error);
    BlobReader *blobs = session_blobs(session, GUESSING_DEFAULT, error);
    return blobs && blob_reader_read(blobs, &(BlobRead){blob, offset, length, out}, error);
}

bool access_settle(Access *access, Blob *blob, GError **error)
{
    if (!access->packer || !packer_is_writing(access->packer, blob->descriptor.object))
        return true;
    blob_clear(blob);
    return packer_seal(access->packer, error) && blob_get(access->catalog, blob->id, blob, error);
}

static GBytes *read_operand(Access *access, Operand *operand, uint64_t offset, uint64_t length,
                            GError **error)
{
    Blob *blob = &operand->blob;
    offset = MIN(offset, blob->descriptor.length);
    length = MIN(length, blob->descriptor.length - offset);
    if (length > MAX_VALUE) {
        fail(error, ERROR_UNSUPPORTED,
             "%" PRIu64 " bytes are more than the %d of an SQL value; give an offset and a length, "
             "or use 'rowfs cat'",
             length, MAX_VALUE);
        return NULL;
    }
    if (!access_settle(access, blob, error))
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(length);
    if (length > 0 && !fetch(access, blob, offset, length, bytes, error))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), length);
}

GBytes *access_read(Access *access, const char *handle, GError **error)
{
    g_auto(Operand) operand = {};
    return operand_from_handle(access->catalog, handle, &operand, error) && operand.has_value
               ? read_operand(access, &operand, 0, UINT64_MAX, error)
               : NULL;
}

/* Takes `bytes`. */
static void give_bytes(sqlite3_context *context, GBytes *bytes, bool as_text)
{
    size_t size;
    void *data = g_bytes_unref_to_data(bytes, &size);
    if (!data)
        sqlite3_result_zeroblob(context, 0);
    else if (as_text)
        sqlite3_result_text64(context, data, size, g_free, SQLITE_UTF8);
    else
        sqlite3_result_blob64(context, data, size, g_free);
}

static void read_blob(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    Access *access = sqlite3_user_data(context);
    g_auto(Operand) operand = {};
    g_autoptr(GError) error = NULL;
    uint64_t offset, length;
    GBytes *bytes;
    function_keep_reading(context, access->catalog);
    if (operand_from_sql(access->catalog, arguments[0], &operand, &error) && operand.has_value &&
        get_range(count, arguments, &offset, &length, &error) &&
        (bytes = read_operand(access, &operand, offset, length, &error)))
        give_bytes(context, bytes, false);
    else if (error)
        function_fail(context, "read_blob", error);
}

/* Text that was too long to stay in its row is text again. A view of no value is null. */
static void give_content(sqlite3_context *context, int, sqlite3_value **arguments)
{
    const char *handle = fetch_take_handle(context, arguments[0]);
    g_autoptr(GError) error = NULL;
    GBytes *bytes = handle ? access_read(sqlite3_user_data(context), handle, &error) : NULL;
    if (bytes)
        give_bytes(context, bytes, handle_tag_is_text(handle));
    else if (error)
        sqlite3_result_error(context, error->message, -1);
}

void access_register_reading(sqlite3 *db, Access *access)
{
    sqlite3_create_function(db, FETCH_BYTES, 1, FLAGS | SQLITE_DETERMINISTIC, access, give_content,
                            NULL, NULL);
    for (int count = 1; count <= 3; count++)
        sqlite3_create_function(db, "read_blob", count, FLAGS | SQLITE_DETERMINISTIC, access,
                                read_blob, NULL, NULL);
}

static void forget_reference(Access *access)
{
    g_clear_pointer(&access->last_reference, g_free);
    g_clear_pointer(&access->last_object, object_unref);
}

void access_forget(Access *access)
{
    forget_reference(access);
    g_clear_pointer(&access->sharer, sharer_free);
    access->told_of_null = false;
}

/* Rows that refer into one object come in runs, so the last one is remembered. */
static Object *find_object(Access *access, const char *reference, GError **error)
{
    Store *store = reader_store(session_reader(access->session));
    if (g_strcmp0(reference, access->last_reference) != 0) {
        g_autofree char *uri = store_resolve(store, NULL, reference, error);
        if (!uri || (access->packer && packer_is_writing(access->packer, &(Object){uri}) &&
                     !packer_seal(access->packer, error)))
            return NULL;
        g_autoptr(Object) object = NULL;
        if (!object_of_pack(access->catalog, uri, &object, error))
            return NULL;
        g_autoptr(GPtrArray) found =
            object ? NULL : store_stat(store, NULL, (const char *[]){uri}, 1, error);
        if (!object && !found)
            return NULL;
        forget_reference(access);
        access->last_reference = g_strdup(reference);
        access->last_object = object_ref(object ? object : found->pdata[0]);
    }
    return access->last_object;
}

static bool refer(Access *access, int count, sqlite3_value **arguments, Operand *operand,
                  GError **error)
{
    uint64_t offset, length;
    Object *object =
        get_range(count, arguments, &offset, &length, error)
            ? find_object(access, (const char *)sqlite3_value_text(arguments[0]), error)
            : NULL;
    if (!object)
        return false;
    if (offset > object->size || (length != UINT64_MAX && length > object->size - offset))
        return fail(error, ERROR_INVALID, "%s: the range passes its end, at byte %" PRIu64,
                    object->uri, object->size);

    length = MIN(length, object->size - offset);
    *operand = (Operand){OPERAND_REFERENCE,
                         true,
                         {.descriptor = descriptor_of_range(object_ref(object), offset, length)},
                         length == object->size ? g_strdup(ext_from_name(object->uri)) : NULL};
    return true;
}

static bool refer_to_file(Access *access, int count, sqlite3_value **arguments, Operand *operand,
                          GError **error)
{
    if (!refer(access, count, arguments, operand, error))
        return false;
    operand->kind = OPERAND_FILE;
    return true;
}

static bool make_view(Access *access, int count, sqlite3_value **arguments, Operand *operand,
                      GError **error)
{
    Catalog *catalog = access->catalog;
    const char *column = (const char *)sqlite3_value_text(arguments[1]);
    uint64_t row = UINT64_MAX;
    if (!get_count(count, arguments, 2, "row id", &row, error))
        return false;
    if (row == UINT64_MAX)
        return true;

    ViewTarget target;
    TargetState state;
    *operand = (Operand){OPERAND_STORED};
    if (!view_find(catalog, (const char *)sqlite3_value_text(arguments[0]), column ? column : "",
                   (int64_t)row, &target, error) ||
        !view_look(catalog, target, &state, error) ||
        (state.blob && (!blob_get(catalog, state.blob, &operand->blob, error) ||
                        !operand_complete(catalog, operand, error))))
        return false;
    operand->kind = OPERAND_VIEW;
    operand->has_value = state.blob != 0;
    operand->target = target;
    return true;
}

typedef struct {
    const char *name;
    int least, most; /* arguments */
    bool (*make)(Access *access, int count, sqlite3_value **arguments, Operand *operand,
                 GError **error);
    Access *access;
} Maker;

static void make(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const Maker *maker = sqlite3_user_data(context);
    g_auto(Operand) operand = {};
    g_autoptr(GError) error = NULL;
    if (sqlite3_value_type(arguments[0]) != SQLITE_NULL &&
        !maker->make(maker->access, count, arguments, &operand, &error))
        function_fail(context, maker->name, error);
    else if (operand.kind != OPERAND_NULL)
        sqlite3_result_text(context, operand_to_handle(maker->access->catalog, &operand), -1,
                            g_free);
}

void access_register(sqlite3 *db, Access *access)
{
    access_register_reading(db, access);
    tally_register(db, &access->tally);

    const Maker makers[] = {
        {"blob_ref", 1, 3, refer, access},
        {"readfile", 1, 1, refer_to_file, access},
        {"blob_view", 3, 3, make_view, access},
    };
    for (const Maker *maker = makers; maker < makers + G_N_ELEMENTS(makers); maker++)
        for (int count = maker->least; count <= maker->most; count++)
            sqlite3_create_function_v2(db, maker->name, count, FLAGS,
                                       g_memdup2(maker, sizeof *maker), make, NULL, NULL, g_free);
}
