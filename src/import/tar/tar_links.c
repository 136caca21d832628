#include "import/tar/tar_links.h"

#include "base/error.h"
#include "import/scan/file_rows.h"

#include <string.h>

/* A member in one allocation. Only this process reads the log, so it may hold pointers. */
typedef struct {
    uint64_t size;   /* of all of it */
    Descriptor data; /* without its head and detail */
    uint64_t mode, head_size, detail_size;
    char tail[]; /* the path, the link's target, the head and the detail */
} Member;

struct TarLinks {
    Spool *log;
    GHashTable *members; /* path to Member; NULL before the first link */
    GByteArray *record;
    Object *object;      /* that the data lies in: the archive, or the pack that it is copied to */
    Descriptor followed; /* lent to the last link */
};

TarLinks *tar_links_new(Scan *scan)
{
    TarLinks links = {.log = scan_new_spool(scan), .record = g_byte_array_new()};
    return g_memdup2(&links, sizeof links);
}

void tar_links_free(TarLinks *links)
{
    spool_free(links->log);
    g_clear_pointer(&links->members, g_hash_table_unref);
    g_byte_array_unref(links->record);
    g_clear_pointer(&links->object, object_unref);
    descriptor_clear(&links->followed);
    g_free(links);
}

static void append_text(GByteArray *record, const char *text)
{
    g_byte_array_append(record, (const uint8_t *)text, strlen(text) + 1);
}

static size_t append_bytes(GByteArray *record, GBytes *bytes)
{
    size_t size = 0;
    const uint8_t *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    if (data)
        g_byte_array_append(record, data, size);
    return size;
}

static void keep(TarLinks *links, const void *record, size_t size)
{
    Member *member = g_memdup2(record, size);
    g_hash_table_replace(links->members, member->tail, member);
}

bool tar_links_remember(TarLinks *links, const TarEntry *member, GError **error)
{
    if (member->data.object && !links->object)
        links->object = object_ref(member->data.object);

    GByteArray *record = g_byte_array_set_size(links->record, sizeof(Member));
    append_text(record, named_relative(member->node.path));
    append_text(record, member->node.link ? member->node.link : "");
    Member fixed = {.data = member->data, .mode = member->node.mode};
    fixed.head_size = append_bytes(record, g_steal_pointer(&fixed.data.head));
    fixed.detail_size = append_bytes(record, g_steal_pointer(&fixed.data.detail));
    fixed.size = record->len;
    memcpy(record->data, &fixed, sizeof fixed);

    if (!links->members)
        return spool_append(links->log, record->data, record->len, error);
    keep(links, record->data, record->len);
    return true;
}

static bool load(TarLinks *links, GError **error)
{
    links->members = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    if (!spool_finish(links->log, error))
        return false;
    for (uint64_t offset = 0, size; offset < spool_size(links->log); offset += size) {
        const uint8_t *record = spool_view(links->log, offset, sizeof size, error);
        if (!record)
            return false;
        memcpy(&size, record, sizeof size);
        record = spool_view(links->log, offset, size, error);
        if (!record)
            return false;
        keep(links, record, size);
    }
    return true;
}

bool tar_links_follow(TarLinks *links, TarEntry *member, GError **error)
{
    if (!links->members && !load(links, error))
        return false;
    const Member *target = g_hash_table_lookup(links->members, named_relative(member->hard_link));
    if (!target)
        return fail(error, ERROR_INVALID,
                    "member %s: a hard link to %s, which the archive does not hold before it",
                    member->node.path, member->hard_link);

    const char *link = target->tail + strlen(target->tail) + 1;
    const char *head = link + strlen(link) + 1;
    Descriptor *data = &links->followed;
    descriptor_clear(data);
    *data = descriptor_copy(&target->data);
    if (target->head_size > 0)
        data->head = g_bytes_new(head, target->head_size);
    if (data->codec == CODEC_SPARSE)
        data->detail = g_bytes_new(head + target->head_size, target->detail_size);

    member->node.mode = target->mode;
    member->node.link = *link ? link : NULL;
    member->data = *data;
    member->bytes = data->head ? (const uint8_t *)head : NULL;
    return true;
}
