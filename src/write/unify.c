/* unify.c - converts a shard's values to the types of the table's columns, or those to its own. */
#include "write/unify.h"

#include "base/number.h"
#include "catalog/db/column_type.h"
#include "write/classes.h"
#include "write/table_writer.h"

#include <math.h>
#include <string.h>

/* A real holds every integer up to this. */
#define MAX_EXACT 0x1p53

/* The JSON of a list that is empty, or has only nulls and such lists, has no other characters. */
#define BLANK_LIST_CHARACTERS "[],nul"

typedef enum {
    CONVERT_NOTHING,
    CONVERT_CLASS_NAME, /* the input lacks the column, which follows its label */
    CONVERT_NUMBER,     /* the input declares integers or reals */
    CONVERT_FLOATS,     /* its bytes are vectors, and its text is lists that are none */
    CONVERT_OTHER,      /* the table has vectors in the column, and the input has not */
    CONVERT_BLANK,      /* the table has blobs in the column, and the input's type is not known */
} Conversion;

typedef struct {
    Conversion conversion;
    TableColumn *column;
} Target;

struct Unifier {
    TableWriter *table;
    GArray *columns; /* of Column */
    GArray *targets; /* of Target, one for each of those */
    GArray *values;  /* of Value, the same */
    GStringChunk *names;
    Row row;
};

Unifier *unifier_new(TableWriter *table)
{
    Unifier *unifier = g_new(Unifier, 1);
    *unifier = (Unifier){
        .table = table,
        .columns = g_array_new(false, false, sizeof(Column)),
        .targets = g_array_new(false, false, sizeof(Target)),
        .values = g_array_new(false, false, sizeof(Value)),
        .names = g_string_chunk_new(64),
    };
    return unifier;
}

void unifier_free(Unifier *unifier)
{
    g_array_unref(unifier->columns);
    g_array_unref(unifier->targets);
    g_array_unref(unifier->values);
    g_string_chunk_free(unifier->names);
    g_free(unifier);
}

/* Whether any version of a row has a value that meets a condition on `value`. */
static bool has_value(TableWriter *table, const TableColumn *column, const char *condition,
                      bool *has, GError **error)
{
    if (!table_writer_flush(table, error))
        return false;
    g_autoptr(sqlite3_stmt) select =
        query_compile(table->draft->catalog, error,
                      "SELECT 1 FROM (SELECT v%lld AS value FROM rowfs_rows_%lld) WHERE %s",
                      column->column.id, table->id, condition);
    if (!select)
        return false;
    g_auto(Query) query = query_start_prepared(table->draft->catalog, select, NULL);
    *has = query_next(&query);
    return query_ok(&query, error);
}

static Value no_value(TableColumn *, const Value *)
{
    return (Value){};
}

/* A column that has had only nulls and empty lists takes the type of the first blobs to come. */
static bool adopt_blobs(TableWriter *table, TableColumn *column, ColumnType type, GError **error)
{
    bool is_known;
    if (!has_value(table, column,
                   type == COLUMN_BLOB ? "value NOT NULL"
                                       : "trim(value, '" BLANK_LIST_CHARACTERS "') <> '' OR "
                                         "value NOT LIKE '[%'",
                   &is_known, error))
        return false;
    return is_known ||
           (column_set_convert(table->columns, column, column, "value NOT NULL", no_value, error) &&
            column_set_retype(table->columns, column, type, 0, error));
}

/* Reals that are all whole become integers: that is what writers make of integers with nulls. */
static bool adopt_integers(TableWriter *table, TableColumn *column, GError **error)
{
    return column->has_fractions ||
           (has_value(table, column, "value <> CAST(value AS INTEGER)", &column->has_fractions,
                      error) &&
            (column->has_fractions ||
             column_set_retype(table->columns, column, COLUMN_INTEGER, 0, error)));
}

