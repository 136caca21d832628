/* source.h - one source of a table: how it is to be read, and the objects that it stands for now.
 * Threads: a source does not change once it is listed, and then any thread may look at it. */
#pragma once

#include "catalog/provenance/table_input.h"
#include "import/lake/lake.h"
#include "import/select.h"
#include "ops/index/indexer.h"

typedef struct {
    char *uri;             /* resolved; once listed, a lake table's own */
    SourceOptions options; /* once listed, `format` is the name of the one chosen */
    int64_t id;            /* in the catalog; 0 until it is recorded there */

    /* Once listed: the first two, or else the third. */
    const Format *format;
    Listing *listing;
    GError *missing;
    GHashTable *splits; /* from select_objects(); may be NULL */
    Lake *lake;         /* for such a table, whose fragments the listing holds; else NULL */
} Source;

/* Loose files need no scan, and only its connector can read a lake table. */
static inline bool source_has_tasks(const Source *source)
{
    return source->format != &format_files && !source->lake;
}

/* NULL unless the options are as source_options_to_json() gives them for a listed source. */
Source *source_parse(const char *uri, const char *options_json);

void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

/* An array of Source: those that the user gave, each once. */
GPtrArray *sources_resolve(Store *store, char *const *references, const SourceOptions *options,
                           GError **error);

/* An array of Source: those that the catalog has recorded for a table. */
GPtrArray *sources_load(Catalog *catalog, int64_t table, GError **error);

/* Lists sources side by side, leaving out rowfs's own files: those of `catalog`, and the cache.
 * One that is gone or empty is `missing`, which is for the caller to judge. */
bool sources_list(const Indexer *indexer, const char *catalog, GPtrArray *sources, GError **error);

/* Fails for the first that is missing. */
bool sources_are_present(const GPtrArray *sources, GError **error);

/* For listed sources that the user has just given with `options`. Fails for an option that none of
 * their formats would heed. */
bool sources_heed_options(const GPtrArray *sources, const SourceOptions *options, GError **error);

/* The name of the table that a blob is live in, if that has a lake table as a source. Else NULL,
 * as also if the catalog cannot tell. */
char *lake_table_of_blob(Catalog *catalog, int64_t blob);
