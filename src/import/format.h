/* format.h - the source formats. Errors from a reader need not name the scan's object: the caller
 * puts its URI in front of any message that lacks it. */
#pragma once

#include "import/scan.h"

typedef struct {
    const char *name;            /* for --from */
    const char *const *suffixes; /* lower case, NULL-terminated: file names that mean this format */
    /* Whether an object with another name starts like this format. May be NULL. */
    bool (*recognise)(const uint8_t *start, size_t count);
    bool (*scan)(Scan *scan, GError **error);
} Format;

extern const Format format_files;
extern const Format format_csv;
extern const Format format_tsv;
extern const Format format_jsonl;
extern const Format format_tar;
extern const Format format_webdataset;
extern const Format format_zip;
extern const Format format_parquet;
extern const Format format_sqlite;
