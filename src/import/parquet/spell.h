/* spell.h - appends the scalars of nested values as text. */
#pragma once

#include "import/parquet/schema_tree.h"
#include "write/row.h"

/* `quoted` makes any value a string, as the key of a JSON object must be. */
void spell_json(GString *json, const Type *type, const Value *value, bool quoted);

/* A map's key, as a part of a blob's key. */
void spell_key(GString *key, const Type *type, const Value *value);
