/* schema_tree.c - builds the tree of fields from the footer's flat list of elements. */
#include "import/parquet/schema_tree.h"

#include "import/parquet/bounds.h"
#include "import/parquet/element.h"

#include <string.h>

/* The elements, which list the tree depth first, being turned into fields. */
typedef struct {
    GArray *elements;
    size_t next;
    GPtrArray *leaves;
} Builder;

void schema_free(Schema *schema)
{
    field_free(schema->root);
    g_ptr_array_unref(schema->leaves);
    g_free(schema);
}

/* A field that is not optional is there whenever its parent is, or has an element. */
static Field *add_child(Field *parent, FieldKind kind, const char *name, bool is_optional)
{
    ParquetField *child = field_new(sizeof *child, parent, kind, name);
    child->definition = definition_level(parent) + (parent->kind != FIELD_STRUCT) + is_optional;
    return &child->field;
}

static const Element *peek(const Builder *builder, size_t ahead)
{
    size_t index = builder->next + ahead;
    return index < builder->elements->len ? &g_array_index(builder->elements, Element, index)
                                          : NULL;
}

static bool is_repeated(const Element *element)
{
    return element && element->repetition == REPETITION_REPEATED;
}

/* Whether the repeated node of a list, which comes next, only wraps the element. Old writers left
 * the wrapper out; the format's rules for backward compatibility tell the two apart. */
static bool wraps_element(const Builder *builder, const char *list_name)
{
    const Element *node = peek(builder, 0);
    g_autofree char *tuple = g_strconcat(list_name, "_tuple", NULL);
    return node->child_count == 1 && !is_repeated(peek(builder, 1)) &&
           strcmp(node->name, "array") != 0 && strcmp(node->name, tuple) != 0;
}

static bool add_field(Builder *builder, Field *parent, unsigned depth, GError **error);
static bool add_value(Builder *builder, Field *parent, unsigned depth, GError **error);

static bool add_fields(Builder *builder, Field *parent, uint32_t count, unsigned depth,
                       GError **error)
{
    for (uint32_t i = 0; i < count; i++)
        if (!add_field(builder, parent, depth + 1, error))
            return false;
    return true;
}

/* Fills a list or map from its repeated node, which comes next. */
static bool add_entries(Builder *builder, Field *list, Logical logical, unsigned depth,
                        GError **error)
{
    const Element *node = peek(builder, 0);
    const Element *key = peek(builder, 1);
    if (logical == LOGICAL_MAP && node->child_count == 2 && key && key->child_count == 0 &&
        !is_repeated(key))
        list->kind = FIELD_MAP;
    else if (!wraps_element(builder, list->name))
        return add_value(builder, list, depth + 1, error);
    builder->next++;
    return add_fields(builder, list, node->child_count, depth + 1, error);
}

static void add_leaf(Builder *builder, Field *field, const Type *type)
{
    field_set_type(field, type);
    ((ParquetField *)field)->index = builder->leaves->len;
    g_ptr_array_add(builder->leaves, field);
}

/* Adds the next element as one value, even if it is repeated. */
static bool add_value(Builder *builder, Field *parent, unsigned depth, GError **error)
{
    const Element *element = peek(builder, 0);
    builder->next++;
    if (depth > MAX_NESTING)
        return fail(error, ERROR_UNSUPPORTED, "columns are nested more than %d deep", MAX_NESTING);
    if (element->child_count == 0 && !element->has_type)
        return fail(error, ERROR_INVALID, "column %s has neither a type nor fields", element->name);

    Logical logical = element->type.logical;
    bool is_list = (logical == LOGICAL_LIST || logical == LOGICAL_MAP) &&
                   element->child_count == 1 && is_repeated(peek(builder, 0));
    FieldKind kind = element->child_count == 0 ? FIELD_LEAF : is_list ? FIELD_LIST : FIELD_STRUCT;
    Field *field =
        add_child(parent, kind, element->name, element->repetition == REPETITION_OPTIONAL);

    if (kind == FIELD_LEAF)
        add_leaf(builder, field, &element->type);
    return is_list ? add_entries(builder, field, logical, depth, error)
                   : add_fields(builder, field, element->child_count, depth, error);
}

static bool add_field(Builder *builder, Field *parent, unsigned depth, GError **error)
{
    const Element *element = peek(builder, 0);
    if (!element)
        return fail(error, ERROR_INVALID, "the schema ends too early");
    if (is_repeated(element))
        parent = add_child(parent, FIELD_LIST, element->name, false);
    return add_value(builder, parent, depth, error);
}

static void element_clear(void *element)
{
    g_free(((Element *)element)->name);
}

static bool read_elements(Thrift *value, GArray *elements, GError **error)
{
    for (Thrift entry = thrift_list(value); thrift_next(&entry);) {
        if (elements->len == MAX_FIELDS)
            return fail(error, ERROR_UNSUPPORTED, "the schema has more than %d fields", MAX_FIELDS);
        Element element = element_read(&entry);
        g_array_append_val(elements, element);
    }
    if (elements->len == 0)
        page_stream_fail(value->stream, "the schema is empty");
    return page_stream_check(value->stream, error);
}

Schema *schema_read(Thrift *elements, GError **error)
{
    g_autoptr(GArray) flat = g_array_new(false, false, sizeof(Element));
    g_array_set_clear_func(flat, element_clear);
    if (!read_elements(elements, flat, error))
        return NULL;

    g_autoptr(Schema) schema = g_new(Schema, 1);
    *schema = (Schema){field_new(sizeof(ParquetField), NULL, FIELD_STRUCT, ""), g_ptr_array_new()};
    Builder builder = {.elements = flat, .next = 1, .leaves = schema->leaves};
    if (!add_fields(&builder, schema->root, g_array_index(flat, Element, 0).child_count, 0, error))
        return NULL;
    if (peek(&builder, 0)) {
        fail(error, ERROR_INVALID, "the schema has fields outside its root");
        return NULL;
    }
    return g_steal_pointer(&schema);
}
