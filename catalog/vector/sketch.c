#include "catalog/vector/sketch.h"

#include "catalog/db/query.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define BLOCK_BYTES (512 << 10)
#define MAX_BLOCK_SIZE 1024

/* Within these no sum of squares overflows, or loses to underflow. */
#define LEAST_PEAK 1e-15F
#define GREATEST_PEAK 1e15F

/* In steps: a half, and what the division may add. */
#define MAX_ROUNDING 0.501

/* At -O2 a loop is vectorised only if it leaves no remainder, so each here comes in two parts. */
#define WHOLE_LANES(count) ((count) & ~(size_t)31)

/* A choice among clones is made before ThreadSanitizer has started. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define WIDE __attribute__((target_clones("avx2", "default")))
#else
#define WIDE
#endif

/* An int8 follows for each number: the nearest multiple of `step`. */
typedef struct {
    uint32_t place;
    float step; /* NaN: the vector has to be measured */
    float length;
} Head;

struct Probe {
    Metric metric;
    size_t width;
    double step, length;
    double blur; /* the most that rounding moves a product, in steps of the sketch */
    int16_t numbers[];
};

size_t sketch_size(const Column *column)
{
    return sizeof(Head) + column->width;
}

int64_t sketch_block_size(const Column *column)
{
    return column->type == COLUMN_VECTOR && !column->has_files
               ? (int64_t)MIN(BLOCK_BYTES / sketch_size(column), MAX_BLOCK_SIZE)
               : 0;
}

static inline float float_at(const uint8_t *floats, size_t index)
{
    float number;
    memcpy(&number, floats + index * sizeof number, sizeof number);
    return number;
}

/* These bits are ordered as the magnitudes are, with NaN above all. */
static inline int32_t magnitude_at(const uint8_t *floats, size_t index)
{
    int32_t bits;
    memcpy(&bits, floats + index * sizeof bits, sizeof bits);
    return bits & INT32_MAX;
}

/* The step of which the greatest number is `steps`; NaN if that is out of range. */
WIDE static float choose_step(const uint8_t *floats, size_t width, int steps)
{
    int32_t bits = 0;
    for (size_t i = 0; i < WHOLE_LANES(width); i++)
        bits = MAX(bits, magnitude_at(floats, i));
    for (size_t i = WHOLE_LANES(width); i < width; i++)
        bits = MAX(bits, magnitude_at(floats, i));
    float peak = float_at((const uint8_t *)&bits, 0);
    return peak == 0 || (peak > LEAST_PEAK && peak < GREATEST_PEAK) ? peak / (float)steps : NAN;
}

static inline int in_steps(float number, float step)
{
    return (int)(number / step + copysignf(0.5F, number));
}

WIDE static void round_all(const uint8_t *restrict floats, size_t width, float step,
                           int8_t *restrict numbers)
{
    for (size_t i = 0; i < WHOLE_LANES(width); i++)
        numbers[i] = (int8_t)in_steps(float_at(floats, i), step);
    for (size_t i = WHOLE_LANES(width); i < width; i++)
        numbers[i] = (int8_t)in_steps(float_at(floats, i), step);
}

