#include "read/options.h"

#include "base/error.h"
#include "base/units.h"
#include "base/uri_root.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MIN_CACHE_SIZE MIB
#define MIN_MERGE_GAP (4 * KIB)

bool parse_size(const char *setting, const char *text, uint64_t *size, GError **error)
{
    static const char units[] = "KMGTP";
    g_auto(GStrv) parts = g_regex_split_simple("^(\\d+(?:\\.\\d+)?) ?(?:([KMGTP])i?)?B?\\z", text,
                                               G_REGEX_CASELESS | G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 3)
        return fail(error, ERROR_USAGE, "%s: '%s' is not a size, such as 4096, 512M or 1.5G",
                    setting, text);

    long double bytes = strtold(parts[1], NULL);
    if (parts[2][0])
        bytes *= KIB << 10 * (strchr(units, g_ascii_toupper(parts[2][0])) - units);
    else if (strchr(parts[1], '.'))
        return fail(error, ERROR_USAGE, "%s: %s is not a whole number of bytes", setting, text);
    if (bytes > INT64_MAX)
        return fail(error, ERROR_USAGE, "%s: %s is too large", setting, text);
    *size = (uint64_t)bytes;
    return true;
}

/* Leaves `size` as it is if there is no text. */
static bool parse_size_from(uint64_t minimum, const char *setting, const char *text, uint64_t *size,
                            GError **error)
{
    if (!text)
        return true;
    if (!parse_size(setting, text, size, error))
        return false;
    return *size >= minimum ||
           fail(error, ERROR_USAGE, "%s: %s is below the minimum of %" PRIu64 " bytes", setting,
                text, minimum);
}

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

bool cache_options_read(const char *directory, const char *size, const char *merge_gap,
                        CacheOptions *options, GError **error)
{
    const char *given = directory ? directory : variable("ROWFS_CACHE_DIR");
    if (given && !uri_check_local(given, error)) {
        g_prefix_error(error, "%s: ", directory ? "--cache-dir" : "ROWFS_CACHE_DIR");
        return false;
    }
    CacheOptions read = {.merge_gap = MIN_MERGE_GAP};
    const char *setting = size ? "--cache-size" : "ROWFS_CACHE_SIZE";
    if (!parse_size_from(MIN_CACHE_SIZE, setting, size ? size : variable(setting), &read.size,
                         error) ||
        !parse_size_from(MIN_MERGE_GAP, "--merge-gap", merge_gap, &read.merge_gap, error))
        return false;

    g_autofree char *chosen = given ? g_strdup(given) : cache_default_directory();
    read.directory = g_canonicalize_filename(chosen, NULL);
    *options = read;
    return true;
}
