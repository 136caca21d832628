/* fetch_rewrite.h - makes a blob column mean its bytes in a user's statement.
 *
 * To SQLite a blob column holds handles; see handle_tag.h. This parses the statement, follows each
 * such column through aliases, subqueries and WITH tables, and puts it in a call that fetches:
 * `hex(image)` runs as `hex(rowfs_bytes(image))`. The call is left out only where nothing can
 * observe the handle: in a result, in a stored value, in a test for null, and in the arguments that
 * fetch_call.c lists. Whoever takes results or stores values resolves the handles among them.
 * A statement that the parser cannot follow is refused. Threads: as the Catalog. */
#pragma once

#include "catalog/db/table.h"

/* The functions that a rewritten statement calls. Each gives back any value that is no handle. */
#define FETCH_BYTES "rowfs_bytes"
#define FETCH_REFUSED "rowfs_unfetched"   /* fails instead of fetching */
#define FETCH_TOLERATED "rowfs_tolerated" /* warns, and gives the handle */
#define FETCH_ZEROS "rowfs_zeros"         /* as many as a blob has bytes, for length() */

/* These give back any value. They declare what a parameter stands for: the value of a blob column,
 * of a text column with files, of another column with files, or of a list column. */
#define DECLARE_BLOB "rowfs_as_blob"
#define DECLARE_TEXT "rowfs_as_text"
#define DECLARE_MIXED "rowfs_as_mixed"
#define DECLARE_LIST "rowfs_as_list"

typedef enum {
    FETCHING_ALLOWED,
    FETCHING_REFUSED,

    /* The same, but rows are sorted and matched by their handles, with a warning. It is for the
     * folders that a catalog has already, since an error would block every commit. */
    FETCHING_TOLERATED,
} Fetching;

/* What an expression may give, besides null. */
typedef enum {
    FORM_PLAIN, /* any value, but no handle */
    FORM_BYTES, /* only bytes */
    FORM_BLOB,  /* bytes, or the handle of some */
    FORM_TEXT,  /* text, or the handle of one that is too long for its row */
    FORM_MIXED, /* any value or handle */
    FORM_LIST,  /* JSON with handles in it, or a plain value */
} Form;

/* What is known of the values of an expression or a column. */
typedef struct {
    Form form;
    const char *affinity; /* of a column that holds handles, which a call would lose; or NULL */
    bool was_fetched;     /* they come from blobs, whose locations are no longer known */
} Values;

Values fetch_values_of(const Column *column);

typedef struct {
    Fetching fetching;
    bool is_write;   /* then `*` leaves out `_rowid` and `_source` */
    GArray *results; /* gets the Values of each result, unless all are plain; may be NULL */
} FetchOptions;

/* `sql` is one statement that SQLite accepts. `rewritten` gets NULL if it needs no change. */
bool fetch_rewrite(Catalog *catalog, const char *sql, const FetchOptions *options, char **rewritten,
                   GError **error);
