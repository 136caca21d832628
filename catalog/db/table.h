/* table.h - what tables a catalog has, and what they are made of. No call here scans rows. */
#pragma once

#include "catalog/db/catalog.h"

/* SQLite allows 2000, and the catalog needs some. A column with files is stored as two. */
#define MAX_COLUMNS 1900

/* The numbers are stored in catalogs. */
typedef enum {
    COLUMN_ANY, /* ordinary values of no one type, kept as they come */
    COLUMN_INTEGER,
    COLUMN_REAL,
    COLUMN_TEXT,
    COLUMN_VECTOR,    /* `width` float32 values */
    COLUMN_BLOB,      /* one blob a row */
    COLUMN_BLOB_LIST, /* any number a row, each under a key: those of a list or map */
    COLUMN_UNKNOWN,   /* never stored: a shard has only nulls or empty lists to judge by */
} ColumnType;

/* What a COLUMN_BLOB takes. The numbers are stored in catalogs. */
typedef enum {
    HOLDS_ANY,
    HOLDS_REFERENCES,
    HOLDS_VIEWS,
} Holds;

typedef struct {
    int64_t id; /* unique in the catalog */
    char *name; /* dotted, where the source nests it */
    ColumnType type;
    uint32_t width;
    bool has_files;      /* a blob column, or an ordinary one whose values are files too */
    uint64_t blob_count; /* of its live blobs */
    uint64_t blob_bytes;
    Holds holds;
    bool is_own;        /* declared in SQL, not brought by a source */
    bool is_required;   /* NOT NULL */
    char *class_names;  /* of a class label, as a JSON array; else NULL */
    bool is_class_name; /* only in a writer: it is filled from the label before it */
} Column;

/* For an array of Column that owns the names and class names. */
void column_clear(void *column);

typedef struct {
    int64_t id;
    char *name;
    uint64_t row_count;
    GArray *columns;      /* of Column, in order */
    int64_t main_column;  /* the id of the one that paths mean unless they say, or 0 */
    char *key;            /* the column by which rows are known; may be NULL */
    int64_t inline_limit; /* larger values go into packs; negative: the default */
    char *storage;        /* the S3 prefix for those; NULL: beside the catalog */
} Table;

void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* An array of Table. */
GPtrArray *table_list(Catalog *catalog, GError **error);

/* As in SQL, ASCII case does not matter. ERROR_NOT_FOUND lists the tables that exist. */
Table *table_get(Catalog *catalog, const char *name, GError **error);

/* An array of Column, also of a table that has been dropped. */
GArray *table_read_columns(Catalog *catalog, int64_t table, GError **error);

/* ERROR_NOT_FOUND lists the columns that exist. */
const Column *table_column(const Table *table, const char *name, GError **error);

/* Whether a column lies within a struct of this name, as `a.b` does in `a`. */
bool table_has_struct(const Table *table, const char *name);

bool table_has_row(Catalog *catalog, int64_t table, int64_t row, bool *has, GError **error);

static inline bool table_has_key(const Table *table, const Column *column)
{
    return table->key && g_ascii_strcasecmp(table->key, column->name) == 0;
}

/* "_rowid, label, _source", for messages. */
char *table_column_names(const Table *table);
