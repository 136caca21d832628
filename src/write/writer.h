/* writer.h - the one way rows get into a catalog. A Writer makes one commit, or none.
 * Threads: one at a time. After any failure it can only be freed.
 * What a user should know (names changed, files with no extension) goes to g_message(). */
#pragma once

#include "catalog/db/draft.h"
#include "catalog/provenance/table_input.h"
#include "write/row.h"

typedef struct Writer Writer;
typedef struct TableWriter TableWriter;

/* Takes the catalog's write lock, and creates a missing catalog. `operation` is for the log. */
Writer *writer_begin(const char *path, const char *operation, GError **error);

/* The catalog with this writer's changes so far, but for the last few rows and the totals. */
Catalog *writer_catalog(Writer *writer);

/* Gives a pack that rows were put into while it grew the place and version of the finished
 * `object`. No row may refer to `stand_in` afterwards. */
bool writer_repin(Writer *writer, const Object *stand_in, const Object *object, GError **error);

/* Lets queries of writer_catalog() see all rows so far, and has views follow their targets. */
bool writer_settle(Writer *writer, GError **error);

/* Notes the state of a writer that has settled, in place of an earlier mark. */
bool writer_mark(Writer *writer, GError **error);

/* After a failure, undoes the changes to rows since the mark, so that the writer can go on. The
 * TableWriters that were opened since have ended. False if it can still only be freed. */
bool writer_return_to_mark(Writer *writer);

/* For packs and their compaction, which work on the catalog's records. */
Draft *writer_draft(Writer *writer);
bool writer_put_object(Writer *writer, Object *object, int64_t *id, GError **error);

typedef struct {
    int64_t commit; /* 0: nothing had changed, so none was made */
    uint64_t inserted, updated, deleted;
} WriteSummary;

/* Brings trees and folders up to date, and makes it all durable and visible at once.
 * On failure none of it is, unless the Draft is in doubt. */
bool writer_commit(Writer *writer, WriteSummary *summary, GError **error);

/* Without a commit the catalog stays as it was, and one that this writer created is removed. */
void writer_free(Writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_free)

/* Creates or replaces the folder `name`. `paths` are [COLUMN=]TEMPLATE; `ext` may be NULL. */
bool writer_set_folder(Writer *writer, const char *name, const char *query, char *const *paths,
                       const char *ext, GError **error);

bool writer_remove_folder(Writer *writer, const char *name, GError **error);

/* NULL leaves a setting of an existing table as it is. */
typedef struct {
    const char *key;    /* the column by which a row is known across refreshes */
    char *const *paths; /* [COLUMN=]TEMPLATE for the table's own tree */
    const char *ext;    /* overrides what the values say */
} TableSettings;

/* Opens a table, and creates a missing one. The writer owns the result. */
TableWriter *writer_table(Writer *writer, const char *name, const TableSettings *settings,
                          GError **error);

/* The table must exist. Its TableWriter ends with it. */
bool writer_drop_table(Writer *writer, const Table *table, GError **error);

/* Records a source of the table, or finds that of the same URI and replaces its options. */
bool table_writer_add_source(TableWriter *table, const char *uri, const char *options, int64_t *id,
                             GError **error);

/* Deletes the rows and nodes of an input that has changed or gone. Retire all before putting any:
 * a row that is put again in the same commit keeps its id, and counts as updated or not at all. */
bool table_writer_retire_input(TableWriter *table, int64_t input, GError **error);

typedef enum {
    ON_CONFLICT_FAIL,
    ON_CONFLICT_EDITS,  /* the cell keeps what SQL gave it */
    ON_CONFLICT_SOURCE, /* it takes what the source has now */
} OnConflict;

typedef struct {
    OnConflict on_conflict; /* where the source and SQL have changed one cell differently */
    bool drop_unmatched;    /* give up the edits of rows that are gone or cannot be identified */
} MergeOptions;

/* Begins each new or changed input, and puts its rows and nodes. In a survey nothing is stored. */
typedef bool (*PutInputs)(void *data, bool is_survey, GError **error);

/* Replaces the rows of the retired inputs by those that `put_inputs` gives, and keeps what SQL has
 * done to them. Where it has done anything, `put_inputs` is called twice, first for a survey, and
 * must give the same rows each time. Fails, naming the rows, where `options` leave a doubt. */
bool table_writer_merge(TableWriter *table, const MergeOptions *options, PutInputs put_inputs,
                        void *data, GError **error);

typedef struct {
    int64_t source;
    Object *object;
    const Column *columns; /* name, type, width and has_files; those the table lacks are added */
    size_t column_count;
    bool has_last_columns; /* they are those of the input just before it */
    bool has_stable_ids;   /* a row's `identity` outlasts changes to the row and its object */
    const char *key;   /* the source's own key column, used if the table has none; may be NULL */
    const char *where; /* an SQL condition that rows must meet; may be NULL */

    /* Called for a row that has met `where`, before it is stored. It may change the row's
     * descriptors in place, but for their lengths. May be NULL. */
    bool (*accept)(void *data, GError **error);
    void *accept_data;
} InputSpec;

/* The rows and nodes put from now on come from this object. The writer fills in `_source`. */
bool table_writer_begin_input(TableWriter *table, const InputSpec *input, GError **error);

bool table_writer_put_row(TableWriter *table, const Row *row, GError **error);

/* A directory or symbolic link: part of the tree, but no row. */
bool table_writer_put_node(TableWriter *table, const Node *node, GError **error);
