#include "import/parquet/spell.h"

#include "base/json.h"
#include "base/number.h"
#include "import/parquet/bounds.h"

/* As JSON, except that text is left bare. */
static void append_plain(GString *out, const Type *type, const Value *value)
{
    if (value->type == VALUE_NULL) {
        g_string_append(out, "null");
    } else if (value->type == VALUE_TEXT) {
        g_string_append_len(out, value->bytes, (gssize)value->size);
    } else if (value->type == VALUE_REAL) {
        append_real(out, value->real);
    } else if (type->physical == PHYSICAL_BOOLEAN) {
        g_string_append(out, value->integer ? "true" : "false");
    } else {
        append_integer(out, value->integer);
    }
}

void spell_json(GString *json, const Type *type, const Value *value, bool quoted)
{
    if (value->type == VALUE_TEXT && type->logical != LOGICAL_UNSIGNED) {
        append_json_string(json, value->bytes, value->size);
        return;
    }
    if (quoted)
        g_string_append_c(json, '"');
    append_plain(json, type, value);
    if (quoted)
        g_string_append_c(json, '"');
}

void spell_key(GString *key, const Type *type, const Value *value)
{
    size_t start = key->len;
    append_plain(key, type, value);
    g_string_truncate(key, start + MAX_NAME_SIZE);
    for (size_t i = start; i < key->len; i++)
        if (key->str[i] == '\0')
            key->str[i] = '_';
}
