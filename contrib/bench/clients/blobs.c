/* blobs DATABASE COUNT: reads the blob of each of the first rows of the table `t`, and prints the
 * sum of their hashes. Through librowfs if WITH_ROWFS is defined, and else through SQLite. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

static char buffer[64 << 20];

#ifdef WITH_ROWFS
#include <rowfs.h>

static uint64_t sum_of_hashes(const char *path, int64_t count)
{
    int64_t *rows = calloc(count, sizeof *rows);
    for (int64_t row = 0; row < count; row++)
        rows[row] = row;
    RowfsCatalog *catalog = rowfs_open(path, NULL, NULL);
    RowfsBlobs *blobs = catalog ? rowfs_find(catalog, "t", "data", rows, count, NULL) : NULL;
    uint64_t sum = 0;
    for (int64_t row = 0; blobs && row < count; row++) {
        size_t size = rowfs_blobs_size(blobs, row);
        if (size <= sizeof buffer && rowfs_blobs_read(blobs, row, 0, size, buffer, NULL) == 0)
            sum += XXH3_64bits(buffer, size);
    }
    rowfs_blobs_free(blobs);
    rowfs_close(catalog);
    free(rows);
    return sum;
}
#else
#include <sqlite3.h>

static uint64_t sum_of_hashes(const char *path, int64_t count)
{
    sqlite3 *db = NULL;
    sqlite3_blob *blob = NULL;
    sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL);
    sqlite3_blob_open(db, "main", "t", "data", 0, 0, &blob);
    uint64_t sum = 0;
    for (int64_t row = 0; row < count && sqlite3_blob_reopen(blob, row) == SQLITE_OK; row++) {
        int size = sqlite3_blob_bytes(blob);
        if (size <= (int)sizeof buffer && sqlite3_blob_read(blob, buffer, size, 0) == SQLITE_OK)
            sum += XXH3_64bits(buffer, size);
    }
    sqlite3_blob_close(blob);
    sqlite3_close(db);
    return sum;
}
#endif

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    printf("%" PRIu64 "\n", sum_of_hashes(argv[1], strtoll(argv[2], NULL, 10)));
    return 0;
}
