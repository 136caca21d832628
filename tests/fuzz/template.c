/* Path templates. The input is a template and its row's values, parted by NULs. Whatever they are,
 * the path is of valid names, stays in its folder, and fits the kernel's limit. */
#include "fuzz.h"

#include "catalog/tree/names.h"
#include "catalog/tree/template.h"

#define COLUMN_COUNT 4

static const int indexes[COLUMN_COUNT] = {0, 1, 2, 3};

static sqlite3_stmt *row_statement(void)
{
    static sqlite3 *db;
    static sqlite3_stmt *statement;
    if (!db) {
        sqlite3_open(":memory:", &db);
        sqlite3_prepare_v2(db, "SELECT ?1, ?2 + 0, ?3, NULL", -1, &statement, NULL);
    }
    sqlite3_reset(statement);
    return statement;
}

static char *take_text(Bytes *input)
{
    Bytes text = take_bytes(input, strnlen((const char *)input->next, input->left));
    take_bytes(input, 1);
    return g_strndup((const char *)text.next, text.left);
}

static void check_path(const char *path)
{
    g_autoptr(GString) safe = g_string_new(NULL);
    name_clean_path(path, safe);
    g_assert_cmpuint(safe->len, >, 0);
    g_assert_cmpuint(safe->len, <=, MAX_DIRECTORY_PATH + 2 * (NAME_MAX + 1));

    g_auto(GStrv) names = g_strsplit(safe->str, "/", -1);
    for (char **name = names; *name; name++) {
        g_autoptr(GString) tagged = g_string_new(*name);
        name_add_tag(tagged, "~12345");
        g_assert_true(name_is_valid(*name) && name_is_valid(tagged->str));
        g_assert_cmpstr(tagged->str, !=, *name);
        if (g_utf8_validate(path, -1, NULL))
            g_assert_true(g_utf8_validate(tagged->str, -1, NULL));
    }
}

void fuzz_template(Bytes input)
{
    g_autofree char *text = take_text(&input);
    g_autofree char *ext = take_text(&input);
    g_autoptr(GError) error = NULL;
    g_autoptr(Template) template = template_parse(text, &error);
    if (!template) {
        g_assert_error(error, ROWFS_ERROR, ERROR_USAGE);
        return;
    }
    for (guint i = 0; i < template->parts->len; i++) {
        TemplatePart *part = &g_array_index(template->parts, TemplatePart, i);
        part->index = &indexes[(uint8_t)part->text[0] % COLUMN_COUNT];
    }

    Query row = {.statement = row_statement()};
    sqlite3_bind_text(row.statement, 1, take_text(&input), -1, g_free);
    sqlite3_bind_text(row.statement, 2, take_text(&input), -1, g_free);
    sqlite3_bind_blob(row.statement, 3, input.next, (int)input.left, SQLITE_TRANSIENT);
    g_assert_cmpint(sqlite3_step(row.statement), ==, SQLITE_ROW);

    g_autoptr(GString) path = g_string_new(NULL);
    template_render(template, &row, name_is_ext(ext) ? ext : NULL, path);
    g_assert_cmpuint(strlen(path->str), ==, path->len);
    check_path(path->str);
}
