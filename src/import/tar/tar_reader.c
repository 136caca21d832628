#include "import/tar/tar_reader.h"

#include "base/error.h"
#include "base/io.h"
#include "import/scan/sequential_reader.h"
#include "read/codec/pack_layout.h"
#include "read/codec/sparse.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <string.h>

#define BLOCK_SIZE 512

/* Holds a header with its pax records, and costs hardly more to read than one block. */
#define HEADER_CHUNK (4 * KIB)

struct TarReader {
    Scan *scan;
    SequentialReader *input;
    Chunk chunk;         /* the last that libarchive was given */
    GError *input_error; /* why libarchive was given no chunk */
    struct archive *archive;
    locale_t c_locale;

    TarEntry entry;
    GString *name;     /* of the last entry, which outlasts libarchive's for messages */
    GByteArray *small; /* the start of the entry's data */
};

static la_ssize_t on_read(struct archive *, void *data, const void **bytes)
{
    TarReader *reader = data;
    if (reader->input_error ||
        !sequential_reader_read(reader->input, &reader->chunk, &reader->input_error))
        return ARCHIVE_FATAL;
    *bytes = reader->chunk.bytes;
    return (la_ssize_t)reader->chunk.size;
}

static la_int64_t on_skip(struct archive *, void *data, la_int64_t count)
{
    return (la_int64_t)sequential_reader_skip(((TarReader *)data)->input, count);
}

static uint64_t position(const TarReader *reader)
{
    return archive_filter_bytes(reader->archive, 0);
}

static bool fail_archive(TarReader *reader, GError **error)
{
    if (reader->input_error) {
        g_propagate_error(error, g_steal_pointer(&reader->input_error));
        return false;
    }
    if (reader->chunk.size == 0)
        return fail(error, ERROR_INVALID, "the archive is truncated");
    const char *cause = archive_error_string(reader->archive);
    return fail(error, ERROR_INVALID, "the archive is damaged%s%s", cause ? ": " : "",
                cause ? cause : "");
}

TarReader *tar_reader_open(Scan *scan, GError **error)
{
    SequentialReader *input = sequential_reader_open(scan, HEADER_CHUNK, error);
    if (!input)
        return NULL;
    if (sequential_reader_is_compressed(input))
        scan_note(scan, "a compressed tar cannot be read in place, so its members were copied");

    g_autoptr(TarReader) reader = g_new(TarReader, 1);
    *reader = (TarReader){
        .scan = scan,
        .input = input,
        .archive = archive_read_new(),
        .c_locale = newlocale(LC_ALL_MASK, "C", NULL),
        .name = g_string_new(NULL),
        .small = g_byte_array_sized_new(BLOCK_SIZE),
    };
    archive_read_support_format_tar(reader->archive);
    if (archive_read_open2(reader->archive, reader, NULL, on_read, on_skip, NULL) == ARCHIVE_OK)
        return g_steal_pointer(&reader);

    if (reader->input_error)
        fail_archive(reader, error);
    else
        fail(error, ERROR_INVALID, "not a tar archive, or its first header is damaged");
    return NULL;
}

void tar_reader_free(TarReader *reader)
{
    archive_read_free(reader->archive);
    sequential_reader_free(reader->input);
    freelocale(reader->c_locale);
    descriptor_clear(&reader->entry.data);
    g_clear_error(&reader->input_error);
    g_string_free(reader->name, TRUE);
    g_byte_array_unref(reader->small);
    g_free(reader);
}

static bool is_copying(const TarReader *reader)
{
    return sequential_reader_is_compressed(reader->input);
}

/* Gives NULL at the end. libarchive converts pax names to the locale's encoding, composing accents
 * as it goes. In the C locale it cannot, so it warns and hands over the exact bytes. */
static bool read_header(TarReader *reader, struct archive_entry **header, GError **error)
{
    locale_t users = uselocale(reader->c_locale);
    int status = archive_read_next_header(reader->archive, header);
    uselocale(users);

    if (status == ARCHIVE_EOF && !reader->input_error) {
        *header = NULL;
        return true;
    }
    /* Other warnings are harmless, but a lost pax record may have held the name or the size. */
    const char *warning = status == ARCHIVE_WARN ? archive_error_string(reader->archive) : NULL;
    bool usable = status == ARCHIVE_OK || (warning && !strstr(warning, "malformed"));
    return (usable && archive_entry_pathname(*header)) || fail_archive(reader, error);
}

static bool copy_data(TarReader *reader, uint64_t *count, GError **error)
{
    g_byte_array_set_size(reader->small, 0);
    for (*count = 0;;) {
        const void *bytes;
        size_t size;
        la_int64_t offset;
        int status = archive_read_data_block(reader->archive, &bytes, &size, &offset);
        if (status != ARCHIVE_OK)
            return status == ARCHIVE_EOF || fail_archive(reader, error);
        if (!scan_copy_write(reader->scan, bytes, size, error))
            return false;
        g_byte_array_append(reader->small, bytes, MIN(size, TAR_SMALL_SIZE - reader->small->len));
        *count += size;
    }
}

/* Makes the entry's data a copy of the `stored` bytes that come next. */
static bool copy_stored(TarReader *reader, uint64_t stored, bool is_sparse, GError **error)
{
    static const uint8_t padding[PACK_SPARSE_PADDING];

    uint64_t count;
    if (!scan_copy_begin(reader->scan, stored + (is_sparse ? sizeof padding : 0), error) ||
        !copy_data(reader, &count, error))
        return false;
    if (count != stored)
        return fail(error, ERROR_INVALID, "its size and its data disagree");
    if (!is_sparse)
        reader->entry.bytes = reader->small->data;
    return (!is_sparse || scan_copy_write(reader->scan, padding, sizeof padding, error)) &&
           scan_copy_finish(reader->scan, &reader->entry.data, error);
}

