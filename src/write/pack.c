#include "write/pack.h"

#include "base/checksum.h"
#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#define PUBLISHED_SUFFIX ".pack"
#define MAGIC "ROWFSPAK"
#define FORMAT_VERSION 1
#define WRITE_SIZE (512 * KIB)
#define CHECK_SIZE (PACK_ROOM / 4)
#define WRITE_BACK_EVERY (8 * MIB)

/* Numbers are little-endian. */
typedef struct {
    [[gnu::nonstring]] char magic[8];
    uint64_t version;
    uint64_t id[2];
} Header;
static_assert(sizeof(Header) == PACK_FIRST_OFFSET);

typedef struct {
    uint64_t length, checksum;
} Trailer;

struct Pack {
    char *staged_path;
    Object *object;
    bool published, kept;

    /* Until it is finished. */
    Fd fd;
    uint8_t *buffer;
    size_t buffered;        /* under WRITE_SIZE; the room follows */
    XXH3_state_t *checksum; /* of the value being written */
    uint64_t value_length;
    uint64_t unsynced;
};

static Pack *pack_open(const char *directory, const char *stage, int flags)
{
    Pack *pack = g_new0(Pack, 1);
    pack->staged_path = g_strconcat(directory, "/", stage, PACK_STAGED_SUFFIX, NULL);
    pack->fd = open(pack->staged_path, flags | O_CLOEXEC | O_NOFOLLOW, 0666);
    return pack;
}

static Object *stand_in(const char *directory, const Header *header)
{
    g_autofree char *id =
        g_strdup_printf("%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x",
                        GUINT64_FROM_BE(header->id[0]), GUINT64_FROM_BE(header->id[1]));
    g_autofree char *uri = g_strconcat(directory, "/", id, PUBLISHED_SUFFIX, NULL);
    g_autofree char *etag = g_strconcat("\"", id, "\"", NULL);
    return object_new(&(Object){.uri = uri, .etag = etag, .size = INT64_MAX, .managed = true});
}

/* Replaces the stand-in by the real object, and closes the file. */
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
    Header header = {.magic = MAGIC, .version = GUINT64_TO_LE(FORMAT_VERSION)};
    if ((mkdir(directory, 0777) != 0 && errno != EEXIST) ||
        getentropy(header.id, sizeof header.id) != 0) {
        fail_errno(error, "%s", directory);
        return NULL;
    }
    g_autoptr(Pack) pack = pack_open(directory, stage, O_WRONLY | O_CREAT | O_TRUNC);
    if (pack->fd < 0) {
        fail_errno(error, "%s", pack->staged_path);
        return NULL;
    }
    pack->object = stand_in(directory, &header);
    pack->buffer = memcpy(g_malloc(WRITE_SIZE + PACK_ROOM), &header, sizeof header);
    pack->buffered = sizeof header;
    pack->checksum = XXH3_createState();
    XXH3_64bits_reset(pack->checksum);
    return g_steal_pointer(&pack);
}

Pack *pack_find(const char *directory, const char *stage)
{
    g_autoptr(Pack) pack = pack_open(directory, stage, O_RDONLY);
    Header header;
    if (pack->fd < 0 || !read_at(pack->fd, 0, sizeof header, &header))
        return NULL;
    pack->object = stand_in(directory, &header);
    return pin(pack) ? g_steal_pointer(&pack) : NULL;
}

static void free_buffers(Pack *pack)
{
    g_clear_pointer(&pack->buffer, g_free);
    g_clear_pointer(&pack->checksum, XXH3_freeState);
}

void pack_free(Pack *pack)
{
    if (pack->fd >= 0)
        close(pack->fd);
    if (pack->object && !pack->published && !pack->kept)
        unlink(pack->staged_path);
    free_buffers(pack);
    g_clear_pointer(&pack->object, object_unref);
    g_free(pack->staged_path);
    g_free(pack);
}

uint8_t *pack_room(Pack *pack)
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

    /* The disk can work meanwhile, which leaves little for the fsync. */
    pack->unsynced += whole;
    if (pack->unsynced >= WRITE_BACK_EVERY) {
        sync_file_range(pack->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        pack->unsynced = 0;
    }
    return true;
}

static bool append(Pack *pack, const void *bytes, size_t count, GError **error)
{
    for (size_t done = 0; done < count;) {
        size_t part = MIN(count - done, WRITE_SIZE - pack->buffered);
        memcpy(pack_room(pack), (const uint8_t *)bytes + done, part);
        done += part;
        if (!advance(pack, part, error))
            return false;
    }
    return true;
}

static void extend_value(Pack *pack, const void *bytes, size_t count)
{
    XXH3_64bits_update(pack->checksum, bytes, count);
    pack->value_length += count;
}

