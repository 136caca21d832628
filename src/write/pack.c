/* Writes the file of a pack through a buffer, and finds the packs in a directory. */
#include "write/pack.h"

#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>

#define MAGIC "ROWFSPAK"
#define WRITE_SIZE (512 * KIB)
#define PART_SIZE MIB
#define WRITE_BACK_EVERY (8 * MIB)

/* Numbers are little-endian. */
typedef struct {
    [[gnu::nonstring]] char magic[8];
    uint64_t version;
    uint64_t id[2];
} Header;
static_assert(sizeof(Header) == PACK_FIRST_OFFSET);

struct Pack {
    char *staged_path;
    Object *object;
    bool is_kept;

    /* Until it is finished. */
    Fd fd;
    uint8_t *buffer;
    size_t buffered;   /* less than WRITE_SIZE; PART_SIZE more bytes are free */
    uint64_t flushed;  /* the offset in the file at which the buffer starts */
    uint64_t unsynced; /* bytes that the disk has not been asked to write yet */

    /* The value that is being written. */
    bool is_in_value;
    uint64_t value_offset, value_length, written;
    XXH3_state_t *hash; /* of its last block so far */
    GArray *sums;       /* of PackSum: those of its finished blocks */
};

static Pack *pack_open(const char *directory, const char *stage, int flags)
{
    Pack *pack = g_new0(Pack, 1);
    pack->staged_path = g_strconcat(directory, "/", stage, PACK_STAGED_SUFFIX, NULL);
    pack->fd = open(pack->staged_path, flags | O_CLOEXEC | O_NOFOLLOW, 0666);
    return pack;
}

static Object *placeholder_object(const char *directory, const Header *header)
{
    g_autofree char *id =
        g_strdup_printf("%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x",
                        GUINT64_FROM_BE(header->id[0]), GUINT64_FROM_BE(header->id[1]));
    g_autofree char *uri = g_strconcat(directory, "/", id, PACK_SUFFIX, NULL);
    g_autofree char *etag = g_strconcat("\"", id, "\"", NULL);
    uint8_t version = (uint8_t)GUINT64_FROM_LE(header->version);
    return object_new(&(Object){.uri = uri, .etag = etag, .size = INT64_MAX, .managed = version});
}

/* Replaces the placeholder by the real object, and closes the file. */
static bool pin(Pack *pack)
{
    struct stat status;
    if (fstat(pack->fd, &status) != 0)
        return false;
    g_autoptr(Object) before = pack->object;
    Object fields = *before;
    fields.size = (uint64_t)status.st_size;
    fields.mtime = timespec_to_nanos(status.st_mtim);
    pack->object = object_new(&fields);
    return close(g_steal_fd(&pack->fd)) == 0;
}

Pack *pack_new(const char *directory, const char *stage, GError **error)
{
    uint8_t id[PACK_ID_SIZE];
    if (getentropy(id, sizeof id) == 0)
        return pack_new_with_id(directory, stage, id, error);
    fail_errno(error, "%s", directory);
    return NULL;
}

Pack *pack_new_with_id(const char *directory, const char *stage, const uint8_t id[PACK_ID_SIZE],
                       GError **error)
{
    Header header = {.magic = MAGIC, .version = GUINT64_TO_LE(PACK_VERSION)};
    memcpy(header.id, id, sizeof header.id);
    /* Another writer removes the directory when it finds it empty, which may be just now. */
    g_autoptr(Pack) pack = NULL;
    for (int tries = 0; !pack || (pack->fd < 0 && errno == ENOENT && tries < 3); tries++) {
        g_clear_pointer(&pack, pack_free);
        if (mkdir(directory, 0777) != 0 && errno != EEXIST) {
            fail_errno(error, "%s", directory);
            return NULL;
        }
        pack = pack_open(directory, stage, O_WRONLY | O_CREAT | O_TRUNC);
    }
    if (pack->fd < 0) {
        fail_errno(error, "%s", pack->staged_path);
        return NULL;
    }
    pack->object = placeholder_object(directory, &header);
    pack->buffer = memcpy(g_malloc(WRITE_SIZE + PART_SIZE), &header, sizeof header);
    pack->buffered = sizeof header;
    pack->hash = XXH3_createState();
    pack->sums = g_array_new(false, false, sizeof(PackSum));
    return g_steal_pointer(&pack);
}

