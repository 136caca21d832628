/* files.c - the format in which each object is one named file. */
#include "import/scan/ext.h"
#include "import/scan/file_rows.h"
#include "import/scan/format.h"

#include <string.h>
#include <sys/stat.h>

/* A look at the first bytes costs a request a file, so it is taken only for a template's sake. */
static bool needs_ext(const SourceOptions *options)
{
    for (char **path = options->paths; path && *path; path++)
        if (strstr(*path, "{ext}"))
            return !options->ext;
    return false;
}

static bool scan_file(Scan *scan, GError **error)
{
    Object *object = scan_object(scan);
    /* A private file must stay private in an export. Object stores have no modes. */
    mode_t permissions = uri_is_local(object->uri) ? object->permissions : 0644;
    Node node = {.path = scan_name(scan), .mode = S_IFREG | permissions, .mtime = object->mtime};

    BlobValue blob = {descriptor_of_range(object, 0, object->size), ext_from_name(node.path)};
    if (!blob.ext && object->size > 0 && needs_ext(scan_options(scan))) {
        uint8_t start[EXT_SNIFF_BYTES];
        size_t count = MIN(sizeof start, object->size);
        if (!input_read(scan_input(scan), 0, count, start, error))
            return false;
        blob.ext = ext_from_bytes(start, count);
    }
    named_add_columns(scan);
    return named_put_file(scan, &node, &blob, error);
}

const Format format_files = {
    .name = "files",
    .suffixes = (const char *const[]){NULL},
    .scan = scan_file,
};
