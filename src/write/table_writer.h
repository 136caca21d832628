/* table_writer.h - the inside of a TableWriter. Private to src/write. */
#pragma once

#include "catalog/tree/tree_writer.h"
#include "write/cells.h"
#include "write/merge.h"
#include "write/merge_report.h"
#include "write/unify.h"

struct TableWriter {
    Draft *draft;
    ObjectWriter *objects;
    int64_t id;
    TreeSpec *spec;
    ColumnSet *columns;
    Unifier *unifier;
    Cells *cells;
    BlobWriter *blobs;
    Retired retired;
    MergeReport *report; /* set during table_writer_merge() */
    Merge *merge;        /* set while retired rows that SQL has touched are being replaced */
    TreeWriter *named;   /* set while the tree shows the rows' own paths */

    char *key;       /* the column by which rows are known; may be NULL */
    bool key_is_new; /* its values are not yet known to be unique */
    bool key_found;  /* the table has that column, at `key_index` */
    guint key_index;

    uint64_t row_count;
    int64_t next_row;
    int64_t first_new_row; /* lower ids may have been in use before this commit */
    int64_t known_version; /* the highest row version before this commit */
    bool touched;          /* its record or totals have to be stored */
    bool rows_changed;
    sqlite3_stmt *find_key;
    StoredRow *stored;
    unsigned
        edited_revision; /* the columns' revision plus 1 once edit.c has declared them; else 0 */

    /* Whether the catalog has any column of views. It is looked up again after each
     * writer_settle(), since a statement may have declared the first. */
    struct {
        bool are_known, exist;
    } views;

    struct {
        int64_t source;
        int64_t first_input; /* the input that read this object's first version; 0 before any */
        char *uri;           /* as it is stored */
        char *where;
        bool (*accept)(void *data, GError **error);
        void *accept_data;
        bool has_stable_ids;
        bool has_key; /* the source's own, at `key_index` */
        guint key_index;
        int64_t position; /* of the next row */
        size_t column_count;
    } input;
};

TableWriter *table_writer_open(Draft *draft, ObjectWriter *objects, const char *name,
                               GError **error);

bool table_writer_configure(TableWriter *table, const TableSettings *settings, GError **error);

/* Deletes the retired rows that were not put again, and lets queries see all rows. */
bool table_writer_settle(TableWriter *table, GError **error);

/* Stores all that the table keeps. */
bool table_writer_finish(TableWriter *table, GError **error);

void table_writer_free(TableWriter *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableWriter, table_writer_free)

/* Lets queries see the rows and blobs put so far. */
bool table_writer_flush(TableWriter *table, GError **error);

/* See writer_mark(). A mark is freed with g_free(). Returning fails if the columns changed. */
typedef struct TableMark TableMark;
TableMark *table_writer_mark(const TableWriter *table);
bool table_writer_return_to(TableWriter *table, const TableMark *mark);

/* Finds the key's column, and makes sure that its values are unique. */
bool table_writer_use_key(TableWriter *table, GError **error);

/* The id of the live row that has this key, or -1. The table must have a key. */
bool table_writer_find_key(TableWriter *table, const Arg *key, int64_t *id, GError **error);

/* Gathers the rows of the inputs that were retired, and takes them out of a named tree. */
bool table_writer_collect_retired(TableWriter *table, GError **error);

bool table_writer_delete_retired(TableWriter *table, GError **error);

/* Stores the row that the cells have loaded as a new version, unless `earlier` is the same.
 * `repeated` says that nothing was stored since its key is taken. */
bool table_writer_store(TableWriter *table, RowMarks marks, const RetiredRow *earlier,
                        bool *repeated, GError **error);

/* The last step of table_writer_store(), once the blobs are stored. `earlier` is the version to
 * end, or 0. */
bool table_writer_add_version(TableWriter *table, RowMarks marks, int64_t earlier, bool *repeated,
                              GError **error);

bool table_writer_delete_version(TableWriter *table, int64_t id, int64_t version, GError **error);

/* With its first named file, a table that has no templates comes to show paths. */
bool table_writer_show_paths(TableWriter *table, GError **error);

/* The tree entry for a node of the current input. */
NewEntry table_writer_entry_of(const TableWriter *table, const Node *node);

/* Puts the row just stored into a tree of named files: as `file`, or by number if that is NULL. */
bool table_writer_add_to_tree(TableWriter *table, int64_t id, const NewEntry *file, GError **error);

/* Brings the tree up to date with `stored`, the table as it now is. */
bool table_writer_finish_tree(TableWriter *table, const Table *stored, GError **error);
