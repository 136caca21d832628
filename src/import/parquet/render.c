#include "import/parquet/render.h"

#include "base/json.h"
#include "import/parquet/bounds.h"
#include "import/parquet/logical.h"
#include "import/parquet/spell.h"

void render_init(Render *render, bool names_classes)
{
    *render = (Render){g_string_new(NULL), g_string_new(NULL), names_classes};
}

void render_clear(Render *render)
{
    g_string_free(render->text, true);
    g_string_free(render->buffer, true);
}

static Value take_scalar(Render *render, Branch *branch)
{
    const Field *leaf = branch->field;
    Slot slot = cursor_take(&branch->cursor);
    if (!slot.bytes)
        return (Value){};
    Value value = logical_value(&leaf->type, slot.bytes, slot.size, render->buffer);
    if (!render->names_classes || !leaf->class_names)
        return value;

    /* An unlabelled row has the class -1. */
    if (value.type != VALUE_INTEGER || (uint64_t)value.integer >= leaf->class_count)
        return (Value){};
    const char *name = leaf->class_names[value.integer];
    return value_text(name, strlen(name));
}

void render_key(Render *render, Branch *key, GString *out)
{
    Value value = take_scalar(render, key);
    spell_key(out, &key->field->type, &value);
}

static void append_scalar(Render *render, Branch *branch, bool quoted)
{
    Value value = take_scalar(render, branch);
    spell_json(render->text, &branch->field->type, &value, quoted);
}

/* Stops early once the text is too long. */
static void append_json(Render *render, Branch *branch)
{
    GString *json = render->text;
    FieldKind kind = branch->field->kind;
    if (kind == FIELD_LEAF) {
        append_scalar(render, branch, false);
        return;
    }
    if (branch_take_null(branch)) {
        g_string_append(json, "null");
        return;
    }

    g_string_append_c(json, kind == FIELD_LIST ? '[' : '{');
    for (size_t i = 0; json->len <= MAX_VALUE_SIZE; i++) {
        if (kind == FIELD_STRUCT ? i == branch->child_count : !branch_has_element(branch, i))
            break;
        Branch *child = kind == FIELD_STRUCT ? &branch->children[i] : branch_element(branch);
        if (i > 0)
            g_string_append_c(json, ',');
        if (kind == FIELD_STRUCT)
            append_json_string(json, child->field->name, strlen(child->field->name));
        if (kind == FIELD_MAP)
            append_scalar(render, &branch->children[0], true);
        if (kind != FIELD_LIST)
            g_string_append_c(json, ':');
        append_json(render, child);
    }
    g_string_append_c(json, kind == FIELD_LIST ? ']' : '}');
}

bool render_value(Render *render, Branch *branch, Value *value, GError **error)
{
    if (branch->field->kind == FIELD_LEAF) {
        *value = take_scalar(render, branch);
        return true;
    }
    if (branch_take_null(branch)) {
        *value = (Value){};
        return true;
    }
    g_string_truncate(render->text, 0);
    append_json(render, branch);
    if (render->text->len > MAX_VALUE_SIZE)
        return fail(error, ERROR_UNSUPPORTED, "its JSON passes the limit of %d MiB",
                    (int)(MAX_VALUE_SIZE / MIB));
    *value = value_text(render->text->str, render->text->len);
    return true;
}

/* Takes a row's list, and returns its length, or 0 if it is no vector. `floats` may be NULL. */
static uint32_t take_floats(Cursor *cursor, float *floats, uint32_t limit)
{
    uint32_t count = 0;
    do {
        uint32_t more = 0;
        Slot slot = cursor_take_many(cursor, &more);
        if (!slot.bytes || more > limit - count)
            return 0;
        if (floats)
            logical_floats(&cursor->leaf->type, slot.bytes, more, floats + count);
        count += more;
    } while (cursor_peek(cursor).repetition > 0);
    return count;
}

bool render_may_be_vector(const Branch *branch)
{
    const Field *element = branch->field->kind == FIELD_LIST ? branch_element(branch)->field : NULL;
    return element && element->kind == FIELD_LEAF && logical_is_float(&element->type);
}

uint32_t render_vector_width(const Branch *branch, uint64_t row_count)
{
    const Branch *element = branch_element(branch);
    uint32_t width = 0;
    for (Cursor cursor = element->cursor; cursor.rows < row_count;) {
        if (cursor_peek(&cursor).definition < branch->field->definition) {
            cursor_take(&cursor);
            continue;
        }
        uint32_t length = take_floats(&cursor, NULL, MAX_VECTOR_WIDTH);
        if (length == 0 || (width > 0 && length != width))
            return 0;
        width = length;
    }
    return width;
}

bool render_vector(Render *render, Branch *branch, uint32_t width, Value *value)
{
    Cursor cursor = branch_element(branch)->cursor;
    GString *vector = g_string_set_size(render->text, width * sizeof(float));
    if (take_floats(&cursor, (float *)vector->str, width) != width)
        return false;
    branch_element(branch)->cursor = cursor;
    *value = (Value){.type = VALUE_BYTES, .bytes = vector->str, .size = vector->len};
    return true;
}
