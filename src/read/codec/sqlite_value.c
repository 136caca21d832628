/* sqlite_value.c - reads CODEC_SQLITE values. Every chunk is checked against its hash before it is
 * given, so neither the file's version nor the age of a connection or window can make bytes wrong.
 * No lock on a database outlasts a read. */
#include "base/error.h"
#include "base/lock.h"
#include "read/codec/attempt.h"
#include "read/codec/sqlite_address.h"

#include <string.h>

#define MAX_IDLE 8

/* SQLite reaches an offset by walking a chain of pages from the value's start, so reading a large
 * value in small steps takes quadratic time. A read therefore goes on for a share of what it had to
 * walk, and keeps that window for the next. */
#define WINDOW_SHARE 4
#define WINDOW_LIMIT (16 * MIB)
#define WINDOW_COUNT 4

typedef struct {
    char *path;
    Database *database;
    DatabaseQuery *query; /* the last one, or NULL */
} Connection;

/* Whole chunks of a value. */
typedef struct {
    GBytes *detail; /* of that value */
    uint64_t offset;
    GBytes *bytes;
} Window;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards these three; innermost */
static GQueue idle = G_QUEUE_INIT;                        /* of Connection, the newest first */
static Window windows[WINDOW_COUNT];
static size_t oldest_window;

static void connection_free(Connection *connection)
{
    sqlite3_finalize(connection->query);
    sqlite3_close(connection->database);
    g_free(connection->path);
    g_free(connection);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Connection, connection_free)

static Connection *connection_open(const char *path, GError **error)
{
    Database *database = database_open(path, error);
    return database ? g_memdup2(&(Connection){g_strdup(path), database}, sizeof(Connection)) : NULL;
}

static Connection *take_idle(const char *path)
{
    g_autoptr(Lock) held = lock(&mutex);
    for (GList *link = idle.head; link; link = link->next) {
        Connection *connection = link->data;
        if (g_str_equal(connection->path, path)) {
            g_queue_delete_link(&idle, link);
            return connection;
        }
    }
    return NULL;
}

static void put_idle(Connection *connection)
{
    g_autoptr(Connection) surplus = NULL; /* closed after the mutex is released */
    g_autoptr(Lock) held = lock(&mutex);
    g_queue_push_head(&idle, connection);
    if (idle.length > MAX_IDLE)
        surplus = g_queue_pop_tail(&idle);
}

static GBytes *find_in_windows(GBytes *detail, Span span)
{
    g_autoptr(Lock) held = lock(&mutex);
    for (const Window *window = windows; window < windows + WINDOW_COUNT; window++)
        if (window->bytes && window->offset <= span.offset &&
            span.offset + span.length <= window->offset + g_bytes_get_size(window->bytes) &&
            g_bytes_equal(window->detail, detail))
            return g_bytes_new_from_bytes(window->bytes, span.offset - window->offset, span.length);
    return NULL;
}

static void keep_window(GBytes *detail, uint64_t offset, GBytes *bytes)
{
    g_autoptr(Lock) held = lock(&mutex);
    Window *window = &windows[oldest_window++ % WINDOW_COUNT];
    g_bytes_unref(window->detail);
    g_bytes_unref(window->bytes);
    *window = (Window){g_bytes_ref(detail), offset, g_bytes_ref(bytes)};
}

/* Some chunks of a value. */
typedef struct {
    const Descriptor *descriptor;
    Address address;
    Span needed;
} Request;

static bool fail_changed(const Request *request, GError **error)
{
    return fail(error, ERROR_CHANGED,
                "a value of %s.%s has changed or gone since it was indexed; run 'rowfs refresh'",
                request->address.table, request->address.column);
}

/* The range of a value that `query`, standing on its row, gives or gives the rowid of. */
static bool copy_range(const Request *request, DatabaseQuery *query, Span span, uint8_t *out,
                       GError **error)
{
    const Address *address = &request->address;
    if (!*address->rowid) {
        size_t size;
        const uint8_t *bytes = database_bytes(query, 0, &size);
        if (size != request->descriptor->length)
            return fail_changed(request, error);
        memcpy(out, bytes + span.offset, span.length);
        return true;
    }

    Database *database = sqlite3_db_handle(query);
    g_autoptr(DatabaseBlob) blob = NULL;
    int status = sqlite3_blob_open(database, "main", address->table, address->column,
                                   sqlite3_column_int64(query, 0), 0, &blob);
    if (status != SQLITE_OK && status != SQLITE_ERROR) /* which means no such value */
        return database_fail(database, error);
    if (!blob || (uint64_t)sqlite3_blob_bytes(blob) != request->descriptor->length)
        return fail_changed(request, error);
    return sqlite3_blob_read(blob, out, (int)span.length, (int)span.offset) == SQLITE_OK ||
           database_fail(database, error);
}

