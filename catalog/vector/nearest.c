#include "catalog/vector/nearest.h"

#include "base/pool.h"
#include "base/units.h"
#include "catalog/db/connection.h"
#include "catalog/db/query.h"
#include "catalog/db/sql_function.h"
#include "catalog/vector/sketch.h"

#include <math.h>

#define MAX_THREADS 8
#define BLOCKS_WORTH_A_THREAD 16

typedef struct {
    const Table *table;
    const Column *column;
    GBytes *vector; /* may be NULL */
    const char *metric;
    uint64_t wanted;
    const Probe *probe;
    int64_t blocks; /* that are searched by their sketches; the versions after them are measured */
} Search;

typedef struct {
    double distance;
    int64_t version, id;
} Hit;

/* One thread's part: every `stride`th block. It goes up the versions, so a tie is never nearer. */
typedef struct {
    const Search *search;
    Catalog *catalog;
    int64_t first_block, stride;
    sqlite3_stmt *measuring;
    GSequence *hits; /* of Hit: the nearest so far, in order */
    double cutoff;   /* the last one's distance; NaN until there are enough */
    GError *error;
} Part;

static int by_version(const void *a, const void *b)
{
    return compare_numbers(((const Hit *)a)->version, ((const Hit *)b)->version);
}

static int by_distance(const void *a, const void *b, void *)
{
    const Hit *x = a;
    const Hit *y = b;
    return x->distance == y->distance ? by_version(a, b) : x->distance < y->distance ? -1 : 1;
}

static GSequenceIter *last_of(GSequence *hits)
{
    return g_sequence_iter_prev(g_sequence_get_end_iter(hits));
}

static void offer(Part *part, Hit hit)
{
    if (hit.distance > part->cutoff)
        return;
    g_sequence_insert_sorted(part->hits, g_memdup2(&hit, sizeof hit), by_distance, NULL);
    uint64_t count = (uint64_t)g_sequence_get_length(part->hits);
    if (count > part->search->wanted)
        g_sequence_remove(last_of(part->hits));
    if (count >= part->search->wanted)
        part->cutoff = ((const Hit *)g_sequence_get(last_of(part->hits)))->distance;
}

/* Offers the live versions from `first` to before `end`. */
static bool measure(Part *part, int64_t first, int64_t end)
{
    const Search *search = part->search;
    if (first == end)
        return true;
    g_auto(Query) rows = query_start_prepared(
        part->catalog, part->measuring,
        ARGS(arg_bytes(search->vector), arg_text(search->metric), arg_int(first), arg_int(end)));
    while (query_next(&rows))
        offer(part, (Hit){sqlite3_column_double(rows.statement, 0), query_int(&rows, 1),
                          query_int(&rows, 2)});
    if (rows.status == SQLITE_ERROR) /* in vector_distance()'s own words */
        return fail(&part->error, ERROR_INVALID, "%s", sqlite3_errmsg(part->catalog->db));
    return query_ok(&rows, &part->error);
}

/* Neighbours are measured together, so that sketches which rule out nothing cost little. */
static bool search_block(Part *part, int64_t block, const uint8_t *sketches, size_t size)
{
    const Search *search = part->search;
    size_t each = sketch_size(search->column);
    int64_t base = block * sketch_block_size(search->column) + 1;
    int64_t first = 0;
    int64_t end = 0;
    for (size_t at = 0; at + each <= size; at += each) {
        if (sketch_least_distance(sketches + at, search->probe) >= part->cutoff)
            continue;
        int64_t version = base + sketch_place(sketches + at);
        if (version != end) {
            if (!measure(part, first, end))
                return false;
            first = version;
        }
        end = version + 1;
    }
    return measure(part, first, end);
}

static void search_part(void *data)
{
    Part *part = data;
    const Search *search = part->search;
    g_autoptr(sqlite3_stmt) measuring = part->measuring =
        query_compile(part->catalog, &part->error,
                      "SELECT vector_distance(v%lld, ?2, ?3), version, id FROM rowfs_rows_%lld "
                      "WHERE version >= ?4 AND version < ?5 AND " LIVE,
                      search->column->id, search->table->id);
    if (!measuring)
        return;
    g_auto(Query) blocks =
        query_start(part->catalog,
                    "SELECT block, sketches FROM rowfs_sketches WHERE col = ?2 AND block >= 0 AND "
                    "block < ?3 AND block % ?4 = ?5 ORDER BY block",
                    ARGS(arg_int(search->column->id), arg_int(search->blocks),
                         arg_int(part->stride), arg_int(part->first_block)));
    while (query_next(&blocks)) {
        const uint8_t *sketches = sqlite3_column_blob(blocks.statement, 1);
        if (!search_block(part, query_int(&blocks, 0), sketches,
                          (size_t)sqlite3_column_bytes(blocks.statement, 1)))
            return;
    }
    if (query_ok(&blocks, &part->error) && part->first_block == 0)
        measure(part, search->blocks * sketch_block_size(search->column) + 1, INT64_MAX);
}

/* Another connection that sees the same, or NULL. None sees what a writer has not committed, and
 * the file may have been replaced, or gc have taken the column's sketches, since the query began.
 */
