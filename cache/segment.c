#include "cache/segment.h"

#include "base/checksum.h"
#include "base/io.h"
#include "base/units.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#define BYPASS_TRIAL (200 * MILLISECOND)
#define BYPASS_LEAST_MB_PER_SECOND 400

typedef struct {
    char text[sizeof "0123456789abcdef.segment"];
} Name;

static Name name_of(uint64_t id)
{
    Name name;
    snprintf(name.text, sizeof name.text, "%" PRIx64 ".segment", id);
    return name;
}

int segment_open(int directory, uint64_t id, int flags)
{
    Name name = name_of(id);
    return openat(directory, name.text, flags | O_CLOEXEC | O_NOATIME, 0600);
}

void segment_remove(int directory, uint64_t id)
{
    Name name = name_of(id);
    unlinkat(directory, name.text, 0);
}

uint64_t segment_punch(int directory, uint64_t id, uint64_t position, uint64_t length)
{
    g_auto(Fd) fd = segment_open(directory, id, O_WRONLY);
    struct stat before, after;
    if (fd < 0 || fstat(fd, &before) != 0 ||
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)position, (off_t)length) !=
            0 ||
        fstat(fd, &after) != 0)
        return 0;
    return CLAMP((before.st_blocks - after.st_blocks) * S_BLKSIZE, 0, (int64_t)length);
}

static bool write_directly(int fd, uint64_t position, const uint8_t *bytes, size_t length,
                           Bypass *bypass)
{
    int64_t start = g_get_monotonic_time();
    bool written = fcntl(fd, F_SETFL, O_DIRECT) == 0 &&
                   pwrite(fd, bytes, length, (off_t)position) == (ssize_t)length;
    fcntl(fd, F_SETFL, 0);

    bypass->bytes += length;
    bypass->microseconds += g_get_monotonic_time() - start;
    bypass->given_up =
        !written || (bypass->microseconds > BYPASS_TRIAL &&
                     bypass->bytes / bypass->microseconds < BYPASS_LEAST_MB_PER_SECOND);
    return written;
}

bool segment_write(int fd, uint64_t position, const uint8_t *bytes, size_t length, Bypass *bypass)
{
    bool is_aligned = ((uintptr_t)bytes | position | length) % PAGE == 0;
    if (bypass && !bypass->given_up && is_aligned &&
        write_directly(fd, position, bytes, length, bypass))
        return true;
    return lseek(fd, (off_t)position, SEEK_SET) >= 0 && write_all(fd, bytes, length);
}

static size_t piece_length(const Record *record, size_t piece)
{
    return MIN(PIECE_SIZE, record->length - piece * PIECE_SIZE);
}

static uint64_t piece_sum(ObjectKey object, const Record *record, size_t piece,
                          const uint8_t *bytes)
{
    uint64_t parts[] = {
        object.high,
        object.low,
        record->offset + piece * PIECE_SIZE,
        XXH3_64bits(bytes, piece_length(record, piece)),
    };
    return XXH3_64bits(parts, sizeof parts);
}

void segment_sum(ObjectKey object, const uint8_t *bytes, Record *record)
{
    for (size_t piece = 0; piece * PIECE_SIZE < record->length; piece++)
        record->sums[piece] = piece_sum(object, record, piece, bytes + piece * PIECE_SIZE);
}

bool segment_read(int directory, ObjectKey object, const Record *record, uint64_t offset,
                  size_t length, uint8_t *out)
{
    /* Whole pieces must be read. What the first and last have beyond the range goes to the side. */
    size_t start = offset - record->offset;
    size_t end = start + length;
    size_t lead = start % PIECE_SIZE;
    size_t tail = MIN((PIECE_SIZE - end % PIECE_SIZE) % PIECE_SIZE, record->length - end);
    uint8_t edge[PIECE_SIZE];
    uint8_t trailing[PIECE_SIZE];
    struct iovec parts[] = {{edge, lead}, {out, length}, {trailing, tail}};

    /* Opened for each read, so that an evicted segment never lingers on the disk. */
    g_auto(Fd) fd = segment_open(directory, record->segment, O_RDONLY);
    if (fd < 0 ||
        preadv(fd, parts, G_N_ELEMENTS(parts), (off_t)(record->position + start - lead)) !=
            (ssize_t)(lead + length + tail))
        return false;

    for (size_t piece = start / PIECE_SIZE; piece * PIECE_SIZE < end; piece++) {
        size_t piece_start = piece * PIECE_SIZE;
        size_t piece_end = piece_start + piece_length(record, piece);
        size_t from = MAX(start, piece_start);
        size_t to = MIN(end, piece_end);
        const uint8_t *bytes = out + (from - start);
        if (from > piece_start || to < piece_end) {
            memcpy(edge + (from - piece_start), bytes, to - from);
            memcpy(edge + (to - piece_start), trailing, piece_end - to);
            bytes = edge;
        }
        if (piece_sum(object, record, piece, bytes) != record->sums[piece])
            return false;
    }
    return true;
}
