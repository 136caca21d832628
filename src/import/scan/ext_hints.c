#include "import/scan/ext_hints.h"

#include "import/scan/ext.h"

typedef struct {
    const char *column;
    const char *(*read)(const char *text);
} Reading;

static const Reading READINGS[] = {
    {"filename", ext_from_name},     {"file_name", ext_from_name},  {"file", ext_from_name},
    {"path", ext_from_name},         {"mime", ext_from_mime},       {"mimetype", ext_from_mime},
    {"mime_type", ext_from_mime},    {"media_type", ext_from_mime}, {"content_type", ext_from_mime},
    {"content-type", ext_from_mime},
};

struct ExtHints {
    GPtrArray *readings; /* for each column its Reading, or NULL */
    size_t blob_columns;
    GString *text;
};

ExtHints *ext_hints_new(void)
{
    return g_memdup2(&(ExtHints){g_ptr_array_new(), .text = g_string_new(NULL)}, sizeof(ExtHints));
}

void ext_hints_free(ExtHints *hints)
{
    g_ptr_array_unref(hints->readings);
    g_string_free(hints->text, true);
    g_free(hints);
}

void ext_hints_add_column(ExtHints *hints, const char *name, ColumnType type)
{
    const Reading *reading = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(READINGS); i++)
        if (g_ascii_strcasecmp(name, READINGS[i].column) == 0)
            reading = &READINGS[i];
    g_ptr_array_add(hints->readings, (void *)reading);
    hints->blob_columns += type == COLUMN_BLOB;
}

bool ext_hints_need(const ExtHints *hints, size_t index)
{
    return hints->blob_columns == 1 && hints->readings->pdata[index];
}

const char *ext_hints_read(ExtHints *hints, const Value *values, size_t count)
{
    const char *ext = NULL;
    for (size_t i = 0; i < count && !ext; i++) {
        if (!ext_hints_need(hints, i) || values[i].type != VALUE_TEXT)
            continue;
        const Reading *reading = hints->readings->pdata[i];
        GString *text = g_string_truncate(hints->text, 0);
        ext =
            reading->read(g_string_append_len(text, values[i].bytes, (gssize)values[i].size)->str);
    }
    return ext;
}
