/* format.h - the source formats. Errors from a reader need not name the scan's object: the caller
 * puts its URI in front of any message that lacks it. */
#pragma once

#include "import/scan/scan.h"

struct Format {
    const char *name;            /* for --from */
    const char *const *suffixes; /* lower case, NULL-terminated: file names that mean this format */
    /* Whether an object with another name starts like this format. May be NULL. */
    bool (*recognise)(const uint8_t *start, size_t count);
    bool (*scan)(Scan *scan, GError **error);
    /* For an object that can change while its size and mtime do not: a new reference to one with
     * the same URI, whose version tells. It is the one scanned and recorded. May be NULL. */
    Object *(*version)(Object *listed);
};

extern const Format format_files;
extern const Format format_csv;
extern const Format format_tsv;
extern const Format format_jsonl;
extern const Format format_tar;
extern const Format format_webdataset;
extern const Format format_zip;
extern const Format format_parquet;
extern const Format format_sqlite;

/* NULL if none of the above has that name. */
const Format *format_named(const char *name);

/* Whether --from may be `name`. ERROR_USAGE lists the names that exist. */
bool format_check_name(const char *name, GError **error);

/* The format that a file name's ending stands for, or NULL. */
const Format *format_by_suffix(const char *name);

/* The format of what `source` listed: by --from, else by the names, else by first bytes. */
const Format *format_choose(Reader *reader, const char *source, const Listing *listing,
                            const SourceOptions *options, GError **error);

/* Takes out of the listing what lies beside this format's shards, such as a README. Returns how
 * many of those objects might have been data. */
size_t format_select(const Format *format, Listing *listing);

/* Keeps, in order, the objects for which `keep` is true. */
void listing_filter(Listing *listing, bool (*keep)(void *data, const char *uri, const char *name),
                    void *data);