/* A small member comes with its header, which spares whoever wants its bytes a second read. */
static void keep_if_at_hand(TarReader *reader, uint64_t size)
{
    const Chunk *chunk = &reader->chunk;
    uint64_t start = position(reader);
    if (start < chunk->offset || size > chunk->size || start - chunk->offset > chunk->size - size)
        return;
    g_byte_array_append(g_byte_array_set_size(reader->small, 0),
                        chunk->bytes + (start - chunk->offset), size);
    reader->entry.bytes = reader->small->data;
}

/* Makes the entry's data a reference to the `stored` bytes that come next. */
static bool skip_stored(TarReader *reader, uint64_t stored, GError **error)
{
    uint64_t start = position(reader);
    if (archive_read_data_skip(reader->archive) != ARCHIVE_OK)
        return fail_archive(reader, error);
    if (position(reader) - start != (stored + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE)
        return fail(error, ERROR_INVALID, "its size and its data disagree");
    reader->entry.data = descriptor_of_range(object_ref(scan_object(reader->scan)), start, stored);
    return true;
}

/* NULL for a file without holes. */
static GBytes *sparse_map(struct archive_entry *header, uint64_t *stored)
{
    if (archive_entry_sparse_reset(header) == 0)
        return NULL;
    GByteArray *map = g_byte_array_new();
    *stored = 0;
    for (la_int64_t at, length; archive_entry_sparse_next(header, &at, &length) == ARCHIVE_OK;) {
        if (length > 0)
            sparse_add_extent(map, at, length, *stored);
        *stored += length;
    }
    return g_byte_array_free_to_bytes(map);
}

static bool read_data(TarReader *reader, struct archive_entry *header, GError **error)
{
    uint64_t length = archive_entry_size(header);
    uint64_t stored = length;
    g_autoptr(GBytes) map = sparse_map(header, &stored);
    if (!map && !is_copying(reader))
        keep_if_at_hand(reader, stored);
    if (!(is_copying(reader) ? copy_stored(reader, stored, map != NULL, error)
                             : skip_stored(reader, stored, error)))
        return false;
    if (map) {
        Descriptor *data = &reader->entry.data;
        data->codec = CODEC_SPARSE;
        data->detail = g_steal_pointer(&map);
        data->length = length;
        data->stored = stored;
    }
    return true;
}

static bool read_entry(TarReader *reader, struct archive_entry *header, GError **error)
{
    TarEntry *entry = &reader->entry;
    struct timespec mtime = {archive_entry_mtime(header), archive_entry_mtime_nsec(header)};
    entry->node = (Node){
        .path = g_string_assign(reader->name, archive_entry_pathname(header))->str,
        .mode = archive_entry_mode(header),
        .mtime = timespec_to_nanos(mtime),
        .link = archive_entry_symlink(header),
    };
    if (S_ISLNK(entry->node.mode) && !(entry->node.link && *entry->node.link))
        return fail(error, ERROR_INVALID, "a symbolic link with no target");

    /* pax lets a hard link bring its own data. */
    const char *hard_link = archive_entry_hardlink(header);
    if (hard_link && archive_entry_size(header) == 0)
        entry->hard_link = hard_link;
    else if (hard_link)
        entry->node.mode = S_IFREG | archive_entry_perm(header);
    else if (archive_entry_filetype(header) == 0)
        return fail(error, ERROR_UNSUPPORTED, "it began in another volume of the archive");

    if (S_ISREG(entry->node.mode) && !entry->hard_link)
        return read_data(reader, header, error);
    return archive_read_data_skip(reader->archive) == ARCHIVE_OK || fail_archive(reader, error);
}

/* Reads on after the last entry, which ended at `end`: that verifies a compressor's checksum. */
static bool read_trailer(TarReader *reader, uint64_t end, GError **error)
{
    uint64_t start = position(reader);
    if (start == end)
        scan_note(reader->scan, "%s: the archive has no end marker, so it may have been cut short",
                  scan_object(reader->scan)->uri);

    bool has_more = false;
    for (Chunk chunk = reader->chunk; chunk.size > 0 && (!has_more || is_copying(reader));) {
        for (size_t i = MAX(start, chunk.offset) - chunk.offset; i < chunk.size && !has_more; i++)
            has_more = chunk.bytes[i] != 0;
        if (!sequential_reader_read(reader->input, &chunk, error))
            return false;
    }
    if (has_more)
        scan_note(reader->scan,
                  "%s: like tar, rowfs ignores the data after the archive's end marker; "
                  "join archives with 'tar --concatenate', not cat",
                  scan_object(reader->scan)->uri);
    return true;
}

const TarEntry *tar_reader_next(TarReader *reader, GError **error)
{
    descriptor_clear(&reader->entry.data);
    reader->entry = (TarEntry){};

    uint64_t end = position(reader);
    struct archive_entry *header;
    if (!read_header(reader, &header, error) || (!header && !read_trailer(reader, end, error))) {
        if (end > 0)
            g_prefix_error(error, "after member %s: ", reader->name->str);
        return NULL;
    }
    if (header && !read_entry(reader, header, error)) {
        g_prefix_error(error, "member %s: ", reader->name->str);
        return NULL;
    }
    return &reader->entry;
}
