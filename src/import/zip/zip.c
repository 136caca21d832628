/* Zip archives, indexed from the central directory alone. It is walked twice: first for where the
 * members start, since the next start bounds each one, and then for the rows. */
#include "base/error.h"
#include "base/units.h"
#include "import/scan/file_rows.h"
#include "import/scan/format.h"
#include "import/zip/zip_directory.h"
#include "read/codec/zip_member.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <zlib.h>

enum {
    HOST_DOS = 0,
    HOST_UNIX = 3,
    HOST_DARWIN = 19
};
enum {
    FLAG_ENCRYPTED = 1 << 0,
    FLAG_STRONGLY_ENCRYPTED = 1 << 6,
    FLAG_UTF8 = 1 << 11
};
enum {
    EXTRA_NTFS = 0x000a,
    EXTRA_UNIX_TIME = 0x5455,
    EXTRA_UNICODE_PATH = 0x7075
};

/* NTFS counts tenths of microseconds since 1601. */
#define NTFS_TICKS_TO_1970 UINT64_C(116444736000000000)
#define NANOS_PER_NTFS_TICK 100

typedef struct {
    Scan *scan;
    GArray *starts; /* of uint64_t, sorted: each local header, and the directory */

    GString *path; /* of the current member */
    char target[PATH_MAX];

    /* The last time converted: mktime() is slow, and neighbours tend to share their time. */
    uint32_t dos_time;
    int64_t mtime;
} Zip;

static void set_path(Zip *zip, const void *bytes, size_t size)
{
    g_string_append_len(g_string_truncate(zip->path, 0), bytes, (gssize)size);
}

static bool decode_name(Zip *zip, const ZipEntry *entry, GError **error)
{
    /* The field is a version, the CRC-32 of the name that it stands for, and the text. */
    ZipField name = entry->name;
    ZipField unicode = zip_entry_extra(entry, EXTRA_UNICODE_PATH);
    if (unicode.size > 5 && unicode.bytes[0] == 1 &&
        zip_u32(unicode.bytes + 1) == crc32_z(0, name.bytes, name.size))
        name = (ZipField){unicode.bytes + 5, unicode.size - 5};

    set_path(zip, name.bytes, name.size);
    if (strlen(zip->path->str) != name.size)
        return fail(error, ERROR_INVALID, "damaged zip: the name holds a NUL byte");

    /* The format says CP437 where the flag is not set, but macOS and Linux write UTF-8 so. */
    if (!(entry->flags & FLAG_UTF8) && !g_utf8_validate(zip->path->str, -1, NULL)) {
        size_t size = 0;
        g_autofree char *text = g_convert(zip->path->str, -1, "UTF-8", "CP437", NULL, &size, error);
        if (!text)
            return false;
        set_path(zip, text, size);
    }
    /* Java claims DOS on any system, and in Shift JIS a backslash may be half of a character. */
    if (entry->host == HOST_DOS && !strchr(zip->path->str, '/'))
        g_strdelimit(zip->path->str, "\\", '/');
    return true;
}

static mode_t mode_of(const ZipEntry *entry, const char *path)
{
    bool has_mode = entry->host == HOST_UNIX || entry->host == HOST_DARWIN;
    mode_t mode = has_mode ? entry->attributes >> 16 : 0;
    mode_t permissions = mode & ACCESSPERMS;
    if (g_str_has_suffix(path, "/") || (S_ISDIR(mode) && entry->decoded == 0))
        return S_IFDIR | (permissions & S_IXUSR ? permissions : 0755);
    return (S_ISLNK(mode) ? S_IFLNK : S_IFREG) | (permissions ? permissions : 0644);
}

/* DOS times have no zone; like unzip, take them as local. */
static int64_t from_dos_time(uint32_t time)
{
    struct tm fields = {
        .tm_year = (int)(time >> 25) + 80,
        .tm_mon = MAX((int)(time >> 21 & 15), 1) - 1,
        .tm_mday = MAX((int)(time >> 16 & 31), 1),
        .tm_hour = (int)(time >> 11 & 31),
        .tm_min = (int)(time >> 5 & 63),
        .tm_sec = (int)(time & 31) * 2,
        .tm_isdst = -1,
    };
    return mktime(&fields) * NANOS_PER_SECOND;
}

static int64_t mtime_of(Zip *zip, const ZipEntry *entry)
{
    /* Four reserved bytes, then attribute 1, whose first time is that of the last change. */
    ZipField ntfs = zip_entry_extra(entry, EXTRA_NTFS);
    if (ntfs.size >= 16 && zip_u16(ntfs.bytes + 4) == 1) {
        uint64_t ticks = zip_u64(ntfs.bytes + 8) - NTFS_TICKS_TO_1970;
        if (ticks <= INT64_MAX / NANOS_PER_NTFS_TICK)
            return (int64_t)ticks * NANOS_PER_NTFS_TICK;
    }
    /* Flags, of which the lowest says that this time follows. */
    ZipField stamp = zip_entry_extra(entry, EXTRA_UNIX_TIME);
    if (stamp.size >= 5 && stamp.bytes[0] & 1)
        return zip_u32(stamp.bytes + 1) * NANOS_PER_SECOND;

    if (entry->dos_time != zip->dos_time) {
        zip->dos_time = entry->dos_time;
        zip->mtime = from_dos_time(entry->dos_time);
    }
    return zip->mtime;
}

