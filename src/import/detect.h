/* detect.h - decides which format a source has, and which of the listed objects are its shards.
 * Threads: any thread may call. */
#pragma once

#include "import/formats.h"

/* The format of what `source` listed: by --from, else by the names, else by first bytes. */
const Format *format_choose(Reader *reader, const char *source, const Listing *listing,
                            const SourceOptions *options, GError **error);

/* Takes out of the listing what lies beside this format's shards, such as a README. Returns how
 * many of those objects might have been data. */
size_t format_select(const Format *format, Listing *listing);

/* Keeps, in order, the objects for which `keep` is true. */
void listing_filter(Listing *listing, bool (*keep)(void *data, const char *uri, const char *name),
                    void *data);
