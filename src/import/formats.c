#include "import/formats.h"

#include "base/error.h"
#include "import/lake/lake.h"
#include "import/lake/marker.h"

#define ADDRESS_OF_FORMAT(name) &format_##name,
static const Format *const FORMATS[] = {EACH_FORMAT(ADDRESS_OF_FORMAT) NULL};

bool name_has_suffix(const char *name, const char *const *suffixes)
{
    size_t length = strlen(name);
    for (; suffixes && *suffixes; suffixes++) {
        size_t count = strlen(*suffixes);
        if (length >= count && g_ascii_strcasecmp(name + length - count, *suffixes) == 0)
            return true;
    }
    return false;
}

const Format *format_named(const char *name)
{
    const Format *const *format = FORMATS;
    while (*format && strcmp((*format)->name, name) != 0)
        format++;
    return *format;
}

char *format_names(void)
{
    GString *names = g_string_new(NULL);
    for (const Format *const *format = FORMATS; *format; format++)
        g_string_append_printf(names, "%s, ", (*format)->name);
    for (const LakeKind *kind = LAKE_KINDS; kind->name; kind++)
        if (kind->has_connector)
            g_string_append_printf(names, "%s, ", kind->name);
    return g_string_free(g_string_append(names, ANY_MANIFEST), false);
}

bool format_check_name(const char *name, GError **error)
{
    g_autofree char *names = format_names();
    return format_named(name) || lake_is_format(name) || strcmp(name, ANY_MANIFEST) == 0 ||
           fail(error, ERROR_USAGE, "--from %s: no such format; there are %s", name, names);
}

const Format *format_by_suffix(const char *name)
{
    const Format *const *format = FORMATS;
    while (*format && !name_has_suffix(name, (*format)->suffixes))
        format++;
    return *format;
}

const Format *format_by_start(const uint8_t *start, size_t count)
{
    for (const Format *const *format = FORMATS; *format; format++)
        if ((*format)->recognise && (*format)->recognise(start, count))
            return *format;
    return &format_files;
}
