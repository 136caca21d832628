/* row_builder.c - keeps a reader for each planned column, and puts their values together. */
#include "import/columns/row_builder.h"

#include "import/columns/blob_column.h"
#include "import/columns/value_column.h"

#include <inttypes.h>

/* One of the two readers is NULL. */
typedef struct {
    PlannedColumn *planned;
    ValueColumn *values;
    BlobColumn *blobs;
} ColumnReader;

struct RowBuilder {
    GArray *plan;    /* of PlannedColumn */
    GArray *readers; /* of ColumnReader */
    GArray *columns; /* of Column, which borrow their names from the plan */
    bool has_started;
    uint64_t rows; /* built so far */
    Value *values;
    GArray *blobs; /* of BlobValue */
};

static void reader_clear(void *data)
{
    ColumnReader *reader = data;
    g_clear_pointer(&reader->values, value_column_free);
    g_clear_pointer(&reader->blobs, blob_column_free);
}

RowBuilder *row_builder_new(Field *root, const CursorMethods *methods, const RowOptions *options,
                            GError **error)
{
    GArray *plan = plan_columns(root, &options->plan, error);
    if (!plan)
        return NULL;
    RowBuilder *builder = g_new(RowBuilder, 1);
    *builder = (RowBuilder){
        .plan = plan,
        .readers = g_array_new(false, false, sizeof(ColumnReader)),
        .columns = g_array_new(false, false, sizeof(Column)),
        .values = g_new(Value, plan->len),
        .blobs = g_array_new(false, false, sizeof(BlobValue)),
    };
    g_array_set_clear_func(builder->readers, reader_clear);

    ResolverOptions resolving = {options->store, options->referrer, "row", !options->has_ext,
                                 options->confining};
    for (guint i = 0; i < plan->len; i++) {
        ColumnReader reader = {&g_array_index(plan, PlannedColumn, i)};
        if (reader.planned->kind >= PLAN_BLOB)
            reader.blobs = blob_column_new(plan, i, methods, &resolving);
        else
            reader.values = value_column_new(reader.planned, methods);
        g_array_append_val(builder->readers, reader);
    }
    return builder;
}

void row_builder_free(RowBuilder *builder)
{
    g_array_unref(builder->readers);
    g_array_unref(builder->columns);
    g_array_unref(builder->plan);
    g_array_unref(builder->blobs);
    g_free(builder->values);
    g_free(builder);
}

static ColumnReader *reader_at(const RowBuilder *builder, guint index)
{
    return &g_array_index(builder->readers, ColumnReader, index);
}

void row_builder_start(RowBuilder *builder, const void *batch, uint64_t row_count)
{
    for (guint i = 0; i < builder->readers->len; i++) {
        const ColumnReader *reader = reader_at(builder, i);
        if (reader->values && !builder->has_started)
            value_column_infer_type(reader->values, batch, row_count);
        if (reader->blobs)
            blob_column_start(reader->blobs, batch, row_count);
        else
            value_column_start(reader->values, batch);
    }
    builder->has_started = true;
}

const GArray *row_builder_columns(RowBuilder *builder)
{
    g_array_set_size(builder->columns, 0);
    for (guint i = 0; i < builder->readers->len; i++)
        g_array_append_val(builder->columns, reader_at(builder, i)->planned->column);
    return builder->columns;
}

static bool read_value(RowBuilder *builder, const ColumnReader *reader, Value *value,
                       GError **error)
{
    if (reader->blobs ? blob_column_read(reader->blobs, builder->blobs, value, error)
                      : value_column_read(reader->values, value, error))
        return true;
    if (!reader->blobs)
        g_prefix_error(error, "row %" PRIu64 ": ", builder->rows);
    g_prefix_error(error, "column %s, ", reader->planned->column.name);
    return false;
}

bool row_builder_next(RowBuilder *builder, BuiltRow *row, GError **error)
{
    Value *values = builder->values;
    guint count = builder->readers->len;
    g_array_set_size(builder->blobs, 0);
    for (guint i = 0; i < count; i++)
        if (!read_value(builder, reader_at(builder, i), &values[i], error))
            return false;

    /* The array has stopped growing, so pointers into it will stay good. */
    BlobValue *blobs = (BlobValue *)builder->blobs->data;
    for (size_t i = 0, first = 0; i < count; first += values[i++].blob_count)
        if (values[i].blob_count > 0)
            values[i].blobs = blobs + first;
    *row = (BuiltRow){{values, count}, blobs, builder->blobs->len};
    builder->rows++;
    return true;
}
