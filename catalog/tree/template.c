/* Parses and renders path templates. */
#include "catalog/tree/template.h"

#include "catalog/tree/names.h"

#include <string.h>

#define MAX_WIDTH 99

static void part_clear(void *part)
{
    g_free(((TemplatePart *)part)->text);
}

void template_free(Template *template)
{
    g_free(template->column);
    g_array_unref(template->parts);
    g_free(template);
}

/* Takes the text up to the next placeholder. A doubled brace stands for one. */
static bool parse_text(const char **at, TemplatePart *part, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (char c; (c = **at); ++*at) {
        bool doubled = (c == '{' || c == '}') && (*at)[1] == c;
        if (c == '{' && !doubled)
            break;
        if (c == '}' && !doubled)
            return fail(error, ERROR_USAGE, "a } has no {; write }} for the character");
        g_string_append_c(text, c);
        *at += doubled;
    }
    *part = (TemplatePart){.type = PART_TEXT, .text = g_strdup(text->str)};
    return true;
}

static bool parse_placeholder(const char **at, TemplatePart *part, GError **error)
{
    const char *end = strchr(*at, '}');
    if (!end)
        return fail(error, ERROR_USAGE, "a { has no }; write {{ for the character");
    g_autofree char *name = g_strndup(*at + 1, end - *at - 1);
    *at = end + 1;

    /* Any other colon is a part of the column's name. */
    char *colon = strrchr(name, ':');
    guint64 width = 0;
    if (colon && g_ascii_isdigit(colon[1])) {
        if (colon[1] != '0' ||
            !g_ascii_string_to_unsigned(colon + 1, 10, 1, MAX_WIDTH, &width, NULL))
            return fail(error, ERROR_USAGE, "{%s}: write a width as in {label:04}, up to %d", name,
                        MAX_WIDTH);
        *colon = '\0';
    }
    if (!name[0])
        return fail(error, ERROR_USAGE, "{} needs a column's name, as in {_rowid}");
    *part = (TemplatePart){
        .type = strcmp(name, "ext") == 0 ? PART_EXT : PART_COLUMN,
        .width = (unsigned)width,
    };
    part->text = g_steal_pointer(&name);
    return true;
}

static bool check_names(const char *path, GError **error)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    guint count = g_strv_length(names);
    if (count == 0 || !names[count - 1][0] || strcmp(names[count - 1], ".") == 0)
        return fail(error, ERROR_USAGE, "the path must end in a file's name");
    if (!names[0][0] || g_strv_contains((const char *const *)names, ".."))
        return fail(error, ERROR_USAGE, "the path must stay within its folder");
    if (strstr(path, ".{ext}"))
        return fail(error, ERROR_USAGE, "{ext} brings its own dot, as in {_rowid}{ext}");
    return true;
}

static bool parse_path(Template *template, const char *path, GError **error)
{
    if (!check_names(path, error))
        return false;
    for (const char *at = path; *at;) {
        bool starts_name = at == path || at[-1] == '/';
        bool is_placeholder = at[0] == '{' && at[1] != '{';
        TemplatePart part = {};
        if (!(is_placeholder ? parse_placeholder : parse_text)(&at, &part, error))
            return false;
        part.keep_slashes = starts_name && !strchr(at, '/');
        template->has_ext |= part.type == PART_EXT;
        g_array_append_val(template->parts, part);
    }
    return true;
}

Template *template_parse(const char *text, GError **error)
{
    g_autoptr(Template) template = g_new0(Template, 1);
    template->parts = g_array_new(false, true, sizeof(TemplatePart));
    g_array_set_clear_func(template->parts, part_clear);

    size_t length = strcspn(text, "={/");
    bool has_column = length > 0 && text[length] == '=';
    if (has_column)
        template->column = g_strndup(text, length);
    if (!parse_path(template, has_column ? text + length + 1 : text, error)) {
        g_prefix_error(error, "--path '%s': ", text);
        return NULL;
    }
    return g_steal_pointer(&template);
}

static bool append_value(const TemplatePart *part, const Query *row, GString *path)
{
    int type = sqlite3_column_type(row->statement, *part->index);
    if (type == SQLITE_NULL) {
        g_string_append(path, "null");
        return false;
    }
    const char *text = query_text(row, *part->index);
    size_t size = (size_t)sqlite3_column_bytes(row->statement, *part->index);
    size_t sign = (type == SQLITE_INTEGER || type == SQLITE_FLOAT) && text[0] == '-';
    g_string_append_len(path, "-", (gssize)sign);
    for (size_t length = size; length < part->width; length++)
        g_string_append_c(path, '0');
    return name_append_text(path, text + sign, size - sign, part->keep_slashes);
}

/* Where values leave a name empty or a dot, the file would land a level higher than its kin. */
static bool complete_name(GString *path)
{
    const char *slash = strrchr(path->str, '/');
    const char *name = slash ? slash + 1 : path->str;
    if (name[0] && strcmp(name, ".") != 0)
        return false;
    g_string_append_c(g_string_truncate(path, name - path->str), '_');
    return true;
}

bool template_render(const Template *template, const Query *row, const char *ext, GString *path)
{
    bool changed = false;
    g_string_truncate(path, 0);
    for (guint i = 0; i < template->parts->len; i++) {
        const TemplatePart *part = &g_array_index(template->parts, TemplatePart, i);
        if (part->type == PART_COLUMN) {
            changed |= append_value(part, row, path);
        } else if (part->type == PART_EXT) {
            g_string_append(path, ext ? ext : "");
        } else {
            if (part->text[0] == '/')
                changed |= complete_name(path);
            g_string_append(path, part->text);
        }
    }
    return complete_name(path) || changed;
}
