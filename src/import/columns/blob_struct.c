/* blob_struct.c - recognises the structs of Lance, Hudi and Hugging Face, and checks their values.
 */
#include "import/columns/blob_struct.h"

#include "import/scan/references.h"

#include <string.h>

typedef bool (*Suits)(const Field *field);

static bool is_blob(const Field *field)
{
    return field->is_blob;
}

static bool is_text(const Field *field)
{
    return field->type.logical == LOGICAL_TEXT && !field->is_blob;
}

static bool is_integer(const Field *field)
{
    return (field->type.physical == PHYSICAL_INT32 || field->type.physical == PHYSICAL_INT64) &&
           (field->type.logical == LOGICAL_NONE || field->type.logical == LOGICAL_UNSIGNED);
}

static bool is_text_or_binary(const Field *field)
{
    return field->type.physical == PHYSICAL_BYTE_ARRAY && field->type.logical != LOGICAL_DECIMAL;
}

static bool is_struct(const Field *field)
{
    return field->kind == FIELD_STRUCT;
}

static Field *member(const Field *parent, const char *name, Suits suits)
{
    for (guint i = 0; i < parent->children->len; i++) {
        Field *child = field_child(parent, i);
        if (g_ascii_strcasecmp(child->name, name) == 0 && (suits(child) || field_is_null(child)))
            return child;
    }
    return NULL;
}

static Field *either(const Field *parent, const char *name, const char *other)
{
    Field *found = member(parent, name, is_integer);
    return found ? found : member(parent, other, is_integer);
}

/* With any other member, a struct that has a `uri` is a record about something, not a blob. */
static bool match_plain(const Field *field, BlobStruct *layout)
{
    Field *data = member(field, "data", is_blob);
    Field *uri = member(field, "uri", is_text);
    Field *offset = either(field, "offset", "position");
    Field *length = either(field, "length", "size");
    *layout = (BlobStruct){{data, uri, offset, length}};
    guint known = !!data + !!uri + !!offset + !!length;
    return known == field->children->len && (uri || (data && known == 1));
}

static bool match_hudi(const Field *field, BlobStruct *layout)
{
    Field *data = member(field, "data", is_blob);
    Field *type = member(field, "type", is_text_or_binary);
    const Field *reference = member(field, "reference", is_struct);
    *layout = (BlobStruct){{[MEMBER_DATA] = data, [MEMBER_TYPE] = type}};
    guint known = !!data + !!type + !!reference;
    if (!type || known == 1 || known != field->children->len)
        return false;
    if (!reference || !is_struct(reference))
        return true;
    layout->members[MEMBER_URI] = member(reference, "external_path", is_text);
    layout->members[MEMBER_OFFSET] = member(reference, "offset", is_integer);
    layout->members[MEMBER_LENGTH] = member(reference, "length", is_integer);
    return layout->members[MEMBER_URI] != NULL;
}

static bool match_hugging_face(const Field *field, BlobStruct *layout)
{
    Field *bytes = member(field, "bytes", is_blob);
    Field *path = member(field, "path", is_text);
    *layout = (BlobStruct){{bytes, path}, .uri_is_name = true};
    return bytes && path;
}

bool blob_struct_match(const Field *field, BlobStruct *layout)
{
    return is_struct(field) && (match_plain(field, layout) || match_hudi(field, layout) ||
                                match_hugging_face(field, layout));
}

Cursor *blob_struct_cursor(const BlobStruct *layout, const CursorMethods *methods,
                           const Field *field)
{
    const Field *leaves[MEMBER_COUNT + 1] = {};
    for (size_t i = 0, count = 0; i < MEMBER_COUNT; i++)
        if (layout->members[i])
            leaves[count++] = layout->members[i];
    return cursor_new(methods, field, leaves);
}

static bool take_count(const Value *value, const Field *field, uint64_t *count, GError **error)
{
    if (value->type == VALUE_NULL)
        return true;
    *count = (uint64_t)value->integer;
    return (value->type == VALUE_INTEGER && value->integer >= 0) ||
           fail(error, ERROR_INVALID, "its %s is negative, or too large", field->name);
}

/* An inline value that was read without its bytes has a reference to them instead. */
static bool choose_by_type(const Value *type, StructValue *value, GError **error)
{
    if (scalar_is(type, "OUT_OF_LINE"))
        value->has_data = false;
    else if (!scalar_is(type, "INLINE"))
        return fail(error, ERROR_INVALID, "its type is '%.*s', not INLINE or OUT_OF_LINE",
                    (int)MIN(type->size, 40), type->size ? (const char *)type->bytes : "");
    if (value->has_data)
        *value = (StructValue){true, value->data, .length = TO_THE_END};
    return value->has_data || value->uri.type != VALUE_NULL ||
           fail(error, ERROR_INVALID, "it is %.*s, but has no %s", (int)type->size,
                (const char *)type->bytes, scalar_is(type, "INLINE") ? "data" : "reference");
}

static bool check(const BlobStruct *layout, const StructValue *value, GError **error)
{
    const Value *uri = &value->uri;
    if (!value->has_data)
        return uri->type == VALUE_NULL || (uri->size > 0 && !memchr(uri->bytes, '\0', uri->size)) ||
               fail(error, ERROR_INVALID, "its %s is empty, or has a NUL byte",
                    layout->members[MEMBER_URI]->name);
    return layout->uri_is_name ||
           (uri->type == VALUE_NULL && value->offset == 0 &&
            (value->length == TO_THE_END || value->length == value->data.descriptor.length)) ||
           fail(error, ERROR_INVALID, "it has data, and also a uri or a range");
}

bool blob_struct_read(const BlobStruct *layout, Cursor *cursor, GString *buffer, StructValue *value,
                      GError **error)
{
    const CursorMethods *methods = cursor->methods;
    Field *const *members = layout->members;
    *value = (StructValue){.length = TO_THE_END};
    if (!methods->enter(cursor))
        return true;

    Value read[MEMBER_COUNT];
    for (size_t i = 0, child = 0; i < MEMBER_COUNT; i++) {
        if (!members[i])
            read[i] = (Value){};
        else if (members[i]->is_blob)
            read[i] = methods->read_blob(cursor->children[child++], &value->data);
        else
            read[i] = methods->read_scalar(cursor->children[child++], buffer);
    }
    value->has_data = read[MEMBER_DATA].blob_count > 0;
    if (!layout->uri_is_name || read[MEMBER_URI].size > 0)
        value->uri = read[MEMBER_URI];
    return take_count(&read[MEMBER_OFFSET], members[MEMBER_OFFSET], &value->offset, error) &&
           take_count(&read[MEMBER_LENGTH], members[MEMBER_LENGTH], &value->length, error) &&
           (!members[MEMBER_TYPE] || choose_by_type(&read[MEMBER_TYPE], value, error)) &&
           check(layout, value, error);
}
