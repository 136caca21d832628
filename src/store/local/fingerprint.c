/* fingerprint.c - hashes the ends of a file, samples of it, and the headers of a tar. */
#include "store/local/fingerprint.h"

#include "base/io.h"
#include "base/units.h"

#include <fcntl.h>
#include <string.h>
#include <xxhash.h>

/* Both ends of a file count, and samples spread evenly between them. A file that is no larger than
 * these together counts whole. */
#define END_SIZE (64 * KIB)
#define SAMPLE_SIZE (4 * KIB)
#define SAMPLES 16
#define THOROUGH_SAMPLES 224

/* The two lowest bits of a fingerprint. */
#define IS_THOROUGH 1
#define IS_TAKEN 2

#define TAR_BLOCK 512
#define TAR_SIZE_AT 124
#define TAR_SIZE_LENGTH 12
#define TAR_CHECKSUM_AT 148
#define TAR_CHECKSUM_LENGTH 8
#define TAR_IS_EXTENDED_AT 482
#define SPARSE_MAP_IS_EXTENDED_AT 504
#define TAR_TYPE_AT 156
#define MAX_BLANK_BLOCKS 2048

typedef struct {
    int fd;
    uint64_t size;
    uint64_t hash;
    char bytes[END_SIZE + 1]; /* the last that were added, and a NUL */
} Hasher;

/* Adds up to `count` bytes, which is at most END_SIZE. */
static bool add_range(Hasher *hasher, uint64_t offset, uint64_t count)
{
    count = MIN(count, hasher->size - offset);
    if (!read_at(hasher->fd, offset, count, hasher->bytes))
        return false;
    hasher->bytes[count] = '\0';
    hasher->hash = XXH3_64bits_withSeed(hasher->bytes, count, hasher->hash);
    return true;
}

/* A tar writes numbers in octal, or in base 256 after a byte whose high bit is set. */
static uint64_t tar_number(const char *field, size_t length)
{
    uint64_t number = 0;
    bool is_binary = field[0] & 0x80;
    for (size_t i = is_binary; i < length; i++) {
        if (is_binary)
            number = number << 8 | (uint8_t)field[i];
        else if (field[i] >= '0' && field[i] <= '7')
            number = number << 3 | (uint8_t)(field[i] - '0');
        else if (field[i] != ' ')
            break;
    }
    return number;
}

static bool is_tar_header(const char *block)
{
    unsigned sum = ' ' * TAR_CHECKSUM_LENGTH;
    for (size_t i = 0; i < TAR_BLOCK; i++)
        sum += (uint8_t)block[i];
    for (size_t i = 0; i < TAR_CHECKSUM_LENGTH; i++)
        sum -= (uint8_t)block[TAR_CHECKSUM_AT + i];
    return sum == tar_number(block + TAR_CHECKSUM_AT, TAR_CHECKSUM_LENGTH);
}

/* The size that a pax header gives the next member, or 0. A record is "LENGTH KEY=VALUE\n". */
static uint64_t pax_size(const char *records, size_t count)
{
    for (uint64_t at = 0, length; at < count; at += MIN(length, count)) {
        char *key;
        length = g_ascii_strtoull(records + at, &key, 10);
        if (length == 0)
            break;
        if (g_str_has_prefix(key, " size="))
            return g_ascii_strtoull(key + strlen(" size="), NULL, 10);
    }
    return 0;
}

/* The map of a GNU sparse member goes on in blocks that its size does not count. */
static bool add_sparse_map(Hasher *hasher, uint64_t *offset)
{
    for (bool goes_on = hasher->bytes[TAR_IS_EXTENDED_AT];
         goes_on && *offset + TAR_BLOCK <= hasher->size;
         goes_on = hasher->bytes[SPARSE_MAP_IS_EXTENDED_AT]) {
        if (!add_range(hasher, *offset, TAR_BLOCK))
            return false;
        *offset += TAR_BLOCK;
    }
    return true;
}

/* Samples could miss two members that have changed places. So every header of a tar counts, with
 * the long names and sizes that extend it. The walk passes over the zeros between two tars that
 * were joined, and ends at any other block that is no header. */
static bool add_tar_headers(Hasher *hasher)
{
    static const char blank[TAR_BLOCK];
    uint64_t extended_size = 0;
    for (uint64_t offset = 0, blanks = 0; offset + TAR_BLOCK <= hasher->size;) {
        if (!add_range(hasher, offset, TAR_BLOCK))
            return false;
        offset += TAR_BLOCK;
        if (!is_tar_header(hasher->bytes)) {
            if (memcmp(hasher->bytes, blank, TAR_BLOCK) != 0 || ++blanks > MAX_BLANK_BLOCKS)
                break;
            continue;
        }
        uint64_t size = tar_number(hasher->bytes + TAR_SIZE_AT, TAR_SIZE_LENGTH);
        char type = hasher->bytes[TAR_TYPE_AT];
        if (type == 'x' || type == 'L' || type == 'K') {
            if (!add_range(hasher, offset, MIN(size, END_SIZE)))
                return false;
            if (type == 'x')
                extended_size =
                    pax_size(hasher->bytes, MIN(MIN(size, END_SIZE), hasher->size - offset));
        } else {
            if (type == 'S' && !add_sparse_map(hasher, &offset))
                return false;
            size = extended_size ? extended_size : size;
            extended_size = 0;
        }
        blanks = 0;
        offset += (MIN(size, hasher->size) + TAR_BLOCK - 1) / TAR_BLOCK * TAR_BLOCK;
    }
    return true;
}

static uint64_t fingerprint_of(int fd, uint64_t size, bool thorough)
{
    g_autofree Hasher *hasher = g_new(Hasher, 1);
    hasher->fd = fd;
    hasher->size = hasher->hash = size;
    uint64_t samples = thorough ? THOROUGH_SAMPLES : SAMPLES;
    bool is_read = true;
    if (size <= 2 * END_SIZE + samples * SAMPLE_SIZE) {
        for (uint64_t offset = 0; is_read && offset < size; offset += END_SIZE)
            is_read = add_range(hasher, offset, END_SIZE);
    } else {
        for (uint64_t i = 1; is_read && i <= samples; i++)
            is_read = add_range(hasher, size / (samples + 1) * i, SAMPLE_SIZE);
        is_read = is_read && add_range(hasher, 0, END_SIZE) &&
                  add_range(hasher, size - END_SIZE, END_SIZE) &&
                  (!thorough || add_tar_headers(hasher));
    }
    return is_read ? hasher->hash << 2 | IS_TAKEN | (thorough ? IS_THOROUGH : 0) : 0;
}

uint64_t fingerprint_take(const char *path, uint64_t size, bool thorough)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd >= 0 ? fingerprint_of(fd, size, thorough) : 0;
}

bool fingerprint_check(int fd, uint64_t size, uint64_t fingerprint, bool *matches)
{
    uint64_t found = fingerprint_of(fd, size, fingerprint & IS_THOROUGH);
    *matches = found == fingerprint;
    return found != 0;
}
