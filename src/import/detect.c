#include "import/detect.h"

#include "base/error.h"
#include "base/units.h"
#include "import/lake/lake.h"

#define SNIFF_BYTES (4 * KIB)

/* What a name says of an object that may lie among shards. */
typedef enum {
    RANK_LITTER,   /* never data: hidden files, markers, READMEs, checksums */
    RANK_METADATA, /* describes the shards, unless there is a lot of it */
    RANK_UNKNOWN,
    RANK_SHARD, /* has the format's suffix */
} Rank;

static const char *const LITTER_STEMS[] = {
    "readme", "license", "licence",   "copying",    "notice",    "citation", "changelog",
    "md5sum", "md5sums", "sha256sum", "sha256sums", "checksums", NULL,
};
static const char *const LITTER_SUFFIXES[] = {
    ".crc", ".idx", ".index", ".md5", ".sha256", "-wal", "-shm", "-journal", "$folder$", NULL,
};
static const char *const METADATA_SUFFIXES[] = {
    ".json", ".jsonl", ".csv", ".tsv", ".md", ".yaml", ".yml", ".toml", ".py", NULL,
};

static const char *base_name(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

/* Hadoop's rule, but for partitions, and for files such as a camera's _DSC0001.jpg. */
static bool is_hidden(const char *name)
{
    for (const char *part = name;;) {
        const char *end = strchrnul(part, '/');
        if (part[0] == '.' || (part[0] == '_' && !memchr(part, *end ? '=' : '.', end - part)))
            return true;
        if (!*end)
            return false;
        part = end + 1;
    }
}

static bool has_litter_stem(const char *name)
{
    const char *base = base_name(name);
    size_t length = strcspn(base, ".-_");
    for (const char *const *stem = LITTER_STEMS; *stem; stem++)
        if (strlen(*stem) == length && g_ascii_strncasecmp(base, *stem, length) == 0)
            return true;
    return false;
}

static Rank rank_of(const Format *format, const char *name)
{
    if (is_hidden(name))
        return RANK_LITTER;
    if (name_has_suffix(name, format->suffixes))
        return RANK_SHARD;
    if (has_litter_stem(name) || name_has_suffix(name, LITTER_SUFFIXES))
        return RANK_LITTER;
    return name_has_suffix(name, METADATA_SUFFIXES) ? RANK_METADATA : RANK_UNKNOWN;
}

typedef struct {
    size_t count[RANK_SHARD + 1];
    size_t first[RANK_SHARD + 1];
} Census;

static Census take_census(const Format *format, const Listing *listing)
{
    Census census = {};
    for (size_t i = 0; i < listing->names->len; i++) {
        Rank rank = rank_of(format, listing->names->pdata[i]);
        if (census.count[rank]++ == 0)
            census.first[rank] = i;
    }
    return census;
}

static bool is_one_object(const Listing *listing)
{
    return !listing->is_directory && listing->objects->len == 1;
}

static GString *read_start(Reader *reader, Object *object, GError **error)
{
    size_t count = MIN(SNIFF_BYTES, object->size);
    g_autoptr(GString) start = g_string_set_size(g_string_new(NULL), count);
    Descriptor whole = descriptor_of_range(object, 0, object->size);
    Read read = {&whole, {object->key.low, object->size}, 0, count, (uint8_t *)start->str};
    return count == 0 || reader_read(reader, &read, error) ? g_steal_pointer(&start) : NULL;
}

static const Format *format_by_bytes(Reader *reader, Object *object, GError **error)
{
    g_autoptr(GString) start = read_start(reader, object, error);
    return start ? format_by_start((uint8_t *)start->str, start->len) : NULL;
}

/* The format of the first name that has one. Manifests count last, as they may be metadata. */
static const Format *likely_format(const Listing *listing, bool manifests_only)
{
    const Format *manifest = NULL;
    for (size_t i = 0; i < listing->names->len; i++) {
        const char *name = listing->names->pdata[i];
        const Format *format = format_by_suffix(name);
        if (!format || is_hidden(name))
            continue;
        if (!format->is_manifest && !manifests_only)
            return format;
        if (format->is_manifest && !manifest)
            manifest = format;
    }
    return manifest;
}

static const Format *choose_manifest(Reader *reader, const Listing *listing, GError **error)
{
    const Format *format = likely_format(listing, true);
    if (format)
        return format;
    g_autoptr(GString) start = read_start(reader, listing->objects->pdata[0], error);
    if (!start)
        return NULL;
    char telling = start->str[strcspn(start->str, "{\t,\n")];
    return telling == '{' ? &format_jsonl : telling == '\t' ? &format_tsv : &format_csv;
}

/* Most folders of CSV files are no manifests: these are, if the first one names a URI column. */
static const Format *confirm_manifest(Reader *reader, const Format *format, Object *object,
                                      const SourceOptions *options, GError **error)
{
    g_autoptr(GString) start = read_start(reader, object, error);
    if (!start)
        return NULL;
    start->str[strcspn(start->str, "\r\n")] = '\0';
    g_auto(GStrv) words = g_strsplit_set(start->str, ",\t\"", -1);
    bool has_uris =
        (options->blobs && options->blobs[0]) || g_strv_contains((const char *const *)words, "uri");
    return has_uris ? format : &format_files;
}

/* Hive writes shards such as 000000_0. Names with an extension are left alone, since a folder of
 * .npz or .docx files starts like a folder of zips. */
static const Format *choose_for_bare_names(Reader *reader, const Listing *listing, GError **error)
{
    Object *ends[2] = {NULL, NULL};
    for (size_t i = 0; i < listing->names->len; i++) {
        const char *name = listing->names->pdata[i];
        if (rank_of(&format_files, name) != RANK_UNKNOWN)
            continue;
        if (strchr(base_name(name), '.'))
            return &format_files;
        ends[ends[0] != NULL] = listing->objects->pdata[i];
    }
    const Format *first = ends[0] ? format_by_bytes(reader, ends[0], error) : &format_files;
    if (!first || first == &format_files || !ends[1])
        return first;
    const Format *last = format_by_bytes(reader, ends[1], error);
    return !last || last == first ? last : &format_files;
}

static const Format *choose_for_many(Reader *reader, const char *source, const Listing *listing,
                                     const SourceOptions *options, GError **error)
{
    if (!lake_check_listing(source, listing, error))
        return NULL;
    const Format *format = likely_format(listing, false);
    if (!format)
        return choose_for_bare_names(reader, listing, error);

    Census census = take_census(format, listing);
    /* Among the files that a card names, the commonest kind is the data, as for `datasets`. */
    size_t tolerated = options->config && !format->is_manifest ? census.count[RANK_SHARD] : 0;
    if (census.count[RANK_UNKNOWN] > tolerated ||
        census.count[RANK_METADATA] > 8 + 2 * census.count[RANK_SHARD])
        return &format_files;
    if (!format->is_manifest)
        return format;
    Object *first = listing->objects->pdata[census.first[RANK_SHARD]];
    return confirm_manifest(reader, format, first, options, error);
}

const Format *format_choose(Reader *reader, const char *source, const Listing *listing,
                            const SourceOptions *options, GError **error)
{
    if (options->format && !format_check_name(options->format, error))
        return NULL;
    if (options->format)
        return strcmp(options->format, ANY_MANIFEST) == 0 ? choose_manifest(reader, listing, error)
                                                          : format_named(options->format);
    if (!is_one_object(listing))
        return choose_for_many(reader, source, listing, options, error);
    const Format *format = format_by_suffix(listing->names->pdata[0]);
    return format ? format : format_by_bytes(reader, listing->objects->pdata[0], error);
}

static void swap(GPtrArray *array, size_t a, size_t b)
{
    void *held = array->pdata[a];
    array->pdata[a] = array->pdata[b];
    array->pdata[b] = held;
}

void listing_filter(Listing *listing, bool (*keep)(void *data, const char *uri, const char *name),
                    void *data)
{
    int kept = 0;
    for (size_t i = 0; i < listing->objects->len; i++) {
        const Object *object = listing->objects->pdata[i];
        if (keep(data, object->uri, listing->names->pdata[i])) {
            swap(listing->objects, kept, i);
            swap(listing->names, kept++, i);
        }
    }
    g_ptr_array_set_size(listing->objects, kept);
    g_ptr_array_set_size(listing->names, kept);
}

typedef struct {
    const Format *format;
    Rank least;
} Selection;

static bool is_selected(void *data, const char *, const char *name)
{
    const Selection *selection = data;
    return rank_of(selection->format, name) >= selection->least;
}

size_t format_select(const Format *format, Listing *listing)
{
    if (format == &format_files || is_one_object(listing))
        return 0;

    /* The best rank there is; but what a pattern matched needs no suffix. */
    Census census = take_census(format, listing);
    Selection selection = {format, RANK_SHARD};
    while (census.count[selection.least] == 0 && selection.least > RANK_METADATA)
        selection.least--;
    if (!listing->is_directory)
        selection.least = MIN(selection.least, RANK_UNKNOWN);

    size_t before = listing->objects->len;
    listing_filter(listing, is_selected, &selection);
    return before - census.count[RANK_LITTER] - listing->objects->len;
}
