#include "import/zip/zip_directory.h"

#include "base/error.h"
#include "base/units.h"
#include "read/codec/zip_member.h"

#include <inttypes.h>
#include <string.h>

#define END_SIZE 22
#define LOCATOR_SIZE 20
#define END64_SIZE 56
#define ENTRY_SIZE 46
#define EXTRA_ZIP64 0x0001

/* The end records behind the longest comment, and a small directory before them. */
#define TAIL_SIZE (128 * KIB)

/* Holds the longest entry, which is under 200 KB. */
#define BUFFER_SIZE MIB

struct ZipDirectory {
    Input *input;
    uint64_t start, end;
    uint64_t count; /* of entries, as stated */
    uint64_t shift; /* how much data was put in front of the archive */

    uint8_t *buffer;
    uint64_t buffer_offset;
    size_t buffered;
};

/* A range that ends at or before `limit`, up to which it reads on. Valid until the next call. */
static const uint8_t *bytes_at(ZipDirectory *directory, uint64_t offset, size_t count,
                               uint64_t limit, GError **error)
{
    if (offset < directory->buffer_offset ||
        offset + count > directory->buffer_offset + directory->buffered) {
        size_t size = MIN(BUFFER_SIZE, limit - offset);
        directory->buffered = 0;
        if (!input_read(directory->input, offset, size, directory->buffer, error))
            return NULL;
        directory->buffer_offset = offset;
        directory->buffered = size;
    }
    return directory->buffer + (offset - directory->buffer_offset);
}

/* What the end records say. */
typedef struct {
    uint64_t position; /* of the first of them, where the directory ends */
    uint64_t count, size, offset;
    bool split;
} EndRecord;

static void parse_end64(const uint8_t *record, uint64_t position, EndRecord *end)
{
    *end = (EndRecord){position, zip_u64(record + 32), zip_u64(record + 40), zip_u64(record + 48),
                       .split = zip_u32(record + 16) != 0 || zip_u32(record + 20) != 0};
}

/* Takes the record at `at` in the buffered tail, with its zip64 one. False if it cannot be real. */
static bool parse_end(const ZipDirectory *directory, size_t at, EndRecord *end)
{
    const uint8_t *tail = directory->buffer;
    const uint8_t *record = tail + at;
    uint64_t base = directory->buffer_offset;
    if (memcmp(record, "PK\5\6", 4) != 0 ||
        zip_u16(record + 20) > directory->buffered - at - END_SIZE)
        return false;
    *end = (EndRecord){base + at, zip_u16(record + 10), zip_u32(record + 12), zip_u32(record + 16),
                       .split = zip_u16(record + 4) != 0 || zip_u16(record + 6) != 0};

    if (at >= LOCATOR_SIZE + END64_SIZE && memcmp(record - LOCATOR_SIZE, "PK\6\7", 4) == 0) {
        /* Prepended data puts the locator's pointer off, but the record is nearly always right
         * before the locator. */
        size_t adjacent = at - LOCATOR_SIZE - END64_SIZE;
        uint64_t stated = zip_u64(record - LOCATOR_SIZE + 8) - base;
        if (stated < adjacent && memcmp(tail + stated, "PK\6\6", 4) == 0)
            parse_end64(tail + stated, base + stated, end);
        else if (memcmp(tail + adjacent, "PK\6\6", 4) == 0)
            parse_end64(tail + adjacent, base + adjacent, end);
    }

    if (end->size > end->position || (!end->split && end->offset > end->position - end->size))
        return false;
    uint64_t start = end->position - end->size;
    if (end->size == 0)
        return end->count == 0;
    return start < base || memcmp(tail + (start - base), "PK\1\2", 4) == 0;
}

/* A comment may hold what looks like a record, and so may a stored member. The real one is the
 * first whose comment ends the file, or else, where something was appended, the last. */
static bool find_end(const ZipDirectory *directory, EndRecord *end)
{
    bool found = false;
    for (size_t behind = 0; behind <= UINT16_MAX && behind + END_SIZE <= directory->buffered;
         behind++) {
        size_t at = directory->buffered - END_SIZE - behind;
        EndRecord candidate;
        if (parse_end(directory, at, &candidate) &&
            (!found || zip_u16(directory->buffer + at + 20) == behind)) {
            *end = candidate;
            found = true;
        }
    }
    return found;
}

static bool locate(ZipDirectory *directory, uint64_t size, GError **error)
{
    size_t tail = MIN(size, TAIL_SIZE);
    if (!bytes_at(directory, size - tail, tail, size, error))
        return false;
    EndRecord end = {};
    if (!find_end(directory, &end))
        return fail(error, ERROR_INVALID,
                    "no central directory: not a zip archive, or one that is cut short");
    if (end.split)
        return fail(error, ERROR_UNSUPPORTED,
                    "the zip archive is split into parts; join them with `zip -s 0`");

    directory->start = end.position - end.size;
    directory->end = end.position;
    directory->count = end.count;
    directory->shift = directory->start - end.offset;
    return true;
}