WIDE static int32_t multiply(const int8_t *a, const int16_t *b, size_t width)
{
    int32_t sum = 0;
    for (size_t i = 0; i < WHOLE_LANES(width); i++)
        sum += a[i] * b[i];
    for (size_t i = WHOLE_LANES(width); i < width; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Of a query's row: a place, and a value that is not null. `sketch` is all zeros. */
static void draw(const Query *row, size_t width, uint8_t *sketch)
{
    Head head = {(uint32_t)query_int(row, 0), NAN, 0};
    bool is_bytes = sqlite3_column_type(row->statement, 1) == SQLITE_BLOB;
    const uint8_t *floats = sqlite3_column_blob(row->statement, 1);
    if (is_bytes && (size_t)sqlite3_column_bytes(row->statement, 1) == width * sizeof(float))
        head.step = choose_step(floats, width, INT8_MAX);
    if (head.step > 0) {
        head.length = (float)vector_length(floats, width);
        round_all(floats, width, head.step, (int8_t *)sketch + sizeof head);
    }
    memcpy(sketch, &head, sizeof head);
}

/* Leaves out the versions that were removed by commit `oldest`. */
static GBytes *draw_block(Catalog *catalog, const Table *table, const Column *column, int64_t block,
                          int64_t oldest, GError **error)
{
    int64_t size = sketch_block_size(column);
    g_autoptr(sqlite3_stmt) statement =
        query_compile(catalog, error,
                      "SELECT version - ?2, v%lld FROM rowfs_rows_%lld WHERE version >= ?2 AND "
                      "version < ?2 + ?3 AND coalesce(removed > ?4, 1)",
                      column->id, table->id);
    if (!statement)
        return NULL;
    g_autofree uint8_t *sketches = g_malloc0_n(size, sketch_size(column));
    size_t filled = 0;
    g_auto(Query) rows = query_start_prepared(
        catalog, statement, ARGS(arg_int(block * size + 1), arg_int(size), arg_int(oldest)));
    for (int64_t i = 0; i < size && query_next(&rows); i++) {
        if (!query_is_null(&rows, 1)) {
            draw(&rows, column->width, sketches + filled);
            filled += sketch_size(column);
        }
    }
    return query_ok(&rows, error) ? g_bytes_new_take(g_steal_pointer(&sketches), filled) : NULL;
}

static bool store_block(Catalog *catalog, const Table *table, const Column *column, int64_t block,
                        int64_t oldest, GError **error)
{
    g_autoptr(GBytes) sketches = draw_block(catalog, table, column, block, oldest, error);
    return sketches &&
           query_run(catalog,
                     g_bytes_get_size(sketches)
                         ? "REPLACE INTO rowfs_sketches VALUES (?2, ?3, ?4)"
                         : "DELETE FROM rowfs_sketches WHERE col = ?2 AND block = ?3",
                     ARGS(arg_int(column->id), arg_int(block), arg_bytes(sketches)), error);
}

/* `select` is the format, for the table's id, of a query for blocks. It is given ?2 `since`, ?3 the
 * size of a block, and ?4 the column. */
static bool store_blocks(Catalog *catalog, const Table *table, const char *select, int64_t since,
                         int64_t oldest, GError **error)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        int64_t size = sketch_block_size(column);
        if (!size)
            continue;
        g_autoptr(sqlite3_stmt) statement = query_compile(catalog, error, select, table->id);
        if (!statement)
            return false;
        g_auto(Query) blocks = query_start_prepared(
            catalog, statement, ARGS(arg_int(since), arg_int(size), arg_int(column->id)));
        while (query_next(&blocks))
            if (!store_block(catalog, table, column, query_int(&blocks, 0), oldest, error))
                return false;
        if (!query_ok(&blocks, error))
            return false;
    }
    return true;
}

bool sketch_extend(Catalog *catalog, const Table *table, int64_t known_version, GError **error)
{
    return store_blocks(catalog, table,
                        "WITH RECURSIVE filled (block) AS (SELECT max(?2, 0) / ?3 - 1 UNION ALL "
                        "SELECT block + 1 FROM filled, rowfs_rows_%lld WHERE version = "
                        "(block + 2) * ?3) SELECT block FROM filled LIMIT -1 OFFSET 1",
                        known_version, 0, error);
}

bool sketch_purge(Catalog *catalog, const Table *table, int64_t oldest, GError **error)
{
    return store_blocks(catalog, table,
                        "SELECT DISTINCT (version - 1) / ?3 AS stale FROM rowfs_rows_%lld WHERE "
                        "version > 0 AND removed <= ?2 AND first_input IS NOT NULL AND "
                        "stale IN (SELECT block FROM rowfs_sketches WHERE col = ?4)",
                        oldest, oldest, error);
}

bool sketch_count_blocks(Catalog *catalog, const Column *column, int64_t *count, GError **error)
{
    *count = 0;
    return !sketch_block_size(column) || query_one(catalog,
                                                   "SELECT max(block) + 1 FROM rowfs_sketches "
                                                   "WHERE col = ?2 AND block BETWEEN 0 AND 1 << 40",
                                                   ARGS(arg_int(column->id)), count, error);
}

/* Another machine may round the sum for a length otherwise. */
static bool agree(const uint8_t *stored, const uint8_t *drawn, size_t width)
{
    Head a, b;
    memcpy(&a, stored, sizeof a);
    memcpy(&b, drawn, sizeof b);
    return a.place == b.place && (a.step == b.step || (isnan(a.step) && isnan(b.step))) &&
           fabsf(a.length - b.length) <= b.length * (float)width * FLT_EPSILON / 2 &&
           memcmp(stored + sizeof a, drawn + sizeof b, width) == 0;
}

