/* names.h - turns users' text into file names and modes that are safe to show. docs/paths.md has
 * the rules. Any thread may call. */
#pragma once

#include <glib.h>
#include <limits.h>
#include <stdint.h>
#include <sys/stat.h>

#define MODE_FILE ((mode_t)(S_IFREG | 0644))
#define MODE_DIRECTORY ((mode_t)(S_IFDIR | 0755))

/* Directories go no deeper, so that with a mount point and a name a path stays within PATH_MAX. */
#define MAX_DIRECTORY_PATH 3072

/* Readable, or enterable, by its owner, and with no set-id or sticky bit. */
mode_t mode_made_safe(mode_t mode);

/* Whether a directory can hold it. False for NULL. */
bool name_is_valid(const char *name);

/* Whether `ext` is a dot and a few more bytes that suit a name. False for NULL. */
bool name_is_ext(const char *ext);

/* Where the extension of the path's last name starts; its length if there is none. */
size_t name_find_ext(const char *path);

/* Appends text with `_` for each NUL and, unless they are to be kept, each slash.
 * True if there were any. */
bool name_append_text(GString *name, const char *text, size_t size, bool keep_slashes);

/* Sets `safe` to valid names joined by slashes; it is empty where `path` names its own root.
 * True if it had to change a name. */
bool name_clean_path(const char *path, GString *safe);

/* Puts `tag` before the name's extension, and shortens the name if that makes it too long. */
void name_add_tag(GString *name, const char *tag);

/* Appends ".COLUMN" or ".COLUMN.KEY", short enough for name_for_row(). True if it had to change. */
bool name_append_label(GString *label, const char *column, const char *key);

/* `ext`, or NULL where the label already ends with it. Both may be NULL. */
const char *name_ext_after(const char *label, const char *ext);

/* Joins the three, of which two may be NULL. False if they make no valid name. */
bool name_for_row(int64_t row, const char *label, const char *ext, char name[static NAME_MAX + 1]);

/* Both tell the user, unless `count` is 0. */
void names_report_changed(const char *tree, uint64_t count);
void names_report_no_ext(const char *tree, uint64_t count);