static bool find_codec(const ZipEntry *entry, Codec *codec, GError **error)
{
    static const struct {
        uint16_t method;
        Codec codec;
        const char *refused;
    } methods[] = {
        {0, CODEC_NONE},
        {8, CODEC_DEFLATE},
        {12, CODEC_BZIP2},
        {93, CODEC_ZSTD},
        {1, .refused = "Shrink"},
        {6, .refused = "Implode"},
        {9, .refused = "Deflate64"},
        {14, .refused = "LZMA"},
        {95, .refused = "xz"},
        {98, .refused = "PPMd"},
    };
    if (entry->flags & (FLAG_ENCRYPTED | FLAG_STRONGLY_ENCRYPTED))
        return fail(error, ERROR_UNSUPPORTED, "it is encrypted; extract the archive first");

    const char *name = "unknown";
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        if (methods[i].method != entry->method)
            continue;
        if (!methods[i].refused) {
            *codec = methods[i].codec;
            return true;
        }
        name = methods[i].refused;
    }
    return fail(error, ERROR_UNSUPPORTED,
                "compression method %u (%s) is not supported; extract the archive first",
                entry->method, name);
}

/* The first start after `offset`, or 0 if there is none. */
static uint64_t next_start(const GArray *starts, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = starts->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (g_array_index(starts, uint64_t, middle) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < starts->len ? g_array_index(starts, uint64_t, low) : 0;
}

static bool describe(Zip *zip, const ZipEntry *entry, Descriptor *data, GError **error)
{
    ZipMember member = {
        .offset = entry->offset,
        .end = next_start(zip->starts, entry->offset),
        .stored = entry->stored,
        .decoded = entry->decoded,
        .crc = entry->crc,
    };
    if (!find_codec(entry, &member.codec, error))
        return false;
    if (member.end == 0 || member.end - member.offset < ZIP_LOCAL_HEADER_SIZE ||
        member.stored > member.end - member.offset - ZIP_LOCAL_HEADER_SIZE)
        return fail(error, ERROR_INVALID, "damaged zip: its data overlaps what follows it");
    bool sizes_agree = member.codec == CODEC_NONE ? member.stored == member.decoded
                                                  : member.stored > 0 || member.decoded == 0;
    /* An empty member is never decoded, so this is the one check of its CRC-32. */
    if (!sizes_agree || member.decoded > INT64_MAX || (member.decoded == 0 && member.crc != 0))
        return fail(error, ERROR_INVALID, "damaged zip: its sizes disagree");
    *data = zip_member_describe(scan_object(zip->scan), &member);
    return true;
}

/* A link's target is its data. */
static bool read_target(Zip *zip, const Descriptor *data, GError **error)
{
    if (data->length == 0 || data->length >= sizeof zip->target)
        return fail(error, ERROR_INVALID, "damaged zip: the link's target is empty or too long");
    zip->target[data->length] = '\0';
    Read read = {.descriptor = data, .length = data->length, .out = (uint8_t *)zip->target};
    return reader_read(scan_reader(zip->scan), &read, error);
}

/* The node borrows its text from `zip`. */
static bool read_member(Zip *zip, const ZipEntry *entry, Node *node, Descriptor *data,
                        GError **error)
{
    if (!decode_name(zip, entry, error))
        return false;
    const char *path = zip->path->str;
    *node = (Node){.path = path, .mode = mode_of(entry, path), .mtime = mtime_of(zip, entry)};
    if (!S_ISDIR(node->mode) && !describe(zip, entry, data, error))
        return false;
    if (!S_ISLNK(node->mode))
        return true;
    node->link = zip->target;
    return read_target(zip, data, error);
}

static bool visit_member(void *state, const ZipEntry *entry, GError **error)
{
    Zip *zip = state;
    Node node = {};
    g_auto(Descriptor) data = {};
    if (read_member(zip, entry, &node, &data, error))
        return named_put(zip->scan, &node, S_ISREG(node.mode) ? &data : NULL, error);
    g_prefix_error(error, "member %s: ", zip->path->str);
    return false;
}

static bool visit_start(void *starts, const ZipEntry *entry, GError **)
{
    /* The directory's own start went in first. No member lies beyond it. */
    if (entry->offset < g_array_index((GArray *)starts, uint64_t, 0))
        g_array_append_vals(starts, &entry->offset, 1);
    return true;
}

static int compare_offsets(const void *a, const void *b)
{
    return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool scan_zip(Scan *scan, GError **error)
{
    g_autoptr(ZipDirectory) directory =
        zip_directory_open(scan_input(scan), scan_object(scan)->size, error);
    if (!directory)
        return false;

    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(uint64_t));
    uint64_t members_end = zip_directory_offset(directory);
    g_array_append_val(starts, members_end);
    if (!zip_directory_walk(directory, visit_start, starts, error))
        return false;
    g_array_sort(starts, compare_offsets);

    named_add_columns(scan);
    g_autoptr(GString) path = g_string_new(NULL);
    Zip zip = {scan, starts, path, .dos_time = 0, .mtime = from_dos_time(0)};
    return zip_directory_walk(directory, visit_member, &zip, error);
}

/* A local header, or the end record of an empty archive. */
static bool recognise(const uint8_t *start, size_t count)
{
    return count >= 4 && (memcmp(start, "PK\3\4", 4) == 0 || memcmp(start, "PK\5\6", 4) == 0);
}

const Format format_zip = {
    .name = "zip",
    .suffixes = (const char *const[]){".zip", NULL},
    .recognise = recognise,
    .scan = scan_zip,
};
