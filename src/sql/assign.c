#include "sql/assign.h"

#include "base/json.h"
#include "catalog/db/handle_tag.h"
#include "catalog/db/query.h"
#include "catalog/sql/fetch_rewrite.h"
#include "catalog/sql/operand.h"
#include "catalog/vector/vector.h"
#include "import/scan/ext.h"

#include <math.h>

struct Assigner {
    Access *access;
    const Table *table;
    Assignment *row;
    GPtrArray *vectors;  /* of GBytes */
    GPtrArray *contents; /* of sqlite3_value: what was fetched */
    GPtrArray *lists;    /* of GArray of BlobValue, one for each blob column */
    GStringChunk *strings;
};

Assigner *assigner_new(Access *access, const Table *table)
{
    Assigner *assigner = g_new(Assigner, 1);
    *assigner = (Assigner){
        .access = access,
        .table = table,
        .row = g_new0(Assignment, table->columns->len),
        .vectors = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .contents = g_ptr_array_new_with_free_func((GDestroyNotify)sqlite3_value_free),
        .lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
        .strings = g_string_chunk_new(64),
    };
    return assigner;
}

void assigner_free(Assigner *assigner)
{
    g_ptr_array_unref(assigner->vectors);
    g_ptr_array_unref(assigner->contents);
    g_ptr_array_unref(assigner->lists);
    g_string_chunk_free(assigner->strings);
    g_free(assigner->row);
    g_free(assigner);
}

void assigner_reset(Assigner *assigner)
{
    g_ptr_array_set_size(assigner->vectors, 0);
    g_ptr_array_set_size(assigner->contents, 0);
    g_ptr_array_set_size(assigner->lists, 0);
    g_string_chunk_clear(assigner->strings);
    memset(assigner->row, 0, assigner->table->columns->len * sizeof *assigner->row);
}

const Assignment *assigner_row(const Assigner *assigner)
{
    return assigner->row;
}

const Column *assigner_find_missing(const Assigner *assigner, sqlite3_value **values)
{
    const Table *table = assigner->table;
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        if ((column->is_required || table_has_key(table, column)) && values[i] &&
            sqlite3_value_type(values[i]) == SQLITE_NULL)
            return column;
    }
    return NULL;
}

/* As SQLite's affinities do: what converts without loss is converted, and the rest is kept. */
static Value with_type(sqlite3_value *given, ColumnType type)
{
    if (type == COLUMN_INTEGER || type == COLUMN_REAL)
        sqlite3_value_numeric_type(given);
    Value value = value_from_sql(given);
    if (type == COLUMN_REAL && value.type == VALUE_INTEGER)
        return value_real((double)value.integer);
    if (type == COLUMN_INTEGER && value.type == VALUE_REAL && fabs(value.real) < 0x1p53 &&
        value.real == trunc(value.real))
        return value_integer((int64_t)value.real);
    if (type == COLUMN_TEXT && (value.type == VALUE_INTEGER || value.type == VALUE_REAL)) {
        const char *text = (const char *)sqlite3_value_text(given);
        return value_text(text, strlen(text));
    }
    return value;
}

static bool take_vector(Assigner *assigner, const Column *column, sqlite3_value *given,
                        Value *value, GError **error)
{
    GBytes *floats = vector_from_sql(given, error);
    if (!floats)
        return false;
    g_ptr_array_add(assigner->vectors, floats);
    *value = (Value){VALUE_BYTES};
    value->bytes = g_bytes_get_data(floats, &value->size);
    return value->size == column->width * sizeof(float) ||
           fail(error, ERROR_INVALID, "a VECTOR(%u) cannot take %zu numbers", column->width,
                value->size / sizeof(float));
}

/* An ordinary column stores what a handle stands for. */
static sqlite3_value *resolve(Assigner *assigner, sqlite3_value *given, GError **error)
{
    const char *text = operand_text(given);
    if (!handle_tag_occurs(text))
        return given;
    g_auto(Query) query =
        query_start(assigner->access->catalog, "SELECT " FETCH_BYTES "(?2)", ARGS(arg_text(text)));
    if (!query_next(&query)) {
        query_ok(&query, error);
        return NULL;
    }
    sqlite3_value *content = sqlite3_value_dup(sqlite3_column_value(query.statement, 0));
    if (!content)
        g_error("out of memory");
    g_ptr_array_add(assigner->contents, content);
    return content;
}

static bool take_plain(Assigner *assigner, const Column *column, sqlite3_value *given,
                       Assignment *out, GError **error)
{
    given = resolve(assigner, given, error);
    if (!given)
        return false;
    int type = sqlite3_value_type(given);
    if (column->type == COLUMN_TEXT && column->has_files && type == SQLITE_BLOB)
        return fail(error, ERROR_INVALID, "its files are text; write CAST(... AS TEXT)");
    if (column->type == COLUMN_VECTOR && type != SQLITE_NULL)
        return take_vector(assigner, column, given, &out->value, error);
    out->value = with_type(given, column->type);
    return true;
}

static bool check_kind(const Column *column, OperandKind kind, GError **error)
{
    bool is_raw = kind == OPERAND_BYTES || kind == OPERAND_FILE;
    if (column->holds == HOLDS_REFERENCES && is_raw)
        return fail(error, ERROR_INVALID,
                    "a BLOB_REF holds no bytes of its own; give it blob_ref(), or a blob of "
                    "another column");
    if (column->holds == HOLDS_VIEWS && (is_raw || kind == OPERAND_REFERENCE))
        return fail(error, ERROR_INVALID,
                    "a BLOB_VIEW takes blob_view(), or a blob of another column");
    return true;
}

