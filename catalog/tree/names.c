/* Checks, cleans and shortens file names. */
#include "catalog/tree/names.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#define MAX_EXT 32

/* Leaves room for a row id, a tag and an extension. */
#define MAX_LABEL 180

mode_t mode_made_safe(mode_t mode)
{
    if (S_ISLNK(mode))
        return S_IFLNK | 0777;
    return (mode & 0777) | (S_ISDIR(mode) ? S_IFDIR | 0500 : S_IFREG | 0400);
}

bool name_is_valid(const char *name)
{
    if (!name)
        return false;
    size_t length = strcspn(name, "/");
    return name[length] == '\0' && length > 0 && length <= NAME_MAX && strcmp(name, ".") != 0 &&
           strcmp(name, "..") != 0;
}

bool name_is_ext(const char *ext)
{
    return name_is_valid(ext) && ext[0] == '.' && strlen(ext) <= MAX_EXT;
}

size_t name_find_ext(const char *path)
{
    const char *dot = strrchr(path, '.');
    bool found = name_is_ext(dot) && dot > path && dot[-1] != '/';
    return found ? (size_t)(dot - path) : strlen(path);
}

bool name_append_text(GString *name, const char *text, size_t size, bool keep_slashes)
{
    bool changed = false;
    g_string_append_len(name, text, (gssize)size);
    for (char *at = name->str + name->len - size; at < name->str + name->len; at++) {
        if (*at == '\0' || (*at == '/' && !keep_slashes)) {
            *at = '_';
            changed = true;
        }
    }
    return changed;
}

/* Shortens the name that `text` ends with, which starts at `start`. The hash keeps names apart
 * that differ only in what is cut. */
static bool shorten(GString *text, size_t start, size_t limit)
{
    size_t length = text->len - start;
    if (length <= limit)
        return false;
    char hash[10];
    g_snprintf(hash, sizeof hash, "~%08x", (uint32_t)XXH3_64bits(text->str + start, length));

    size_t ext = start + name_find_ext(text->str + start);
    size_t cut = start + limit - (text->len - ext) - strlen(hash);
    for (int i = 0; i < 3 && (text->str[cut] & 0xc0) == 0x80; i++)
        cut--;
    g_string_erase(text, (gssize)cut, (gssize)(ext - cut));
    g_string_insert(text, (gssize)cut, hash);
    return true;
}

bool name_clean_path(const char *path, GString *safe)
{
    bool changed = false;
    g_string_truncate(safe, 0);
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = safe->len < MAX_DIRECTORY_PATH ? strcspn(path, "/") : strlen(path);
        if (length == 1 && path[0] == '.')
            continue;
        if (safe->len)
            g_string_append_c(safe, '/');

        size_t start = safe->len;
        bool climbs = length == 2 && path[0] == '.' && path[1] == '.';
        changed |= climbs;
        changed |= name_append_text(safe, climbs ? "__" : path, length, false);
        changed |= shorten(safe, start, NAME_MAX);
    }
    return changed;
}

void name_add_tag(GString *name, const char *tag)
{
    g_string_insert(name, (gssize)name_find_ext(name->str), tag);
    shorten(name, 0, NAME_MAX);
}

bool name_append_label(GString *label, const char *column, const char *key)
{
    size_t start = label->len;
    bool changed = name_append_text(g_string_append_c(label, '.'), column, strlen(column), false);
    if (key)
        changed |= name_append_text(g_string_append_c(label, '.'), key, strlen(key), false);
    return shorten(label, start, MAX_LABEL) || changed;
}

const char *name_ext_after(const char *label, const char *ext)
{
    return label && ext && g_str_has_suffix(label, ext) ? NULL : ext;
}

/* This runs for every file listed, so it does without printf. */
bool name_for_row(int64_t row, const char *label, const char *ext, char name[static NAME_MAX + 1])
{
    char digits[21] = {};
    char *first = digits + sizeof digits - 1;
    uint64_t rest = (uint64_t)row;
    do {
        *--first = (char)('0' + rest % 10);
    } while (rest /= 10);

    label = label ? label : "";
    ext = ext ? ext : "";
    if (strlen(first) + strlen(label) + strlen(ext) > NAME_MAX)
        return false;
    stpcpy(stpcpy(stpcpy(name, first), label), ext);
    return !strchr(name, '/');
}

void names_report_changed(const char *tree, uint64_t count)
{
    if (count)
        g_message("%s: %" PRIu64 " %s changed, to be unique, short enough and within the folder",
                  tree, count, count == 1 ? "name was" : "names were");
}

void names_report_no_ext(const char *tree, uint64_t count)
{
    if (count)
        g_message("%s: %" PRIu64 " %s no extension, and many loaders skip such files; "
                  "--ext gives one, in 'rowfs add', 'mount' or 'folder'",
                  tree, count, count == 1 ? "file has" : "files have");
}
