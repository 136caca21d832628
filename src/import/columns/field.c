/* field.c - builds a tree of fields, and finds its way in one. */
#include "import/columns/field.h"

#include <string.h>

void *field_new(size_t size, Field *parent, FieldKind kind, const char *name)
{
    Field *field = g_malloc0(size);
    field->kind = kind;
    field->name = g_strdup(name);
    field->parent = parent;
    field->children = g_ptr_array_new_with_free_func((GDestroyNotify)field_free);
    if (parent) {
        field->list_depth = parent->list_depth + (kind >= FIELD_LIST);
        g_ptr_array_add(parent->children, field);
    }
    return field;
}

void field_free(Field *field)
{
    g_free(field->name);
    g_ptr_array_unref(field->children);
    g_free(field->class_names);
    g_free(field);
}

void field_set_type(Field *leaf, const Type *type)
{
    const Field *parent = leaf->parent;
    bool is_key = parent && parent->kind == FIELD_MAP && leaf == field_child(parent, 0);
    leaf->type = *type;
    leaf->is_blob =
        type->physical >= PHYSICAL_BYTE_ARRAY && type->logical == LOGICAL_NONE && !is_key;
}

Field *field_content(const Field *field)
{
    while (field->kind >= FIELD_LIST)
        field = field_child(field, field->children->len - 1);
    return (Field *)field;
}

char *field_path(const Field *field)
{
    GString *path = g_string_new(NULL);
    for (; field->parent; field = field->parent) {
        if (field->parent->kind != FIELD_STRUCT)
            continue;
        g_string_prepend(path, field->name);
        if (field->parent->parent)
            g_string_prepend_c(path, '.');
    }
    return g_string_free(path, false);
}

/* A member's name may itself have dots, so the path cannot just be split at them. */
bool field_mark_files(Field *root, const char *path)
{
    bool found = false;
    for (size_t i = 0; i < root->children->len; i++) {
        const Field *member = field_child(root, i);
        Field *content = field_content(member);
        size_t length = strlen(member->name);
        if (g_ascii_strncasecmp(path, member->name, length) != 0)
            continue;
        if (path[length] == '\0') {
            content->is_files = found = true;
            content->is_blob |= field_is_text(content);
        } else if (path[length] == '.') {
            found |= field_mark_files(content, path + length + 1);
        }
    }
    return found;
}