/* A value that would cost a request is not looked into. */
static const char *find_ext(Assigner *assigner, const Operand *operand)
{
    if (operand->ext)
        return g_string_chunk_insert_const(assigner->strings, operand->ext);
    const Descriptor *value = &operand->blob.descriptor;
    uint8_t start[EXT_SNIFF_BYTES];
    Read read = {value, .length = MIN(value->length, sizeof start), .out = start};
    bool is_near = !operand->blob.id && (!value->object || uri_is_local(value->object->uri));
    return is_near && reader_read(session_reader(assigner->access->session), &read, NULL)
               ? ext_from_bytes(start, read.length)
               : NULL;
}

/* A pack that was still being written when the handle was made may have been sealed since. */
static bool refresh(Catalog *catalog, Operand *operand, GError **error)
{
    if (!operand->blob.id || !operand->blob.descriptor.object ||
        !operand->blob.descriptor.object->managed)
        return true;
    blob_clear(&operand->blob);
    return blob_get(catalog, operand->blob.id, &operand->blob, error);
}

/* Appends the operand's blob, if it has one. */
static bool take_operand(Assigner *assigner, const Column *column, Operand *operand,
                         const char *key, GArray *blobs, GError **error)
{
    Access *access = assigner->access;
    if (!check_kind(column, operand->kind, error) || !refresh(access->catalog, operand, error) ||
        !operand_complete(access->catalog, operand, error))
        return false;
    if (!operand->has_value)
        return true;

    BlobValue blob = {.ext = find_ext(assigner, operand),
                      .key = key ? g_string_chunk_insert(assigner->strings, key) : NULL};
    if (operand->kind != OPERAND_BYTES && operand->kind != OPERAND_FILE)
        blob.descriptor = descriptor_copy(&operand->blob.descriptor);
    else if (!packer_store(access->packer, assigner->table, &operand->blob.descriptor,
                           &blob.descriptor, error))
        return false;
    g_array_append_val(blobs, blob);
    return true;
}

static bool take_element(Assigner *assigner, const Column *column, const char *key,
                         const json_t *element, GArray *blobs, GError **error)
{
    if (json_is_null(element))
        return true;
    g_auto(Operand) operand = {};
    return operand_from_handle(assigner->access->catalog,
                               json_is_string(element) ? json_string_value(element) : "", &operand,
                               error) &&
           take_operand(assigner, column, &operand, key, blobs, error);
}

static bool take_list(Assigner *assigner, const Column *column, const char *text, GArray *blobs,
                      GError **error)
{
    g_autoptr(json_t) list = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    if (!list)
        return fail(error, ERROR_INVALID,
                    "a BLOB_LIST takes json_array() or json_object() of blobs, each under a key of "
                    "its own");
    for (size_t i = 0; i < json_array_size(list); i++) {
        g_autofree char *key = g_strdup_printf("%zu", i);
        if (!take_element(assigner, column, key, json_array_get(list, i), blobs, error))
            return false;
    }
    for (void *each = json_object_iter(list); each; each = json_object_iter_next(list, each))
        if (!take_element(assigner, column, json_object_iter_key(each),
                          json_object_iter_value(each), blobs, error))
            return false;
    return true;
}

static bool take_single(Assigner *assigner, const Column *column, sqlite3_value *given,
                        GArray *blobs, ViewTarget *target, GError **error)
{
    if (handle_tag_is_text(operand_text(given)))
        return fail(error, ERROR_INVALID,
                    "holds no text; for text as bytes, write CAST(... AS BLOB)");
    g_auto(Operand) operand = {};
    if (!operand_from_sql(assigner->access->catalog, given, &operand, error) ||
        !take_operand(assigner, column, &operand, NULL, blobs, error))
        return false;
    *target = operand.target;
    return column->holds != HOLDS_VIEWS || !target->column ||
           view_look(assigner->access->catalog, *target, &(TargetState){}, error);
}

static bool take_blob(Assigner *assigner, const Column *column, sqlite3_value *given,
                      Assignment *out, GError **error)
{
    if (sqlite3_value_type(given) == SQLITE_NULL)
        return true;
    GArray *blobs = g_array_new(false, false, sizeof(BlobValue));
    g_array_set_clear_func(blobs, blob_value_clear);
    g_ptr_array_add(assigner->lists, blobs);
    if (column->type == COLUMN_BLOB_LIST
            ? !take_list(assigner, column, (const char *)sqlite3_value_text(given), blobs, error)
            : !take_single(assigner, column, given, blobs, &out->target, error))
        return false;
    out->value = value_blobs((const BlobValue *)blobs->data, blobs->len);
    return true;
}

static bool take_columns(Assigner *assigner, sqlite3_value **values, bool of_blobs, GError **error)
{
    const Table *table = assigner->table;
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        if ((column->type >= COLUMN_BLOB) != of_blobs || !values[i])
            continue;
        assigner->row[i].is_given = true;
        if (!(of_blobs ? take_blob : take_plain)(assigner, column, values[i], &assigner->row[i],
                                                 error)) {
            g_prefix_error(error, "%s.%s: ", table->name, column->name);
            return false;
        }
    }
    return true;
}

bool assigner_take_plain(Assigner *assigner, sqlite3_value **values, GError **error)
{
    return take_columns(assigner, values, false, error);
}

bool assigner_take_blobs(Assigner *assigner, sqlite3_value **values, GError **error)
{
    return take_columns(assigner, values, true, error);
}
