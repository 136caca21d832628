/* formats.h - the table of source formats. Threads: any thread may call. */
#pragma once

#include "import/scan/format.h"

/* A new format is a directory that defines `const Format format_NAME`, and a line here. Where two
 * formats have the same suffix, it means the first. */
#define EACH_FORMAT(X) \
    X(parquet)         \
    X(tar)             \
    X(webdataset)      \
    X(zip)             \
    X(sqlite)          \
    X(csv)             \
    X(tsv)             \
    X(jsonl)           \
    X(files)

#define DECLARE_FORMAT(name) extern const Format format_##name;
EACH_FORMAT(DECLARE_FORMAT)

/* The value of --from that stands for whichever of CSV, TSV and JSON Lines a source is. */
#define ANY_MANIFEST "manifest"

/* NULL if no format in the table has that name. */
const Format *format_named(const char *name);

/* The values that --from takes, separated by commas. */
char *format_names(void);

/* Whether --from may be `name`. ERROR_USAGE lists the names that exist. */
bool format_check_name(const char *name, GError **error);

/* The format that a file name's ending stands for, or NULL. */
const Format *format_by_suffix(const char *name);

/* The format of an object that starts with these bytes, or else `format_files`. */
const Format *format_by_start(const uint8_t *start, size_t count);

/* Whether `name` ends in one of `suffixes`, in any letter case. */
bool name_has_suffix(const char *name, const char *const *suffixes);
