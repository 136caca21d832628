#include "import/arrow/blob_shape.h"

#include "base/error.h"
#include "import/scan/references.h"

#include <string.h>

typedef bool (*Suits)(const ArrowField *field);

static bool is_binary(const ArrowField *field)
{
    return field->kind == ARROW_BINARY;
}

static bool is_integer(const ArrowField *field)
{
    return (field->storage == STORED_SIGNED || field->storage == STORED_UNSIGNED) &&
           (field->type.logical == LOGICAL_NONE || field->type.logical == LOGICAL_UNSIGNED);
}

static bool is_text_or_binary(const ArrowField *field)
{
    return arrow_is_text(field) || is_binary(field);
}

static bool is_struct(const ArrowField *field)
{
    return field->kind == ARROW_STRUCT;
}

/* Writers that infer types give a member of nothing but nulls none. */
static const ArrowField *member(const ArrowField *parent, const char *name, Suits suits)
{
    for (guint i = 0; i < parent->children->len; i++) {
        const ArrowField *child = arrow_child(parent, i);
        if (g_ascii_strcasecmp(child->name, name) == 0 &&
            (suits(child) || child->type.logical == LOGICAL_NULL))
            return child;
    }
    return NULL;
}

static const ArrowField *either(const ArrowField *parent, const char *name, const char *other)
{
    const ArrowField *found = member(parent, name, is_integer);
    return found ? found : member(parent, other, is_integer);
}

/* With any other member, a struct that has a `uri` is a record about something, not a blob. */
static bool is_plain(const ArrowField *field, BlobShape *shape)
{
    *shape = (BlobShape){member(field, "data", is_binary), member(field, "uri", arrow_is_text),
                         either(field, "offset", "position"), either(field, "length", "size")};
    guint known = !!shape->data + !!shape->uri + !!shape->offset + !!shape->length;
    return known == field->children->len && (shape->uri || (shape->data && known == 1));
}

static bool is_hudi(const ArrowField *field, BlobShape *shape)
{
    *shape = (BlobShape){
        .data = member(field, "data", is_binary),
        .type = member(field, "type", is_text_or_binary),
        .reference = member(field, "reference", is_struct),
    };
    guint known = !!shape->data + !!shape->type + !!shape->reference;
    if (!shape->type || known == 1 || known != field->children->len)
        return false;
    if (!shape->reference || !is_struct(shape->reference))
        return true;
    shape->uri = member(shape->reference, "external_path", arrow_is_text);
    shape->offset = member(shape->reference, "offset", is_integer);
    shape->length = member(shape->reference, "length", is_integer);
    return shape->uri != NULL;
}

static bool is_hugging_face(const ArrowField *field, BlobShape *shape)
{
    *shape = (BlobShape){member(field, "bytes", is_binary), member(field, "path", arrow_is_text),
                         .uri_is_name = true};
    return shape->data && shape->uri;
}

bool blob_shape_of(const ArrowField *field, BlobShape *shape)
{
    *shape = (BlobShape){field};
    return is_binary(field) ||
           (is_struct(field) &&
            (is_plain(field, shape) || is_hudi(field, shape) || is_hugging_face(field, shape)));
}

static Value read_member(const ArrowField *field, int64_t parent)
{
    return field ? arrow_scalar(field, arrow_locate(field, parent), NULL) : (Value){};
}

static bool read_count(const ArrowField *field, int64_t parent, uint64_t *count, GError **error)
{
    Value value = read_member(field, parent);
    if (value.type == VALUE_NULL)
        return true;
    *count = (uint64_t)value.integer;
    return value.integer >= 0 || fail(error, ERROR_INVALID, "its %s is negative", field->name);
}

static bool says(const Value *text, const char *word)
{
    return text->type == VALUE_TEXT && text->size == strlen(word) &&
           memcmp(text->bytes, word, text->size) == 0;
}

/* An inline value that was read without its bytes has a reference to them instead. */
static bool choose_by_type(Value type, ShapedBlob *blob, GError **error)
{
    if (says(&type, "OUT_OF_LINE"))
        blob->data = (Value){};
    else if (!says(&type, "INLINE"))
        return fail(error, ERROR_INVALID, "its type is '%.*s', not INLINE or OUT_OF_LINE",
                    (int)MIN(type.size, 40), type.size ? (const char *)type.bytes : "");
    if (blob->data.type != VALUE_NULL)
        *blob = (ShapedBlob){blob->data};
    return blob->data.type != VALUE_NULL || blob->uri.type != VALUE_NULL ||
           fail(error, ERROR_INVALID, "it is %.*s, but has no %s", (int)type.size,
                (const char *)type.bytes, says(&type, "INLINE") ? "data" : "reference");
}

bool blob_shape_read(const BlobShape *shape, const ArrowField *field, int64_t position,
                     ShapedBlob *blob, GError **error)
{
    *blob = (ShapedBlob){.length = TO_THE_END};
    if (position < 0 || field == shape->data) {
        blob->data = arrow_scalar(field, position, NULL);
        return true;
    }
    int64_t holder = shape->reference ? arrow_locate(shape->reference, position) : position;
    blob->data = read_member(shape->data, position);
    blob->uri = read_member(shape->uri, holder);
    if (!read_count(shape->offset, holder, &blob->offset, error) ||
        !read_count(shape->length, holder, &blob->length, error))
        return false;
    if (shape->type && !choose_by_type(read_member(shape->type, position), blob, error))
        return false;

    if (shape->uri_is_name && blob->uri.size == 0)
        blob->uri = (Value){};
    if (blob->uri.type != VALUE_NULL &&
        (blob->uri.size == 0 || memchr(blob->uri.bytes, '\0', blob->uri.size)))
        return fail(error, ERROR_INVALID, "its %s is empty, or has a NUL byte", shape->uri->name);
    if (blob->data.type == VALUE_NULL || shape->uri_is_name || shape->type)
        return true;
    return (blob->uri.type == VALUE_NULL && blob->offset == 0 &&
            (blob->length == TO_THE_END || blob->length == blob->data.size)) ||
           fail(error, ERROR_INVALID, "it has data, and also a uri or a range");
}
