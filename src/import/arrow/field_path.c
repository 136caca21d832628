#include "import/arrow/field_path.h"

#include "base/error.h"
#include "base/json.h"
#include "base/number.h"
#include "import/parquet/bounds.h"
#include "import/parquet/spell.h"

FieldPath field_path_new(const GPtrArray *fields)
{
    FieldPath trail = {g_memdup2(fields->pdata, fields->len * sizeof(gpointer)), fields->len,
                       .buffer = g_string_new(NULL)};
    for (size_t i = 0; i + 1 < trail.count; i++)
        trail.repeats |= trail.fields[i]->kind != ARROW_STRUCT;
    return trail;
}

void field_path_clear(FieldPath *trail)
{
    g_free((void *)trail->fields);
    g_string_free(trail->buffer, true);
}

/* Goes down through structs, to the end or to a list or map. */
static int64_t descend(const FieldPath *trail, size_t *step, int64_t index)
{
    for (;; ++*step) {
        index = arrow_locate(trail->fields[*step], index);
        if (*step + 1 == trail->count || trail->fields[*step]->kind != ARROW_STRUCT)
            return index;
    }
}

int64_t field_path_locate(const FieldPath *trail, int64_t row)
{
    return descend(trail, &(size_t){}, row);
}

static const ArrowField *key_field(const ArrowField *map)
{
    return arrow_child(arrow_child(map, 0), 0);
}

static Value read_key(const FieldPath *trail, const ArrowField *map, int64_t element)
{
    int64_t entry = arrow_locate(arrow_child(map, 0), element);
    return arrow_scalar(key_field(map), arrow_locate(key_field(map), entry), trail->buffer);
}

typedef struct {
    const FieldPath *trail;
    GString *key;
    FieldPathVisit visit;
    void *data;
} Visit;

static bool visit_from(const Visit *visit, size_t step, int64_t index, bool is_nested,
                       GError **error)
{
    const FieldPath *trail = visit->trail;
    int64_t position = descend(trail, &step, index);
    if (position < 0)
        return true;
    if (step + 1 == trail->count)
        return visit->visit(visit->data, position, visit->key, error);

    const ArrowField *list = trail->fields[step];
    ArrowElements elements = arrow_elements(list, position);
    size_t outer_key = (is_nested ? g_string_append_c(visit->key, '.') : visit->key)->len;
    for (int64_t i = 0; i < elements.count; i++) {
        g_string_truncate(visit->key, outer_key);
        if (list->kind == ARROW_LIST) {
            append_integer(visit->key, i);
        } else {
            Value key = read_key(trail, list, elements.first + i);
            spell_key(visit->key, &key_field(list)->type, &key);
        }
        if (!visit_from(visit, step + 1, elements.first + i, true, error))
            return false;
    }
    return true;
}

bool field_path_visit(const FieldPath *trail, int64_t row, GString *key, FieldPathVisit visit,
                      void *data, GError **error)
{
    return visit_from(&(Visit){trail, g_string_truncate(key, 0), visit, data}, 0, row, false,
                      error);
}

static void append_from(const FieldPath *trail, size_t step, int64_t index, GString *json);
static void append_whole(const FieldPath *trail, const ArrowField *field, int64_t position,
                         GString *json);

/* Past the trail's end, which `next` then is, all of each element is wanted. */
static void append_elements(const FieldPath *trail, const ArrowField *list, int64_t position,
                            size_t next, GString *json)
{
    bool is_map = list->kind == ARROW_MAP;
    const ArrowField *child = arrow_child(list, 0);
    ArrowElements elements = arrow_elements(list, position);
    g_string_append_c(json, is_map ? '{' : '[');
    for (int64_t i = 0; i < elements.count && json->len <= MAX_VALUE_SIZE; i++) {
        int64_t element = elements.first + i;
        if (i > 0)
            g_string_append_c(json, ',');
        if (is_map) {
            Value key = read_key(trail, list, element);
            spell_json(json, &key_field(list)->type, &key, true);
            g_string_append_c(json, ':');
        }
        const ArrowField *content = is_map ? arrow_child(child, 1) : child;
        if (next < trail->count)
            append_from(trail, next, element, json);
        else
            append_whole(trail, content,
                         arrow_locate(content, is_map ? arrow_locate(child, element) : element),
                         json);
    }
    g_string_append_c(json, is_map ? '}' : ']');
}

static void append_whole(const FieldPath *trail, const ArrowField *field, int64_t position,
                         GString *json)
{
    if (position < 0 || field->kind <= ARROW_BINARY) {
        Value value = arrow_scalar(field, position, trail->buffer);
        spell_json(json, &field->type, &value, false);
        return;
    }
    if (field->kind != ARROW_STRUCT) {
        append_elements(trail, field, position, trail->count, json);
        return;
    }
    g_string_append_c(json, '{');
    for (guint i = 0; i < field->children->len; i++) {
        const ArrowField *member = arrow_child(field, i);
        append_json_string(i > 0 ? g_string_append_c(json, ',') : json, member->name,
                           strlen(member->name));
        append_whole(trail, member, arrow_locate(member, position), g_string_append_c(json, ':'));
    }
    g_string_append_c(json, '}');
}

static void append_from(const FieldPath *trail, size_t step, int64_t index, GString *json)
{
    int64_t position = descend(trail, &step, index);
    if (position < 0 || step + 1 == trail->count)
        append_whole(trail, trail->fields[step], position, json);
    else
        append_elements(trail, trail->fields[step], position, step + 1, json);
}

bool field_path_json(const FieldPath *trail, int64_t row, GString *text, Value *value,
                     GError **error)
{
    *value = (Value){};
    if (field_path_locate(trail, row) < 0)
        return true;
    append_from(trail, 0, row, g_string_truncate(text, 0));
    *value = value_text(text->str, text->len);
    return text->len <= MAX_VALUE_SIZE ||
           fail(error, ERROR_UNSUPPORTED, "its JSON passes the limit of %d MiB",
                (int)(MAX_VALUE_SIZE / MIB));
}
