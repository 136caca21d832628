/* files.c - the format in which each object is one named file. */
#include "base/error.h"
#include "import/ext.h"
#include "import/format.h"
#include "import/named.h"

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

/* A private file must stay private in an export. Object stores have no modes. */
static bool read_mode(const Object *object, mode_t *mode, GError **error)
{
    struct stat status = {.st_mode = 0644};
    if (uri_is_local(object->uri) && stat(object->uri, &status) != 0)
        return fail_errno(error, "%s", object->uri);
    *mode = S_IFREG | (status.st_mode & ACCESSPERMS);
    return true;
}

static bool scan_file(Scan *scan, GError **error)
{
    Object *object = scan_object(scan);
    Node node = {.path = scan_name(scan), .mtime = object->mtime};
    if (!read_mode(object, &node.mode, error))
        return false;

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