bool pack_write(Pack *pack, const void *bytes, size_t count, GError **error)
{
    extend_value(pack, bytes, count);
    return append(pack, bytes, count, error);
}

bool pack_take_room(Pack *pack, size_t count, GError **error)
{
    extend_value(pack, pack_room(pack), count);
    return advance(pack, count, error);
}

bool pack_write_packed(Pack *pack, const void *bytes, size_t count, GError **error)
{
    return append(pack, bytes, count, error);
}

bool pack_end_value(Pack *pack, GError **error)
{
    Trailer trailer = {
        GUINT64_TO_LE(pack->value_length),
        GUINT64_TO_LE(XXH3_64bits_digest(pack->checksum)),
    };
    XXH3_64bits_reset(pack->checksum);
    pack->value_length = 0;
    return append(pack, &trailer, sizeof trailer, error);
}

uint64_t pack_offset_after(uint64_t offset, uint64_t length)
{
    return offset + length + sizeof(Trailer);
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

Object *pack_upload(const Pack *pack, Store *store, const char *prefix, GError **error)
{
    g_autofree char *uri = g_strconcat(prefix, strrchr(pack->object->uri, '/'), NULL);
    g_autoptr(Object) uploaded = store_upload(store, pack->staged_path, uri, error);
    if (!uploaded || uploaded->size == pack->object->size)
        return g_steal_pointer(&uploaded);
    fail(error, ERROR_FAILED, "%s: the server did not keep all of the upload", uri);
    return NULL;
}

void pack_keep(Pack *pack)
{
    pack->kept = true;
}

static bool sync_directory(const char *path, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || fail_errno(error, "%s", path);
}

bool packs_publish(const char *directory, const GPtrArray *packs, GError **error)
{
    if (packs->len == 0)
        return true;
    for (size_t i = 0; i < packs->len; i++) {
        Pack *pack = packs->pdata[i];
        if (rename(pack->staged_path, pack->object->uri) != 0)
            return fail_errno(error, "%s", pack->staged_path);
        pack->published = true;
    }
    g_autofree char *parent = g_path_get_dirname(directory);
    return sync_directory(directory, error) && sync_directory(parent, error);
}

void packs_withdraw(const GPtrArray *packs)
{
    for (size_t i = 0; i < packs->len; i++) {
        Pack *pack = packs->pdata[i];
        if (pack->published && rename(pack->object->uri, pack->staged_path) == 0)
            pack->published = false;
    }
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
    return g_regex_match_simple("/[0-9a-f]{32}\\" PUBLISHED_SUFFIX "\\z", uri, G_REGEX_RAW, 0);
}

static bool is_pack(const char *directory, const char *path)
{
    Header header;
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || !read_at(fd, 0, sizeof header, &header) ||
        memcmp(header.magic, MAGIC, sizeof header.magic) != 0)
        return false;
    g_autoptr(Object) named = stand_in(directory, &header);
    return g_str_equal(named->uri, path);
}

GPtrArray *packs_list(const char *directory)
{
    GPtrArray *paths = paths_with_suffix(directory, PUBLISHED_SUFFIX);
    for (guint i = paths->len; i-- > 0;)
        if (!is_pack(directory, paths->pdata[i]))
            g_ptr_array_remove_index_fast(paths, i);
    return paths;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

bool pack_check_value(Input *input, uint64_t offset, uint64_t length, Pack *copy, GError **error)
{
    Trailer trailer;
    g_autofree uint8_t *own = copy ? NULL : g_malloc(MIN(length, CHECK_SIZE) + sizeof trailer);
    g_autoptr(XXH3_state_t) checksum = XXH3_createState();
    XXH3_64bits_reset(checksum);
    uint64_t done = 0;
    do {
        /* The trailer comes with the last part, which spares a small value its second read. */
        uint8_t *part = copy ? pack_room(copy) : own;
        size_t count = MIN(length - done, CHECK_SIZE);
        if (!input_read(input, offset + done, count + sizeof trailer, part, error))
            return false;
        memcpy(&trailer, part + count, sizeof trailer);
        XXH3_64bits_update(checksum, part, count);
        if (copy && !pack_take_room(copy, count, error))
            return false;
        done += count;
    } while (done < length);

    if (GUINT64_FROM_LE(trailer.length) != length ||
        GUINT64_FROM_LE(trailer.checksum) != XXH3_64bits_digest(checksum))
        return fail(error, ERROR_INVALID, "%s: the value at byte %" PRIu64 " fails its checksum",
                    input_object(input)->uri, offset);
    return !copy || pack_end_value(copy, error);
}
