/* scanner.h - the other side of scan.h: runs formats over objects, and makes one part of them.
 * Threads: one at a time. After a failure it can only be freed. */
#pragma once

#include "import/part/copier.h"
#include "import/scan/format.h"

/* Under --where, only the writer knows which rows are wanted, so their blobs are copied then. */
static inline bool options_copy_early(const SourceOptions *options)
{
    return options->copy && !options->where;
}

/* A scan is what a format sees of its scanner. */
typedef Scan Scanner;

/* Borrows all it is given. The scans also read through `copying`'s reader, and heed its `stop`. */
Scanner *scanner_new(Spool *part, const SourceOptions *options, const CopierOptions *copying,
                     Progress *progress);

void scanner_free(Scanner *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scanner, scanner_free)

/* Adds an object's rows to the part. */
bool scanner_run(Scanner *scan, const Format *format, Object *object, const char *name,
                 GError **error);

/* Finishes the part, and gives away its pack, which may be NULL. */
bool scanner_finish(Scanner *scan, Pack **pack, GError **error);

/* Whether the part stays true for as long as the scanned objects are unchanged. */
bool scanner_is_self_contained(const Scanner *scan);

/* Puts the object's URI in front of a message that lacks it. */
void error_name_object(GError **error, const Object *object);
