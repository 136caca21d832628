#include "read/ahead/context.h"

#include "catalog/db/table.h"

/* What the cache spends on a blob beside its bytes: the header before it, and its index entry. */
#define BLOB_OVERHEAD 1024

struct KnownColumns {
    pthread_mutex_t mutex; /* innermost */
    GHashTable *facts;     /* id -> ColumnFacts */
};

static void add_table(GHashTable *columns, const Table *table, const char *catalog)
{
    WorkingSet set = {.id = (uint64_t)g_str_hash(catalog) << 32 | (uint32_t)table->id};
    for (unsigned i = 0; i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        set.bytes += column->blob_bytes + column->blob_count * BLOB_OVERHEAD;
    }
    for (unsigned i = 0; i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        ColumnFacts facts = {set, column->blob_count};
        g_hash_table_insert(columns, GSIZE_TO_POINTER(column->id), g_memdup2(&facts, sizeof facts));
    }
}

bool read_context_update(const ReadContext *context, Catalog *catalog, GError **error)
{
    g_autoptr(GPtrArray) tables = table_list(catalog, error);
    if (!tables)
        return false;

    g_autoptr(Lock) held = lock(&context->columns->mutex);
    for (unsigned i = 0; i < tables->len; i++)
        add_table(context->columns->facts, tables->pdata[i], catalog_path(catalog));
    return true;
}

void read_context_init(ReadContext *context, Reader *reader, CatalogPool *catalogs)
{
    struct KnownColumns none = {PTHREAD_MUTEX_INITIALIZER,
                                g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    *context = (ReadContext){reader, catalogs, g_memdup2(&none, sizeof none)};
}

void read_context_clear(ReadContext *context)
{
    g_hash_table_unref(context->columns->facts);
    g_free(context->columns);
}

ColumnFacts read_context_column(const ReadContext *context, int64_t column)
{
    g_autoptr(Lock) held = lock(&context->columns->mutex);
    const ColumnFacts *facts =
        g_hash_table_lookup(context->columns->facts, GSIZE_TO_POINTER(column));
    return facts ? *facts : (ColumnFacts){};
}

WorkingSet read_context_set(const ReadContext *context, const Blob *blob)
{
    WorkingSet set = read_context_column(context, blob->column).set;
    set.is_bulk = blob->descriptor.length >= BULK_BLOB;
    return set;
}

void read_context_locate(const ReadContext *context, const Blob *blob, uint64_t offset,
                         uint64_t length, GArray *ranges)
{
    reader_locate(context->reader, &blob->descriptor, read_context_set(context, blob), offset,
                  length, ranges);
}
