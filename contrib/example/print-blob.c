/* Writes one blob to standard output.
 *
 *     cc print-blob.c $(pkg-config --cflags --libs rowfs) -o print-blob
 *     ./print-blob data.rowfs photos image 42 >42.jpg
 */
#include <rowfs.h>
#include <stdio.h>
#include <stdlib.h>

static int print(RowfsBlobs *blobs, RowfsError *error)
{
    static char buffer[1 << 20];
    int64_t size = rowfs_blobs_size(blobs, 0);
    for (int64_t done = 0; done < size; done += sizeof buffer) {
        size_t count =
            (size_t)(size - done) < sizeof buffer ? (size_t)(size - done) : sizeof buffer;
        if (rowfs_blobs_read(blobs, 0, done, count, buffer, error) != 0)
            return error->code;
        fwrite(buffer, 1, count, stdout);
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("Usage: print-blob CATALOG TABLE COLUMN ROW\n", stderr);
        return 2;
    }
    int64_t row = strtoll(argv[4], NULL, 10);
    RowfsError error;
    RowfsCatalog *catalog = rowfs_open(argv[1], NULL, &error);
    RowfsBlobs *blobs = catalog ? rowfs_find(catalog, argv[2], argv[3], &row, 1, &error) : NULL;
    int failed = !blobs || print(blobs, &error) != 0;
    if (failed)
        fprintf(stderr, "print-blob: %s\n", error.message);
    rowfs_blobs_free(blobs);
    rowfs_close(catalog);
    return failed || fflush(stdout) != 0;
}