static bool select_range(const Request *request, Connection *connection, Span span, uint8_t *out,
                         GError **error)
{
    g_autofree char *sql = address_query(&request->address);
    if (!connection->query || !g_str_equal(sqlite3_sql(connection->query), sql)) {
        sqlite3_finalize(connection->query);
        if (!(connection->query = database_prepare(connection->database, sql, error)))
            return false;
    }
    address_bind(&request->address, connection->query);
    int status = sqlite3_step(connection->query);
    bool copied = status == SQLITE_ROW    ? copy_range(request, connection->query, span, out, error)
                  : status == SQLITE_DONE ? fail_changed(request, error)
                                          : database_fail(connection->database, error);
    sqlite3_reset(connection->query);
    return copied;
}

static Span window_for(const Request *request)
{
    Span needed = request->needed;
    uint64_t length = request->descriptor->length;
    uint64_t walked = *request->address.rowid ? needed.offset : length;
    uint64_t share = MIN(walked / WINDOW_SHARE, WINDOW_LIMIT) / SQLITE_CHUNK * SQLITE_CHUNK;
    return (Span){needed.offset, MIN(MAX(needed.length, share), length - needed.offset)};
}

static bool is_intact(const Request *request, GBytes *chunks)
{
    return address_matches(&request->address, request->needed.offset,
                           g_bytes_get_data(chunks, NULL), request->needed.length);
}

/* Takes the connection, which goes back to the pool only if it has served. */
static GBytes *fetch_on(Connection *taken, const Request *request, GError **error)
{
    g_autoptr(Connection) connection = taken;
    Span span = window_for(request);
    uint8_t *bytes = g_malloc(span.length);
    g_autoptr(GBytes) window = g_bytes_new_take(bytes, span.length);
    if (!select_range(request, connection, span, bytes, error))
        return NULL;
    if (!is_intact(request, window)) {
        fail_changed(request, error);
        return NULL;
    }
    put_idle(g_steal_pointer(&connection));
    if (span.length > request->needed.length)
        keep_window(request->descriptor->detail, span.offset, window);
    return g_steal_pointer(&window);
}

/* Bytes that start with the needed chunks, verified. */
static GBytes *fetch(const Request *request, GError **error)
{
    g_autoptr(GBytes) kept = find_in_windows(request->descriptor->detail, request->needed);
    if (kept && is_intact(request, kept))
        return g_steal_pointer(&kept);

    /* An idle connection may be to a file that has been replaced, so its failure is not final. */
    const char *path = request->descriptor->object->uri;
    g_autoptr(GError) cause = NULL;
    Connection *connection = take_idle(path);
    GBytes *bytes = connection ? fetch_on(connection, request, &cause) : NULL;
    if (bytes)
        return bytes;
    if (error_is(cause, ERROR_UNAVAILABLE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    connection = connection_open(path, error);
    return connection ? fetch_on(connection, request, error) : NULL;
}

static bool read_value(Attempt *, const Descriptor *descriptor, uint64_t offset, size_t length,
                       uint8_t *out, GError **error)
{
    uint64_t start = offset / SQLITE_CHUNK * SQLITE_CHUNK;
    uint64_t end = (offset + length + SQLITE_CHUNK - 1) / SQLITE_CHUNK * SQLITE_CHUNK;
    Request request = {descriptor, .needed = {start, MIN(end, descriptor->length) - start}};
    if (descriptor->object->confined)
        return fail(error, ERROR_DENIED, "%s: a catalog from a URL may not name an SQLite database",
                    descriptor->object->uri);
    if (!address_parse(descriptor, &request.address, error))
        return false;
    g_autoptr(GBytes) chunks = fetch(&request, error);
    if (!chunks)
        return false;
    memcpy(out, g_bytes_get_region(chunks, 1, offset - start, length), length);
    return true;
}

static Span locate(const Descriptor *, uint64_t, uint64_t)
{
    return (Span){};
}

const CodecOps codec_sqlite = {locate, attempt_start, read_value};
