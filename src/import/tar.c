#include "import/tar.h"

#include "base/error.h"
#include "import/ext.h"
#include "import/format.h"
#include "import/named.h"

#include <string.h>
#include <sys/stat.h>

/* What a later hard link may refer to. */
typedef struct {
    mode_t mode;
    char *link;
    Descriptor data;
} Target;

static void target_free(void *data)
{
    Target *target = data;
    g_free(target->link);
    descriptor_clear(&target->data);
    g_free(target);
}

static GHashTable *targets_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, target_free);
}

static void targets_add(GHashTable *targets, const TarEntry *entry)
{
    Target *target = g_new(Target, 1);
    *target = (Target){entry->node.mode, g_strdup(entry->node.link), descriptor_copy(&entry->data)};
    g_hash_table_replace(targets, g_strdup(named_relative(entry->node.path)), target);
}

/* Most archives have no hard link, so their members are not kept in memory. At the first link, this
 * reads again the `count` headers before it. */
static GHashTable *targets_recall(Scan *scan, uint64_t count, GError **error)
{
    g_autoptr(TarReader) reader = tar_reader_open(scan, error);
    if (!reader)
        return NULL;
    g_autoptr(GHashTable) targets = targets_new();
    for (uint64_t i = 0; i < count; i++) {
        const TarEntry *entry = tar_reader_next(reader, error);
        if (!entry)
            return NULL;
        targets_add(targets, entry);
    }
    return g_steal_pointer(&targets);
}

static bool follow_hard_link(GHashTable *targets, TarEntry *member, GError **error)
{
    const Target *target = g_hash_table_lookup(targets, named_relative(member->hard_link));
    if (!target)
        return fail(error, ERROR_INVALID,
                    "member %s: a hard link to %s, which the archive does not hold before it",
                    member->node.path, member->hard_link);
    member->node.mode = target->mode;
    member->node.link = target->link;
    member->data = target->data;
    member->bytes = target->data.head ? g_bytes_get_data(target->data.head, NULL) : NULL;
    return true;
}

bool tar_walk(Scan *scan, TarVisit visit, void *data, GError **error)
{
    g_autoptr(TarReader) reader = tar_reader_open(scan, error);
    if (!reader)
        return false;
    g_autoptr(GHashTable) targets = NULL;
    if (tar_reader_copies(reader)) {
        scan_note(scan, "a compressed tar cannot be read in place, so its members were copied");
        targets = targets_new(); /* a second pass would copy them again */
    }

    for (uint64_t count = 0;; count++) {
        const TarEntry *entry = tar_reader_next(reader, error);
        if (!entry || !entry->node.path)
            return entry != NULL;

        TarEntry member = *entry;
        if (member.hard_link && !targets && !(targets = targets_recall(scan, count, error)))
            return false;
        if (member.hard_link && !follow_hard_link(targets, &member, error))
            return false;

        mode_t mode = member.node.mode;
        if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode))
            scan_note(scan, "devices and pipes in a tar hold no data, and were left out");
        else if (!visit(data, &member, error))
            return false;
        if (targets)
            targets_add(targets, &member);
    }
}

bool tar_member_start(Scan *scan, const TarEntry *member, size_t count, void *out, bool *at_hand,
                      GError **error)
{
    const Descriptor *data = &member->data;
    bool in_place = data->object == scan_object(scan) && data->codec == CODEC_NONE;
    *at_hand = count == 0 || member->bytes || in_place;
    if (count > 0 && member->bytes)
        memcpy(out, member->bytes, count);
    return count == 0 || !in_place || input_read(scan_input(scan), data->offset, count, out, error);
}

static bool put_member(void *data, const TarEntry *member, GError **error)
{
    Scan *scan = data;
    if (!S_ISREG(member->node.mode))
        return named_put(scan, &member->node, NULL, error);

    BlobValue blob = {member->data, ext_from_name(member->node.path)};
    if (!blob.ext) {
        uint8_t start[EXT_SNIFF_BYTES];
        size_t count = MIN(sizeof start, member->data.length);
        bool at_hand;
        if (!tar_member_start(scan, member, count, start, &at_hand, error))
            return false;
        blob.ext = at_hand ? ext_from_bytes(start, count) : NULL;
    }
    return named_put_file(scan, &member->node, &blob, error);
}

static bool scan_tar(Scan *scan, GError **error)
{
    named_add_columns(scan);
    return tar_walk(scan, put_member, scan, error);
}

static bool recognise_tar(const uint8_t *start, size_t count)
{
    const size_t magic_offset = 257;
    return count >= magic_offset + 5 && memcmp(start + magic_offset, "ustar", 5) == 0;
}

const Format format_tar = {
    .name = "tar",
    .suffixes = (const char *const[]){".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz",
                                      ".txz", ".tar.zst", ".tzst", ".tar.lz4", NULL},
    .recognise = recognise_tar,
    .scan = scan_tar,
};