static bool fail_sketches(Catalog *catalog, const Table *table, const Column *column,
                          GError **error)
{
    return fail(error, ERROR_INVALID,
                "%s: the catalog is damaged: the sketches of %s.%s do not match its vectors, so a "
                "search may miss rows; copy the rows to a new table",
                catalog_path(catalog), table->name, column->name);
}

static bool check_block(Catalog *catalog, const Table *table, const Column *column, int64_t block,
                        GError **error)
{
    g_autoptr(GBytes) bytes = draw_block(catalog, table, column, block, 0, error);
    if (!bytes)
        return false;
    size_t size;
    const uint8_t *drawn = g_bytes_get_data(bytes, &size);

    g_auto(Query) query = query_start(
        catalog, "SELECT (SELECT sketches FROM rowfs_sketches WHERE col = ?2 AND block = ?3)",
        ARGS(arg_int(column->id), arg_int(block)));
    if (!query_next(&query))
        return query_ok(&query, error);
    const uint8_t *stored = sqlite3_column_blob(query.statement, 0);
    bool same = (size_t)sqlite3_column_bytes(query.statement, 0) == size;
    for (size_t at = 0; same && at < size; at += sketch_size(column))
        same = agree(stored + at, drawn + at, column->width);
    return same || fail_sketches(catalog, table, column, error);
}

static bool check_column(Catalog *catalog, const Table *table, const Column *column, GError **error)
{
    /* While this stays open, gc changes nothing that the others see. */
    g_auto(Query) versions =
        query_start_rows(catalog, "SELECT count(*) FROM rowfs_rows_%lld", table->id, NULL);
    query_next(&versions);
    int64_t blocks;
    if (!query_ok(&versions, error) || !sketch_count_blocks(catalog, column, &blocks, error))
        return false;
    if (blocks * sketch_block_size(column) > query_int(&versions, 0))
        return fail_sketches(catalog, table, column, error);
    for (int64_t block = 0; block < blocks; block++)
        if (!check_block(catalog, table, column, block, error))
            return false;
    return true;
}

bool sketch_check(Catalog *catalog, const Table *table, GError **error)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        if (sketch_block_size(column) && !check_column(catalog, table, column, error))
            return false;
    }
    return true;
}

Probe *probe_new(const Column *column, GBytes *vector, Metric metric)
{
    size_t width = column->width;
    size_t size;
    const uint8_t *floats = g_bytes_get_data(vector, &size);
    if (size != width * sizeof(float))
        return NULL;

    /* As fine as it can be while multiply() cannot overflow. */
    float step = choose_step(floats, width, (int)MIN(INT32_MAX / 128 / width, INT16_MAX));
    Probe *probe = g_malloc0(sizeof(Probe) + width * sizeof(int16_t));
    *probe = (Probe){metric, width, step, vector_length(floats, width)};
    for (size_t i = 0; i < width && step > 0; i++) {
        float number = float_at(floats, i);
        probe->numbers[i] = (int16_t)in_steps(number, step);
        probe->blur += MAX_ROUNDING * fabsf(number) +
                       INT8_MAX * fabs(number - probe->numbers[i] * probe->step);
    }
    return probe;
}

uint32_t sketch_place(const uint8_t *sketch)
{
    Head head;
    memcpy(&head, sketch, sizeof head);
    return head.place;
}

double sketch_least_distance(const uint8_t *sketch, const Probe *probe)
{
    Head head;
    memcpy(&head, sketch, sizeof head);
    int32_t steps = multiply((const int8_t *)sketch + sizeof head, probe->numbers, probe->width);
    double product = head.step * (steps * probe->step + probe->blur); /* at most */

    /* The lengths, and the distance that this must not pass, are sums of rounded floats. */
    double slack = (double)(probe->width + 16) * FLT_EPSILON;
    double lengths = head.length * probe->length;
    if (probe->metric == METRIC_DOT)
        return -product - slack * lengths;
    if (probe->metric == METRIC_COSINE)
        return lengths == 0 && product == 0 ? 1 : 1 - product / lengths - slack;
    double squares = (double)head.length * head.length + probe->length * probe->length;
    double square = squares * (1 - 2 * slack) - 2 * product;
    return square < 0 ? 0 : sqrt(square);
}
