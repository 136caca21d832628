/* definition.h - CREATE TABLE, ALTER TABLE and DROP TABLE. docs/sql.md has their grammar.
 * Parsing comes first, so that a mistake in the text costs no transaction. */
#pragma once

#include "catalog/sql/tokens.h"
#include "write/writer.h"

typedef enum {
    DEFINE_CREATE,
    DEFINE_ALTER,
    DEFINE_DROP,
} Verb;

typedef struct {
    Verb verb;
    bool is_conditional; /* IF EXISTS, or IF NOT EXISTS */
    char *table;
    GArray *columns;      /* of Column, to be added */
    char *key;            /* may be NULL */
    int64_t inline_limit; /* negative: not given */
    char *storage;        /* NULL: not given; empty: beside the catalog */
} Definition;

/* Moves `tokens` past the statement. */
Definition *definition_parse(Tokens *tokens, GError **error);

void definition_free(Definition *definition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Definition, definition_free)

bool definition_apply(const Definition *definition, Writer *writer, GError **error);
