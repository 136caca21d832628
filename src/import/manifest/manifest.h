/* manifest.h - what CSV, TSV and JSON Lines manifests share: rows that say where a value lies by
 * `uri`, `offset` and `length`. Rows wait in batches, so that the objects they name are looked up
 * in parallel. Threads: those of the scan. */
#pragma once

#include "import/scan/scan.h"

typedef struct Manifest Manifest;

Manifest *manifest_new(Scan *scan);

void manifest_free(Manifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifest, manifest_free)

typedef enum {
    ROLE_URI,
    ROLE_OFFSET,
    ROLE_LENGTH,
    ROLE_OTHER,
} ColumnRole;

ColumnRole manifest_role(const SourceOptions *options, const char *name);

/* Declares the next field. `type` is that of its values if it has no role. */
bool manifest_add_field(Manifest *manifest, const char *name, ColumnType type, GError **error);

/* Takes values for the first `count` fields, and copies them. A role's value may be text. */
bool manifest_put(Manifest *manifest, uint64_t line, const Value *values, size_t count,
                  GError **error);

/* Puts the rows that still wait. Fails if a column that the options name was never declared. */
bool manifest_finish(Manifest *manifest, GError **error);

/* The error for a manifest without its URI column. `found` lists those that it has. */
bool manifest_fail_no_uri(const SourceOptions *options, const char *found, GError **error);
