#include "store/http/xml.h"

#include <expat.h>
#include <string.h>

typedef struct {
    XmlVisitor visit;
    void *data;
    GString *path; /* of the open element */
    GString *text;
} Walk;

static void open_element(void *data, const char *name, const char **)
{
    Walk *walk = data;
    g_string_append(g_string_append_c(walk->path, '/'), name);
    g_string_truncate(walk->text, 0);
}

static void add_text(void *data, const char *text, int length)
{
    g_string_append_len(((Walk *)data)->text, text, length);
}

static void close_element(void *data, const char *name)
{
    Walk *walk = data;
    const char *below_root = strchr(walk->path->str + 1, '/');
    if (below_root)
        walk->visit(walk->data, below_root, walk->text->str);
    g_string_truncate(walk->path, walk->path->len - strlen(name) - 1);
}

bool xml_walk(const GString *xml, XmlVisitor visit, void *data)
{
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    Walk walk = {visit, data, path, text};
    XML_Parser parser = XML_ParserCreate(NULL);
    XML_SetUserData(parser, &walk);
    XML_SetElementHandler(parser, open_element, close_element);
    XML_SetCharacterDataHandler(parser, add_text);
    bool parsed = XML_Parse(parser, xml->str, (int)xml->len, true) == XML_STATUS_OK;
    XML_ParserFree(parser);
    return parsed;
}

typedef struct {
    const char *name;
    char *text;
} Field;

static void keep_field(void *data, const char *path, const char *text)
{
    Field *field = data;
    if (!field->text && g_str_equal(strrchr(path, '/') + 1, field->name))
        field->text = g_strdup(text);
}

char *xml_field(const GString *xml, const char *name)
{
    Field field = {name};
    if (!xml_walk(xml, keep_field, &field))
        g_clear_pointer(&field.text, g_free);
    return field.text;
}
