/* rowfs.h - librowfs: the tables and blobs of a rowfs catalog, with no mount. See librowfs(3).
 *
 * Errors: a call that fails returns NULL or a positive errno, leaves its outputs untouched, and
 * fills in `error`, which may be NULL.
 * Threads: any thread may call, on the same handles. Handles also work in a forked child.
 * Ownership: arguments are only borrowed for the call. The caller releases the Arrow arrays and
 * streams that it gets; they outlive the handles. */
#ifndef ROWFS_H
#define ROWFS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* These structures are defined by Arrow's C data and stream interfaces. */
struct ArrowArray;
struct ArrowArrayStream;

typedef struct {
    /* EINVAL: a wrong call or bad input, such as an unknown row. ENOTSUP: past a limit.
     * ENOENT, EACCES: of an object or path. ESTALE: an object has changed since it was indexed,
     * or the catalog was replaced. ETIMEDOUT: a server or a lock did not answer. EIO: anything
     * else. */
    int code;
    char message[2044]; /* names the object and the cause */
} RowfsError;

/* The library's version, such as "0.1.0". */
const char *rowfs_version(void);

/* Catalogs */

typedef struct RowfsCatalog RowfsCatalog;

/* Zero it first. A field that stays NULL has the same default as in the `rowfs` command. */
typedef struct {
    const char *at; /* a commit's number or a time to stay at, which rules out writing */
    const char *cache_directory;
    const char *cache_size;   /* "512M" */
    const char *const *allow; /* prefixes as for --allow, ended by NULL */
    void *reserved[8];
} RowfsOptions;

/* A missing catalog is made by the first write. Without `at`, each call sees the newest commit.
 * A URI names a published catalog, which is fetched now and is read-only. `options` may be NULL. */
RowfsCatalog *rowfs_open(const char *path, const RowfsOptions *options, RowfsError *error);

/* `catalog` may be NULL. Blobs that were found in it stay readable. */
void rowfs_close(RowfsCatalog *catalog);

int rowfs_commit(RowfsCatalog *catalog, int64_t *commit, RowfsError *error);

/* A row for each table: `name`, `rows`. */
int rowfs_tables(RowfsCatalog *catalog, struct ArrowArrayStream *out, RowfsError *error);

/* A row for each column: `name`, and as 0 or 1 `has_blobs` and `is_list`. */
int rowfs_columns(RowfsCatalog *catalog, const char *table, struct ArrowArrayStream *out,
                  RowfsError *error);

/* Rows */

typedef enum {
    ROWFS_NULL,
    ROWFS_INTEGER,
    ROWFS_REAL,
    ROWFS_TEXT,
    ROWFS_BYTES,
} RowfsType;

typedef struct {
    const char *name; /* "x" is for :x, @x and $x. NULL: for the next ? */
    RowfsType type;
    int64_t integer;
    double real;
    const void *bytes; /* of text too */
    size_t size;
} RowfsParameter;

/* Runs statements in order, each a commit unless it is within BEGIN and COMMIT. `out`, which may be
 * NULL, gets the rows of the last query. A selected blob is fetched, and gives its bytes. */
int rowfs_sql(RowfsCatalog *catalog, const char *sql, const RowfsParameter *parameters,
              size_t count, struct ArrowArrayStream *out, RowfsError *error);

/* Each of these two makes one commit of all the rows, or none. The caller releases the stream.
 * `key`, which may be NULL, is the column by which rows are known. */
int rowfs_create_table(RowfsCatalog *catalog, const char *table, const char *key,
                       struct ArrowArrayStream *rows, RowfsError *error);
int rowfs_append(RowfsCatalog *catalog, const char *table, struct ArrowArrayStream *rows,
                 RowfsError *error);

/* Blobs */

/* Blobs that have been looked up, but not read. Later commits do not change them. */
typedef struct RowfsBlobs RowfsBlobs;

/* Looks up a blob for each row id, in order. "frames.0" is a blob of the list or map `frames`. */
RowfsBlobs *rowfs_find(RowfsCatalog *catalog, const char *table, const char *column,
                       const int64_t *rows, size_t count, RowfsError *error);

/* Looks up the files at these paths, as a mount of the catalog shows them. */
RowfsBlobs *rowfs_find_files(RowfsCatalog *catalog, const char *const *paths, size_t count,
                             RowfsError *error);

/* `blobs` may be NULL. */
void rowfs_blobs_free(RowfsBlobs *blobs);

/* Returns -1 for a null blob, and for an index past the last. */
int64_t rowfs_blobs_size(const RowfsBlobs *blobs, size_t index);

typedef struct {
    uint64_t offset, length;
} RowfsRange;

/* Reads all of them as one batch of merged requests, into an array of type large_binary. `ranges`
 * is NULL, or has one for each blob; one that passes its blob's end is EINVAL. */
int rowfs_blobs_fetch(RowfsBlobs *blobs, const RowfsRange *ranges, struct ArrowArray *out,
                      RowfsError *error);

/* Reads a range that lies within one blob, and fetches ahead as a mount does for a file. */
int rowfs_blobs_read(RowfsBlobs *blobs, size_t index, uint64_t offset, size_t length, void *out,
                     RowfsError *error);

/* Zero it first. A field that stays NULL has the same default as in `rowfs share`. */
typedef struct {
    const char *table; /* which must own each blob; NULL: any table may */
    const char *to, *type, *ext;
    int goes_on; /* a blob that fails gives null, instead of failing the call */
    void *reserved[8];
} RowfsShareOptions;

/* Shares all of them in parallel, and gives a row for each: its presigned `url`, which works for
 * `seconds`, or null for a null blob. `options` may be NULL. */
int rowfs_blobs_share(RowfsBlobs *blobs, int64_t seconds, const RowfsShareOptions *options,
                      struct ArrowArrayStream *out, RowfsError *error);

/* Says which rows' blobs will be read next, in order, and returns at once. It replaces the plan of
 * the same name, which may be NULL. A plan is a hint for this process: unknown rows are passed
 * over. */
int rowfs_plan(RowfsCatalog *catalog, const char *name, const char *table, const char *column,
               const int64_t *rows, size_t count, RowfsError *error);

/* Paths */

/* Both give rows of `name`, `mode`, `size` and `mtime`, in nanoseconds since 1970: one for the path
 * itself, and one for each entry of a directory. */
int rowfs_stat(RowfsCatalog *catalog, const char *path, struct ArrowArrayStream *out,
               RowfsError *error);
int rowfs_list(RowfsCatalog *catalog, const char *directory, struct ArrowArrayStream *out,
               RowfsError *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