Pack *pack_find(const char *directory, const char *stage)
{
    g_autoptr(Pack) pack = pack_open(directory, stage, O_RDONLY);
    Header header;
    if (pack->fd < 0 || !read_at(pack->fd, 0, sizeof header, &header))
        return NULL;
    pack->object = placeholder_object(directory, &header);
    return pin(pack) ? g_steal_pointer(&pack) : NULL;
}

static void free_buffers(Pack *pack)
{
    g_clear_pointer(&pack->buffer, g_free);
    g_clear_pointer(&pack->hash, XXH3_freeState);
    g_clear_pointer(&pack->sums, g_array_unref);
}

void pack_unstage(Pack *pack)
{
    if (!pack->object || !pack->staged_path || pack->is_kept)
        return;
    unlink(pack->staged_path);
    g_clear_pointer(&pack->staged_path, g_free);
}

void pack_free(Pack *pack)
{
    if (pack->fd >= 0)
        close(pack->fd);
    pack_unstage(pack);
    free_buffers(pack);
    g_clear_pointer(&pack->object, object_unref);
    g_free(pack->staged_path);
    g_free(pack);
}

static uint8_t *buffer_end(Pack *pack)
{
    return pack->buffer + pack->buffered;
}

/* Whole, aligned writes let the kernel use large pages and map each block once. */
static bool advance(Pack *pack, size_t count, GError **error)
{
    size_t filled = pack->buffered + count;
    pack->buffered = filled % WRITE_SIZE;
    size_t whole = filled - pack->buffered;
    if (whole == 0)
        return true;
    if (!write_all(pack->fd, pack->buffer, whole))
        return fail_errno(error, "%s", pack->staged_path);
    memcpy(pack->buffer, pack->buffer + whole, pack->buffered);
    pack->flushed += whole;

    /* The disk can work meanwhile, which leaves little for the fsync. */
    pack->unsynced += whole;
    if (pack->unsynced >= WRITE_BACK_EVERY) {
        sync_file_range(pack->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        pack->unsynced = 0;
    }
    return true;
}

bool pack_append(Pack *pack, const void *bytes, size_t count, GError **error)
{
    for (size_t done = 0; done < count;) {
        size_t part = MIN(count - done, WRITE_SIZE - pack->buffered);
        memcpy(buffer_end(pack), (const uint8_t *)bytes + done, part);
        done += part;
        if (!advance(pack, part, error))
            return false;
    }
    return true;
}

/* Leaves a gap for a value's checksums. A large one is a hole, since a damaged source may state any
 * length for a value that it then lacks. */
static bool skip(Pack *pack, uint64_t count, GError **error)
{
    if (count <= PART_SIZE) {
        memset(buffer_end(pack), 0, count);
        return advance(pack, count, error);
    }
    if (!write_all(pack->fd, pack->buffer, pack->buffered) ||
        lseek(pack->fd, (off_t)count, SEEK_CUR) < 0)
        return fail_errno(error, "%s", pack->staged_path);
    pack->flushed += pack->buffered + count;
    pack->buffered = 0;
    return true;
}

bool pack_begin_value(Pack *pack, uint64_t length, GError **error)
{
    pack->value_offset = pack_value_offset(pack_size(pack), length);
    pack->value_length = length;
    pack->written = 0;
    pack->is_in_value = true;
    g_array_set_size(pack->sums, 0);
    uint64_t stored_length = GUINT64_TO_LE(length);
    return pack_append(pack, &stored_length, sizeof stored_length, error) &&
           skip(pack, pack_sums_size(length), error);
}

static bool hash_part(Pack *pack, const uint8_t *bytes, size_t count, GError **error)
{
    if (count > pack->value_length - pack->written)
        return fail(error, ERROR_INVALID, "a value is longer than its source states");
    for (size_t part; count > 0; bytes += part, count -= part) {
        uint64_t within = pack->written % PACK_BLOCK_SIZE;
        uint64_t block = pack->value_offset + pack->written - within;
        if (within == 0)
            XXH3_64bits_reset(pack->hash);
        part = MIN(count, PACK_BLOCK_SIZE - within);
        XXH3_64bits_update(pack->hash, bytes, part);
        pack->written += part;
        if (within + part == PACK_BLOCK_SIZE || pack->written == pack->value_length) {
            PackSum sum = pack_sum(XXH3_64bits_digest(pack->hash), block);
            g_array_append_val(pack->sums, sum);
        }
    }
    return true;
}

bool pack_write(Pack *pack, const void *bytes, size_t count, GError **error)
{
    return hash_part(pack, bytes, count, error) && pack_append(pack, bytes, count, error);
}

/* Fills the gap before the value, of which any part may have left the buffer. */
bool pack_end_value(Pack *pack, GError **error)
{
    if (pack->written != pack->value_length)
        return fail(error, ERROR_INVALID, "a value is shorter than its source states");
    size_t size = pack_sums_size(pack->value_length);
    uint64_t offset = pack->value_offset - size;
    size_t in_file = offset < pack->flushed ? MIN(size, pack->flushed - offset) : 0;
    errno = ENOSPC; /* which a short write means */
    if (in_file > 0 &&
        pwrite(pack->fd, pack->sums->data, in_file, (off_t)offset) != (ssize_t)in_file)
        return fail_errno(error, "%s", pack->staged_path);
    if (size > in_file)
        memcpy(pack->buffer + (offset + in_file - pack->flushed), pack->sums->data + in_file,
               size - in_file);
    pack->is_in_value = false;
    return true;
}

static void truncate_to(Pack *pack, uint64_t size)
{
    if (size < pack->flushed) {
        if (ftruncate(pack->fd, (off_t)size) != 0 || lseek(pack->fd, (off_t)size, SEEK_SET) < 0)
            return;
        pack->flushed = size;
    }
    pack->buffered = size - pack->flushed;
    pack->is_in_value = false;
}

bool pack_is_in_value(const Pack *pack)
{
    return pack->is_in_value;
}

/* The parts are read straight into the buffer. */
bool pack_copy_value(Pack *pack, Reader *reader, const Descriptor *value, WorkingSet set,
                     GError **error)
{
    uint64_t start = pack_size(pack);
    if (!pack_begin_value(pack, value->length, error))
        return false;
    for (uint64_t done = 0; done < value->length; done += PART_SIZE) {
        Read part = {.descriptor = value,
                     .set = set,
                     .offset = done,
                     .length = MIN(value->length - done, PART_SIZE),
                     .out = buffer_end(pack)};
        if (!reader_read(reader, &part, error)) {
            truncate_to(pack, start);
            return false;
        }
        if (!hash_part(pack, part.out, part.length, error) || !advance(pack, part.length, error))
            return false;
    }
    return pack_end_value(pack, error);
}

uint64_t pack_size(const Pack *pack)
{
    return pack->flushed + pack->buffered;
}

bool pack_finish(Pack *pack, GError **error)
{
    if (!write_all(pack->fd, pack->buffer, pack->buffered) || fsync(pack->fd) != 0 || !pin(pack))
        return fail_errno(error, "%s", pack->staged_path);
    free_buffers(pack);
    return true;
}

Object *pack_object(const Pack *pack)
{
    return pack->object;
}

const char *pack_staged_path(const Pack *pack)
{
    return pack->staged_path;
}

void pack_keep(Pack *pack)
{
    pack->is_kept = true;
}

static GPtrArray *paths_with_suffix(const char *directory, const char *suffix)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, suffix))
            g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
    return paths;
}

void packs_sweep(const char *directory)
{
    g_autoptr(GPtrArray) paths = paths_with_suffix(directory, PACK_STAGED_SUFFIX);
    for (size_t i = 0; i < paths->len; i++)
        unlink(paths->pdata[i]);
    rmdir(directory);
}

bool pack_is_named(const char *uri)
{
    return g_regex_match_simple("/[0-9a-f]{32}\\" PACK_SUFFIX "\\z", uri, G_REGEX_RAW, 0);
}

static bool is_pack(const char *directory, const char *path)
{
    Header header;
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || !read_at(fd, 0, sizeof header, &header) ||
        memcmp(header.magic, MAGIC, sizeof header.magic) != 0)
        return false;
    g_autoptr(Object) named = placeholder_object(directory, &header);
    return g_str_equal(named->uri, path);
}

GPtrArray *packs_list(const char *directory)
{
    GPtrArray *paths = paths_with_suffix(directory, PACK_SUFFIX);
    for (guint i = paths->len; i-- > 0;)
        if (!is_pack(directory, paths->pdata[i]))
            g_ptr_array_remove_index_fast(paths, i);
    return paths;
}
