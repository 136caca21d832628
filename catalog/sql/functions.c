#include "catalog/sql/functions.h"

#include "catalog/db/connection.h"
#include "catalog/db/query.h"
#include "catalog/db/schema.h"
#include "catalog/db/sql_function.h"
#include "catalog/sql/changes.h"
#include "catalog/sql/fetch_functions.h"
#include "catalog/sql/operand.h"
#include "catalog/vector/nearest.h"
#include "catalog/vector/vector.h"

GHashTable *functions_list(Catalog *catalog, FunctionKind kind, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(Query) query = query_start(catalog, "PRAGMA function_list", NULL);
    while (query_next(&query)) {
        bool is_scalar = g_strcmp0(query_text(&query, 2), "s") == 0;
        if (!is_scalar || (kind == FUNCTIONS_PURE && (query_int(&query, 5) & SQLITE_DETERMINISTIC)))
            g_hash_table_add(names, query_string(&query, 0));
    }
    return query_ok(&query, error) ? g_steal_pointer(&names) : NULL;
}

typedef enum {
    ASK_SIZE,
    ASK_KIND,
    ASK_URI,
    ASK_OFFSET,
    ASK_LENGTH,
    ASK_CODEC,
    ASK_TARGET,
} Question;

static const char *const names[] = {
    [ASK_SIZE] = "blob_size",     [ASK_KIND] = "blob_kind",     [ASK_URI] = "blob_uri",
    [ASK_OFFSET] = "blob_offset", [ASK_LENGTH] = "blob_length", [ASK_CODEC] = "blob_codec",
    [ASK_TARGET] = "blob_target",
};

typedef struct {
    Catalog *catalog;
    Question question;
} Function;

static bool give_target(sqlite3_context *context, Catalog *catalog, Operand *operand,
                        GError **error)
{
    if (!operand_complete(catalog, operand, error))
        return false;
    if (operand->kind != OPERAND_VIEW)
        return true;
    char *text = view_describe(catalog, operand->target, error);
    sqlite3_result_text(context, text, -1, g_free);
    return text != NULL;
}

/* What does not apply to the blob is null. */
static void answer(sqlite3_context *context, int, sqlite3_value **arguments)
{
    const Function *function = sqlite3_user_data(context);
    Question question = function->question;
    function_keep_reading(context, function->catalog);
    g_auto(Operand) operand = {};
    g_autoptr(GError) error = NULL;
    if (!operand_from_sql(function->catalog, arguments[0], &operand, &error) ||
        (question == ASK_TARGET && !give_target(context, function->catalog, &operand, &error)))
        function_fail(context, names[question], error);
    if (!operand.has_value)
        return;

    const Descriptor *value = &operand.blob.descriptor;
    bool has_range = descriptor_has_range(value);
    if (question == ASK_SIZE)
        sqlite3_result_int64(context, (int64_t)value->length);
    else if (question == ASK_KIND)
        sqlite3_result_text(context, blob_kind(function->catalog, &operand.blob), -1,
                            SQLITE_STATIC);
    else if (question == ASK_URI && value->object)
        sqlite3_result_text(context, value->object->uri, -1, SQLITE_TRANSIENT);
    else if (question == ASK_OFFSET && has_range)
        sqlite3_result_int64(context, (int64_t)value->offset);
    else if (question == ASK_LENGTH && has_range)
        sqlite3_result_int64(context, (int64_t)value->stored);
    else if (question == ASK_CODEC && value->codec != CODEC_NONE)
        sqlite3_result_text(context, codec_name(value->codec), -1, SQLITE_STATIC);
}

void functions_register(Catalog *catalog, sqlite3 *db)
{
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Function function = {catalog, (Question)i};
        sqlite3_create_function_v2(db, names[i], 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                   g_memdup2(&function, sizeof function), answer, NULL, NULL,
                                   g_free);
    }
    fetch_functions_register(catalog, db);
    vector_register(db);
    nearest_register(catalog, db);
    changes_register(catalog, db);
}

/* Views are made on demand, since a mount's connections never need them. */
sqlite3 *catalog_db(Catalog *catalog)
{
    if (!catalog->has_functions)
        functions_register(catalog, catalog->db);
    catalog->has_functions = true;

    /* Without its view, a query of a table fails. */
    g_autoptr(GError) error = NULL;
    if (!schema_pin_views(catalog, &error))
        g_warning("%s", error->message);
    return catalog->db;
}