/* A name means two columns where it has been both a list of blobs and something else. */
static TableColumn *find_stored(const ColumnSet *columns, const Column *given)
{
    TableColumn *found = NULL;
    for (guint i = 0; i < columns->all->len; i++) {
        TableColumn *column = column_set_at(columns, i);
        bool is_list = column->column.type == COLUMN_BLOB_LIST;
        if (g_ascii_strcasecmp(column->given_name, given->name) == 0 &&
            (is_list ? given->type >= COLUMN_BLOB_LIST : !found))
            found = column;
    }
    return found;
}

static bool is_number(ColumnType type)
{
    return type == COLUMN_INTEGER || type == COLUMN_REAL;
}

static Conversion choose_conversion(const Column *given, const Column *stored)
{
    if (given->is_class_name)
        return CONVERT_CLASS_NAME;
    if (given->type == COLUMN_UNKNOWN && stored->type >= COLUMN_BLOB)
        return CONVERT_BLANK;
    if (is_number(given->type) && is_number(stored->type))
        return CONVERT_NUMBER;
    if (given->type == COLUMN_UNKNOWN ||
        (given->type == COLUMN_VECTOR && stored->type <= COLUMN_VECTOR))
        return CONVERT_FLOATS;
    return stored->type == COLUMN_VECTOR && !column_has_files(given) ? CONVERT_OTHER
                                                                     : CONVERT_NOTHING;
}

/* A column whose values get converted is declared with the type that the table has. */
static bool declare_one(Unifier *unifier, Column *given, GError **error)
{
    TableWriter *table = unifier->table;
    TableColumn *found = find_stored(table->columns, given);
    Column fresh = {.type = given->type == COLUMN_UNKNOWN ? COLUMN_ANY : given->type,
                    .width = given->width};
    const Column *stored = found ? &found->column : &fresh;
    if (found && !stored->is_own) {
        bool has_blobs = given->type == COLUMN_BLOB || given->type == COLUMN_BLOB_LIST;
        if ((has_blobs && !column_has_files(stored) &&
             !adopt_blobs(table, found, given->type, error)) ||
            (given->type == COLUMN_INTEGER && stored->type == COLUMN_REAL &&
             !adopt_integers(table, found, error)))
            return false;
    }

    Target target = {choose_conversion(given, stored)};
    g_array_append_val(unifier->targets, target);
    if (target.conversion > CONVERT_CLASS_NAME) {
        given->type = stored->type;
        given->width = stored->width;
    }
    return true;
}

/* The rows that came before the names were tested without them, and cannot be had again. */
static bool check_condition(const Unifier *unifier, const Column *name, const InputSpec *input,
                            GError **error)
{
    const TableWriter *table = unifier->table;
    bool is_late = name->is_class_name && table->input.first_input && input->where &&
                   !find_stored(table->columns, name) && find_stored(table->columns, name - 1);
    return !is_late || !strcasestr(input->where, name->name) ||
           fail(error, ERROR_UNSUPPORTED,
                "--where '%s': the objects before %s have no class names; test %s instead",
                input->where, input->object->uri, name[-1].name);
}

bool unifier_declare(Unifier *unifier, InputSpec *input, GError **error)
{
    ColumnSet *columns = unifier->table->columns;
    GArray *all = g_array_set_size(unifier->columns, 0);
    g_array_set_size(unifier->targets, 0);
    classes_add_name_columns(columns, input->columns, input->column_count, all, unifier->names);
    Column *given = (Column *)all->data;
    bool has_classes = false;
    for (guint i = 0; i < all->len; i++) {
        has_classes |= given[i].class_names != NULL;
        if (!check_condition(unifier, &given[i], input, error) ||
            !declare_one(unifier, &given[i], error))
            return false;
    }

    g_autofree guint *places = g_new(guint, all->len);
    if ((has_classes && !table_writer_flush(unifier->table, error)) ||
        !column_set_match(columns, given, all->len, places, error) ||
        !classes_store(columns, all, places, input->object->uri, error))
        return false;
    for (guint i = 0; i < all->len; i++)
        g_array_index(unifier->targets, Target, i).column = column_set_at(columns, places[i]);
    g_array_set_size(unifier->values, all->len);
    input->columns = given;
    input->column_count = all->len;
    return true;
}

