#include "catalog/vector/vector.h"

#include "base/error.h"
#include "catalog/db/sql_function.h"

#include <math.h>
#include <string.h>

#define SPACES " \t\r\n"

static GBytes *parse(const char *text, GError **error)
{
    g_autoptr(GByteArray) floats = g_byte_array_new();
    const char *at = text + strspn(text, SPACES);
    for (char separator = '['; *at == separator; separator = ',') {
        char *end;
        float number = (float)g_ascii_strtod(at + 1, &end);
        if (end == at + 1 || !isfinite(number))
            break;
        g_byte_array_append(floats, (const uint8_t *)&number, sizeof number);
        at = end + strspn(end, SPACES);
    }
    if (floats->len > 0 && at[0] == ']' && at[1 + strspn(at + 1, SPACES)] == '\0')
        return g_byte_array_free_to_bytes(g_steal_pointer(&floats));
    fail(error, ERROR_INVALID, "'%.40s' is not a vector of finite numbers, such as '[1, 0.5]'",
         text);
    return NULL;
}

typedef struct {
    const uint8_t *bytes; /* need not be aligned */
    size_t size;
} Floats;

static bool view_bytes(sqlite3_value *value, Floats *floats, GError **error)
{
    floats->bytes = sqlite3_value_blob(value);
    floats->size = (size_t)sqlite3_value_bytes(value);
    return (floats->size > 0 && floats->size % sizeof(float) == 0) ||
           fail(error, ERROR_INVALID, "%zu bytes are not a vector of float32", floats->size);
}

GBytes *vector_from_sql(sqlite3_value *value, GError **error)
{
    if (sqlite3_value_type(value) != SQLITE_BLOB)
        return parse((const char *)sqlite3_value_text(value), error);
    Floats floats;
    return view_bytes(value, &floats, error) ? g_bytes_new(floats.bytes, floats.size) : NULL;
}

/* A compiler may not reorder a sum of floats, so the lanes are spelt out. */
typedef float Lanes __attribute__((vector_size(16)));

typedef struct {
    Lanes product, a_square, b_square;
} Sums;

static inline void add(Sums *sums, const uint8_t *a, const uint8_t *b, size_t size,
                       bool of_difference)
{
    Lanes x = {};
    Lanes y = {};
    memcpy(&x, a, size);
    memcpy(&y, b, size);
    if (of_difference) {
        sums->product += (x - y) * (x - y);
    } else {
        sums->product += x * y;
        sums->a_square += x * x;
        sums->b_square += y * y;
    }
}

static inline Sums sum_up(Floats a, Floats b, bool of_difference)
{
    const size_t step = sizeof(Lanes);
    Sums even = {};
    Sums odd = {};
    size_t at = 0;
    for (; at + 2 * step <= a.size; at += 2 * step) {
        add(&even, a.bytes + at, b.bytes + at, step, of_difference);
        add(&odd, a.bytes + at + step, b.bytes + at + step, step, of_difference);
    }
    Sums rest = {};
    for (; at < a.size; at += sizeof(float))
        add(&rest, a.bytes + at, b.bytes + at, sizeof(float), of_difference);
    return (Sums){even.product + odd.product + rest.product,
                  even.a_square + odd.a_square + rest.a_square,
                  even.b_square + odd.b_square + rest.b_square};
}

static double total(Lanes lanes)
{
    return (double)lanes[0] + lanes[1] + lanes[2] + lanes[3];
}

double vector_length(const uint8_t *floats, size_t width)
{
    Floats vector = {floats, width * sizeof(float)};
    return sqrt(total(sum_up(vector, vector, false).product));
}

bool vector_metric(const char *name, Metric *metric, GError **error)
{
    static const char *const names[] = {
        [METRIC_COSINE] = "cosine", [METRIC_L2] = "l2", [METRIC_DOT] = "dot"};
    for (*metric = 0; *metric < G_N_ELEMENTS(names); ++*metric)
        if (!name || g_ascii_strcasecmp(name, names[*metric]) == 0)
            return true;
    return fail(error, ERROR_INVALID, "the metric '%s' is not cosine, l2 or dot", name);
}

static bool measure(Floats a, Floats b, const char *name, double *distance, GError **error)
{
    Metric metric;
    if (!vector_metric(name, &metric, error))
        return false;
    if (a.size != b.size)
        return fail(error, ERROR_INVALID, "one vector has %zu numbers, and the other %zu",
                    a.size / sizeof(float), b.size / sizeof(float));
    if (metric == METRIC_COSINE) {
        Sums sums = sum_up(a, b, false);
        double lengths = sqrt(total(sums.a_square) * total(sums.b_square));
        *distance = lengths == 0 ? 1 : 1 - total(sums.product) / lengths;
    } else if (metric == METRIC_L2) {
        *distance = sqrt(total(sum_up(a, b, true).product));
    } else {
        *distance = -total(sum_up(a, b, false).product);
    }
    return true;
}

/* Text is parsed once a statement if it is constant. `parsed` gets what must then be kept. */
static bool view_argument(sqlite3_context *context, sqlite3_value **arguments, int index,
                          Floats *floats, GBytes **parsed, GError **error)
{
    if (sqlite3_value_type(arguments[index]) == SQLITE_BLOB)
        return view_bytes(arguments[index], floats, error);
    GBytes *bytes = sqlite3_get_auxdata(context, index);
    if (!bytes && !(bytes = *parsed = vector_from_sql(arguments[index], error)))
        return false;
    floats->bytes = g_bytes_get_data(bytes, &floats->size);
    return true;
}

/* A missing vector is infinitely far. Null would sort first, and so pass for the nearest. */
static void vector_distance(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const char *metric = count > 2 ? (const char *)sqlite3_value_text(arguments[2]) : NULL;
    double distance = INFINITY;
    Floats a = {};
    Floats b = {};
    GBytes *parsed[2] = {};
    g_autoptr(GError) error = NULL;
    if (sqlite3_value_type(arguments[0]) == SQLITE_NULL ||
        sqlite3_value_type(arguments[1]) == SQLITE_NULL ||
        (view_argument(context, arguments, 0, &a, &parsed[0], &error) &&
         view_argument(context, arguments, 1, &b, &parsed[1], &error) &&
         measure(a, b, metric, &distance, &error)))
        sqlite3_result_double(context, isnan(distance) ? INFINITY : distance);
    else
        function_fail(context, "vector_distance", error);

    for (int i = 0; i < 2; i++)
        if (parsed[i])
            sqlite3_set_auxdata(context, i, parsed[i], (GDestroyNotify)g_bytes_unref);
}

void vector_register(sqlite3 *db)
{
    for (int count = 2; count <= 3; count++)
        sqlite3_create_function(db, "vector_distance", count, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                NULL, vector_distance, NULL, NULL);
}
