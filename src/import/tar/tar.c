#include "import/tar/tar.h"

#include "import/scan/ext.h"
#include "import/scan/file_rows.h"
#include "import/scan/format.h"
#include "import/tar/tar_links.h"

#include <string.h>
#include <sys/stat.h>

bool tar_walk(Scan *scan, TarVisit visit, void *data, GError **error)
{
    g_autoptr(TarReader) reader = tar_reader_open(scan, error);
    if (!reader)
        return false;

    g_autoptr(TarLinks) links = tar_links_new(scan);
    for (const TarEntry *entry; (entry = tar_reader_next(reader, error));) {
        if (!entry->node.path)
            return true;
        TarEntry member = *entry;
        if (member.hard_link && !tar_links_follow(links, &member, error))
            return false;

        mode_t mode = member.node.mode;
        if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode))
            scan_note(scan, "devices and pipes in a tar hold no data, and were left out");
        else if (!visit(data, &member, error))
            return false;
        if (!tar_links_remember(links, &member, error))
            return false;
    }
    return false;
}

bool tar_member_start(Scan *scan, const TarEntry *member, size_t count, void *out,
                      bool *is_available, GError **error)
{
    const Descriptor *data = &member->data;
    bool in_place = data->object == scan_object(scan) && data->codec == CODEC_NONE;
    *is_available = count == 0 || member->bytes || in_place;
    if (count == 0 || !*is_available)
        return true;
    if (member->bytes)
        memcpy(out, member->bytes, count);
    return member->bytes || input_read(scan_input(scan), data->offset, count, out, error);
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
        bool is_available;
        if (!tar_member_start(scan, member, count, start, &is_available, error))
            return false;
        blob.ext = is_available ? ext_from_bytes(start, count) : NULL;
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

const char *const TAR_SUFFIXES[] = {".tar", ".tar.gz",  ".tgz",  ".tar.bz2", ".tbz2", ".tar.xz",
                                    ".txz", ".tar.zst", ".tzst", ".tar.lz4", NULL};

const Format format_tar = {
    .name = "tar",
    .suffixes = TAR_SUFFIXES,
    .recognise = recognise_tar,
    .scan = scan_tar,
};