ZipDirectory *zip_directory_open(Input *input, uint64_t size, GError **error)
{
    g_autoptr(ZipDirectory) directory = g_new(ZipDirectory, 1);
    *directory = (ZipDirectory){.input = input, .buffer = g_malloc(BUFFER_SIZE)};
    return locate(directory, size, error) ? g_steal_pointer(&directory) : NULL;
}

void zip_directory_free(ZipDirectory *directory)
{
    g_free(directory->buffer);
    g_free(directory);
}

uint64_t zip_directory_offset(const ZipDirectory *directory)
{
    return directory->start;
}

ZipField zip_entry_extra(const ZipEntry *entry, uint16_t id)
{
    /* Tools that align members pad this area with bytes that are no field. */
    const ZipField *extras = &entry->extras;
    for (size_t at = 0; extras->size - at >= 4;) {
        ZipField field = {extras->bytes + at + 4, zip_u16(extras->bytes + at + 2)};
        if (field.size > extras->size - at - 4)
            break;
        if (zip_u16(extras->bytes + at) == id)
            return field;
        at += 4 + field.size;
    }
    return (ZipField){};
}

/* The zip64 field holds, in this order, those numbers that did not fit in 32 bits. */
static void widen(ZipEntry *entry)
{
    ZipField field = zip_entry_extra(entry, EXTRA_ZIP64);
    uint64_t *numbers[] = {&entry->decoded, &entry->stored, &entry->offset};
    for (size_t i = 0, at = 0; i < G_N_ELEMENTS(numbers) && field.size - at >= 8; i++) {
        if (*numbers[i] == UINT32_MAX) {
            *numbers[i] = zip_u64(field.bytes + at);
            at += 8;
        }
    }
}

static bool bad_entry(uint64_t offset, GError **error)
{
    return fail(error, ERROR_INVALID, "damaged zip: a bad directory entry at byte %" PRIu64,
                offset);
}

/* Moves `*offset` past the entry. */
static bool read_entry(ZipDirectory *directory, uint64_t *offset, ZipEntry *entry, GError **error)
{
    uint64_t left = directory->end - *offset;
    if (left < ENTRY_SIZE)
        return bad_entry(*offset, error);
    const uint8_t *bytes = bytes_at(directory, *offset, ENTRY_SIZE, directory->end, error);
    if (!bytes)
        return false;
    size_t name_size = zip_u16(bytes + 28);
    size_t extras_size = zip_u16(bytes + 30);
    size_t size = ENTRY_SIZE + name_size + extras_size + zip_u16(bytes + 32);
    if (memcmp(bytes, "PK\1\2", 4) != 0 || size > left)
        return bad_entry(*offset, error);
    bytes = bytes_at(directory, *offset, size, directory->end, error);
    if (!bytes)
        return false;

    *entry = (ZipEntry){
        .host = bytes[5],
        .flags = zip_u16(bytes + 8),
        .method = zip_u16(bytes + 10),
        .dos_time = zip_u32(bytes + 12),
        .crc = zip_u32(bytes + 16),
        .stored = zip_u32(bytes + 20),
        .decoded = zip_u32(bytes + 24),
        .attributes = zip_u32(bytes + 38),
        .offset = zip_u32(bytes + 42),
        .name = {bytes + ENTRY_SIZE, name_size},
        .extras = {bytes + ENTRY_SIZE + name_size, extras_size},
    };
    widen(entry);
    if (!g_uint64_checked_add(&entry->offset, entry->offset, directory->shift))
        return bad_entry(*offset, error);
    *offset += size;
    return true;
}

bool zip_directory_walk(ZipDirectory *directory, ZipVisit visit, void *data, GError **error)
{
    input_expect_nothing(directory->input);
    if (directory->end - directory->start > BUFFER_SIZE)
        input_expect(directory->input, directory->start, directory->end - directory->start);

    uint64_t count = 0;
    for (uint64_t offset = directory->start; offset < directory->end; count++) {
        ZipEntry entry;
        if (!read_entry(directory, &offset, &entry, error) || !visit(data, &entry, error))
            return false;
    }
    /* Writers without zip64 let the count wrap or stick at its maximum, so it can be too low. */
    if (count < directory->count && directory->count != UINT16_MAX)
        return fail(error, ERROR_INVALID,
                    "damaged zip: the directory has %" PRIu64 " of its %" PRIu64 " entries", count,
                    directory->count);
    return true;
}