/* The first fraction makes a column of integers one of reals, unless that would round any. */
static bool convert_number(TableWriter *table, TableColumn *column, Value *value, GError **error)
{
    ColumnType type = column->column.type;
    if (type == COLUMN_REAL && value->type == VALUE_INTEGER &&
        fabs((double)value->integer) < MAX_EXACT)
        *value = value_real((double)value->integer);
    if (type != COLUMN_INTEGER || value->type != VALUE_REAL || isnan(value->real))
        return true;
    if (value->real == trunc(value->real) && fabs(value->real) < 0x1p63) {
        *value = value_integer((int64_t)value->real);
        return true;
    }
    if (column->has_fractions || column->column.is_own)
        return true;
    bool would_round;
    column->has_fractions = true;
    return has_value(table, column,
                     "typeof(value) = 'integer' AND value NOT BETWEEN -(1 << 53) AND 1 << 53",
                     &would_round, error) &&
           (would_round || column_set_retype(table->columns, column, COLUMN_REAL, 0, error));
}

static Value floats_as_json(TableColumn *column, const Value *vector)
{
    GString *json = g_string_assign(column->buffer, "[");
    for (size_t i = 0; i + sizeof(float) <= vector->size; i += sizeof(float)) {
        float number;
        memcpy(&number, (const char *)vector->bytes + i, sizeof number);
        append_real(i > 0 ? g_string_append_c(json, ',') : json, number);
    }
    g_string_append_c(json, ']');
    return value_text(json->str, json->len);
}

/* A column holds vectors while all its lists have one length. From the first that differs it holds
 * JSON, in the earlier rows too. */
static bool convert_floats(TableWriter *table, const Target *target, Value *value, GError **error)
{
    TableColumn *column = target->column;
    bool is_vector = value->type == VALUE_BYTES && target->conversion == CONVERT_FLOATS;
    uint32_t width = is_vector ? value->size / sizeof(float) : 0;
    if (column->column.type == COLUMN_VECTOR) {
        if (width == column->column.width)
            return true;
        column->has_values = true;
        if (!table_writer_flush(table, error) ||
            !column_set_convert(table->columns, column, column, "typeof(value) = 'blob'",
                                floats_as_json, error) ||
            !column_set_retype(table->columns, column, COLUMN_TEXT, 0, error))
            return false;
    } else if (is_vector && !column->has_values && !column->column.is_own) {
        if (!has_value(table, column, "value NOT NULL", &column->has_values, error))
            return false;
        if (!column->has_values)
            return column_set_retype(table->columns, column, COLUMN_VECTOR, width, error);
    }
    if (is_vector)
        *value = floats_as_json(column, value);
    return true;
}

static bool convert(TableWriter *table, const Target *target, Value *value, GError **error)
{
    switch (value->type == VALUE_NULL ? CONVERT_NOTHING : target->conversion) {
    case CONVERT_NUMBER:
        return convert_number(table, target->column, value, error);
    case CONVERT_FLOATS:
    case CONVERT_OTHER:
        return convert_floats(table, target, value, error);
    case CONVERT_BLANK:
        if (value->type == VALUE_BYTES)
            return fail(error, ERROR_INVALID, "column %s holds blobs, but %s has floats in it",
                        target->column->column.name, table->input.uri);
        *value = (Value){};
        return true;
    default:
        return true;
    }
}

bool unifier_convert(Unifier *unifier, const Row **row, GError **error)
{
    const Row *given = *row;
    const Target *targets = (const Target *)unifier->targets->data;
    Value *values = (Value *)unifier->values->data;
    guint count = 0;
    for (size_t next = 0; count < unifier->targets->len; count++) {
        const Target *target = &targets[count];
        if (target->conversion == CONVERT_CLASS_NAME) {
            values[count] = classes_name(target[-1].column, &values[count - 1]);
            continue;
        }
        if (next == given->count)
            break;
        values[count] = given->values[next++];
        if (!convert(unifier->table, target, &values[count], error))
            return false;
    }
    unifier->row = *given;
    unifier->row.values = values;
    unifier->row.count = count;
    *row = &unifier->row;
    return true;
}
