/* format.h - what the reader of a source format provides. import/formats.h lists the formats.
 * An error from a reader need not name the scan's object: the caller puts its URI in front of any
 * message that lacks it. */
#pragma once

#include "import/scan/scan.h"

struct Format {
    const char *name;            /* for --from */
    const char *const *suffixes; /* of its files' names, in lower case; ends with NULL */
    /* Whether an object with another name starts like this format. May be NULL. */
    bool (*recognise)(const uint8_t *start, size_t count);
    bool (*scan)(Scan *scan, GError **error);
    /* For an object that can change while its size and mtime do not. Gives a new object with the
     * same URI and an exact version, which is then scanned and recorded. May be NULL. */
    Object *(*version)(Object *listed);
    bool takes_blob, takes_table; /* it heeds --blob, as a manifest also does, and --table */
    bool is_manifest; /* its files only list values, and may be mere metadata beside shards */
};

/* A lake table's reader scans its Parquet files with this one. */
extern const Format format_parquet;
