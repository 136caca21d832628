/* features.c - walks a tree of fields beside the JSON that describes it. */
#include "import/columns/features.h"

#include "base/json.h"

static const char *type_of(const json_t *feature)
{
    return json_string_value(json_object_get(feature, "_type"));
}

/* Lists are passed over in features and fields alike, because they need not match: a Sequence of
 * structs is stored as a struct of lists. */
static const json_t *feature_content(const json_t *feature)
{
    if (json_is_array(feature))
        return feature_content(json_array_get(feature, 0));
    const json_t *element = json_object_get(feature, "feature");
    return type_of(feature) && element ? feature_content(element) : feature;
}

/* A name that is given as a number becomes its digits. */
static char *class_names(const json_t *names)
{
    GString *json = g_string_new("[");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);
        if (i > 0)
            g_string_append_c(json, ',');
        if (json_is_integer(name))
            g_string_append_printf(json, "\"%" JSON_INTEGER_FORMAT "\"", json_integer_value(name));
        else
            append_json_string(json, json_string_value(name), json_string_length(name));
    }
    return g_string_free(g_string_append_c(json, ']'), false);
}

static void name_classes(Field *field, const json_t *feature)
{
    field = field_content(field);
    feature = feature_content(feature);
    if (field->kind == FIELD_LEAF && g_strcmp0(type_of(feature), "ClassLabel") == 0)
        field->class_names = class_names(json_object_get(feature, "names"));
    for (size_t i = 0; i < field->children->len; i++) {
        Field *member = field_child(field, i);
        name_classes(member, json_object_get(feature, member->name));
    }
}

bool features_name_classes(Field *root, const char *metadata, size_t size)
{
    g_autoptr(json_t) document = json_loadb(metadata, size, 0, NULL);
    name_classes(root, json_object_get(json_object_get(document, "info"), "features"));
    return document != NULL;
}
