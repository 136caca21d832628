/* lake.h - a Lance, Paimon or Hudi table, as a source. Its connector divides one version of it
 * into fragments: Lance's own, Paimon's splits or Hudi's file groups. Each stands in the listing as
 * an object, TABLE/#NAME, whose ETag is its fingerprint, so a refresh reads only those that
 * changed. Threads: once it is open, any thread may use it. */
#pragma once

#include "import/scan/format.h"

/* Whether --from NAME means a table that a connector reads. `name` may be NULL. */
bool lake_is_format(const char *name);

/* Finds out whether `*uri` is such a table, by looking for one marker of each format. If it is,
 * `options` gets its format, and `*uri` becomes the table's own, which for --table of a LanceDB
 * database lies below it. ERROR_NOT_FOUND: `options` has such a format, and it is none. */
bool lake_recognise(Store *store, char **uri, SourceOptions *options, GError **error);

/* Fails if the listing of what was not recognised shows it to be made of such tables. */
bool lake_check_listing(const char *uri, const Listing *listing, GError **error);

/* The tables whose markers a directory's listing shows, Delta's and Iceberg's too. */
GHashTable *lake_tables_in(const Listing *listing);

/* Fails if any of the objects that are to be read as `format` is a data file of a table with a log.
 * `listed_tables` is from lake_tables_in(), before the listing was narrowed. For the directories
 * that the listing does not cover, it asks the store. */
bool lake_refuse_data_files(Store *store, const char *source, const Listing *listing,
                            const char *format, GHashTable *listed_tables, GError **error);

typedef struct Lake Lake;

/* Starts the connector, which runs until the Lake is freed. */
Lake *lake_open(Store *store, const char *uri, const SourceOptions *options, Listing **fragments,
                GError **error);

void lake_free(Lake *lake);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lake, lake_free)

/* Scans the fragments of this table, and of no other. */
const Format *lake_format(const Lake *lake);

const char *lake_version(const Lake *lake);

/* Whether a row keeps its id when the table's owner updates or moves it. */
bool lake_has_lasting_ids(const Lake *lake);
