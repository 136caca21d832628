/* The source formats. The input is a file, which must either give rows that can be read or be
 * refused in a message that names it. */
#include "fuzz.h"

#include "base/error.h"
#include "base/units.h"
#include "import/formats.h"
#include "import/part/part.h"
#include "import/scan/scanner.h"

#define MAX_RECORDS 200
#define MAX_BLOBS_A_ROW 20

static void read_value(const Descriptor *value)
{
    g_autoptr(GError) error = NULL;
    if (read_twice(value, &error))
        return;

    /* Indexing has already been through all the bytes of these two. */
    g_assert_true(value->codec != CODEC_NONE && value->codec != CODEC_SNAPPY_SLICE);
    g_assert_error(error, ROWFS_ERROR, ERROR_INVALID);
}

static void read_rows(Spool *spool, Object *object, Pack *pack)
{
    g_autoptr(PartReader) part = part_reader_new(spool, pack ? pack_object(pack) : NULL, NULL);
    g_assert_nonnull(part_next_object(part, object, NULL));
    for (int i = 0; i < MAX_RECORDS; i++) {
        const PartRecord *record = part_next_record(part, NULL);
        g_assert_nonnull(record);
        if (record->type == RECORD_END)
            return;
        size_t blobs = record->type == RECORD_ROW ? MIN(record->blobs->len, MAX_BLOBS_A_ROW) : 0;
        for (size_t j = 0; j < blobs; j++) {
            const Descriptor *value = &g_array_index(record->blobs, BlobValue, j).descriptor;
            if (!value->object || value->object == object)
                read_value(value);
        }
    }
}

static void scan_file(const Format *format, const SourceOptions *options, Bytes input)
{
    static const atomic_bool never;
    g_autoptr(Object) object = sandbox_write("input", input);
    g_autofree char *packs = g_strconcat(object->uri, ".packs", NULL);
    CopierOptions copying = {sandbox_reader(), .directory = packs, .stage = "stage", .window = MIB,
                             .stop = &never};
    g_autoptr(Spool) spool = spool_new(".");
    g_autoptr(Scanner) scanner = scanner_new(spool, options, &copying, NULL);
    g_autoptr(Pack) pack = NULL;
    g_autoptr(GError) error = NULL;
    if (!scanner_run(scanner, format, object, "input", &error))
        g_assert_nonnull(strstr(error->message, object->uri));
    else if (scanner_finish(scanner, &pack, NULL))
        read_rows(spool, object, pack);
}

void fuzz_parquet(Bytes input)
{
    scan_file(&format_parquet, &(SourceOptions){}, input);
    if (memmem(input.next, input.left, "caption", strlen("caption")))
        scan_file(&format_parquet, &(SourceOptions){.blobs = (char *[]){"caption", NULL}}, input);
}

void fuzz_tar(Bytes input)
{
    scan_file(&format_tar, &(SourceOptions){}, input);
    scan_file(&format_webdataset, &(SourceOptions){}, input);
}

void fuzz_manifest(Bytes input)
{
    scan_file(&format_csv, &(SourceOptions){}, input);
    scan_file(&format_tsv, &(SourceOptions){}, input);
    scan_file(&format_jsonl, &(SourceOptions){}, input);
}

void fuzz_zip(Bytes input)
{
    scan_file(&format_zip, &(SourceOptions){}, input);
}