static Catalog *open_twin(Catalog *catalog, const Search *search)
{
    g_autoptr(Catalog) twin =
        sqlite3_db_readonly(catalog->db, "main") ? catalog_open(catalog->path, NULL) : NULL;
    int64_t blocks;
    if (!twin || connection_has_moved(catalog) || !query_execute(twin, NULL, "BEGIN") ||
        !sketch_count_blocks(twin, search->column, &blocks, NULL) || blocks < search->blocks)
        return NULL;
    catalog_pin(twin, catalog->commit);
    vector_register(twin->db);
    return g_steal_pointer(&twin);
}

static void append_hit(void *hit, void *hits)
{
    g_array_append_vals(hits, hit, 1);
}

/* An array of Hit: the nearest of each part. */
static GArray *search_all(Catalog *catalog, const Search *search, GError **error)
{
    Part parts[MAX_THREADS] = {{.catalog = catalog}};
    int64_t most = MIN(search->blocks / BLOCKS_WORTH_A_THREAD, g_get_num_processors());
    int count = 1;
    while (count < MIN(most, MAX_THREADS) && (parts[count].catalog = open_twin(catalog, search)))
        count++;

    Pool *pool = pool_new("nearest", MAX_THREADS);
    for (int i = 0; i < count; i++) {
        parts[i] = (Part){search, parts[i].catalog, i, count, NULL, g_sequence_new(g_free), NAN};
        if (i > 0)
            pool_push(pool, search_part, &parts[i]);
    }
    search_part(&parts[0]);
    pool_free(pool);

    GArray *hits = g_array_new(false, false, sizeof(Hit));
    for (int i = 0; i < count; i++) {
        if (hits && parts[i].error) {
            g_propagate_error(error, g_steal_pointer(&parts[i].error));
            g_clear_pointer(&hits, g_array_unref);
        }
        if (hits)
            g_sequence_foreach(parts[i].hits, append_hit, hits);
        g_sequence_free(parts[i].hits);
        g_clear_error(&parts[i].error);
        if (i > 0)
            catalog_close(parts[i].catalog);
    }
    return hits;
}

/* Null vectors have no sketches, and come in only where the others are too few. */
static bool reaches_nulls(const Search *search, const GArray *hits)
{
    uint64_t nearer = 0;
    for (guint i = 0; i < hits->len; i++)
        nearer += g_array_index(hits, Hit, i).distance < INFINITY;
    return nearer < search->wanted;
}

static GArray *find(Catalog *catalog, Search search, GError **error)
{
    Metric metric;
    g_autoptr(Probe) probe = search.vector && vector_metric(search.metric, &metric, NULL)
                                 ? probe_new(search.column, search.vector, metric)
                                 : NULL;
    search.probe = probe;
    if (probe && !sketch_count_blocks(catalog, search.column, &search.blocks, error))
        return NULL;
    GArray *hits = search_all(catalog, &search, error);
    if (!hits || search.blocks == 0 || !reaches_nulls(&search, hits))
        return hits;
    g_array_unref(hits);
    search.blocks = 0;
    return search_all(catalog, &search, error);
}

static char *list_ids(GArray *hits)
{
    g_array_sort(hits, by_version);
    GString *ids = g_string_new("[");
    for (guint i = 0; i < hits->len; i++)
        g_string_append_printf(ids, "%s%" G_GINT64_FORMAT, i ? "," : "",
                               g_array_index(hits, Hit, i).id);
    return g_string_free(g_string_append_c(ids, ']'), false);
}

static const char *name_in(sqlite3_value *value)
{
    const char *text = (const char *)sqlite3_value_text(value);
    return text ? text : "";
}

/* As LIMIT reads it, for which '1e3' is a thousand. */
static int64_t count_in(sqlite3_value *value)
{
    sqlite3_value_numeric_type(value);
    return sqlite3_value_int64(value);
}

static void nearest(sqlite3_context *context, int, sqlite3_value **arguments)
{
    Catalog *catalog = sqlite3_user_data(context);
    g_autoptr(GError) error = NULL;
    g_autoptr(Table) table = table_get(catalog, name_in(arguments[0]), &error);
    const Column *column = table ? table_column(table, name_in(arguments[1]), &error) : NULL;
    g_autoptr(GBytes) vector = column && sqlite3_value_type(arguments[2]) != SQLITE_NULL
                                   ? vector_from_sql(arguments[2], &error)
                                   : NULL;
    if (!column || error) {
        function_fail(context, "vector_distance", error);
        return;
    }

    int64_t limit = count_in(arguments[4]);
    int64_t offset = count_in(arguments[5]);
    Search search = {table, column, vector, (const char *)sqlite3_value_text(arguments[3]),
                     limit > 0 ? (uint64_t)limit + MAX(offset, 0) : UINT64_MAX};
    g_autoptr(GArray) hits = find(catalog, search, &error);
    if (error)
        sqlite3_result_error(context, error->message, -1);
    else if (hits)
        sqlite3_result_text(context, list_ids(hits), -1, g_free);
}

void nearest_register(Catalog *catalog, sqlite3 *db)
{
    sqlite3_create_function(db, NEAREST_NAME, 6,
                            SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY, catalog,
                            nearest, NULL, NULL);
}
