#include "import/manifest/manifest.h"

#include "base/error.h"
#include "base/units.h"
#include "import/manifest/lines.h"
#include "import/scan/ext_hints.h"
#include "import/scan/references.h"

#include <string.h>

#define BLOB_COLUMN "data"
#define MAX_FIELDS 1000

/* A short batch stays in the processor's cache. A long one shares its round trips. */
#define SHORT_BATCH_ROWS 512
#define BATCH_ROWS 16384
#define BATCH_BYTES (8 * MIB)

/* Up to this value a double holds every whole number. */
#define EXACT_DOUBLE 9007199254740992.0

typedef struct {
    char *name; /* of its column */
    ColumnRole role;
} Field;

struct Manifest {
    Scan *scan;
    Resolver *resolver;
    ExtHints *hints;
    Field fields[MAX_FIELDS];
    size_t field_count;
    size_t uri_field;
    bool has_role[ROLE_OTHER];

    /* The rows whose references are not resolved yet. */
    GArray *references; /* of Reference */
    GArray *widths;     /* of size_t: how many values each has */
    GArray *values;     /* of Value: for each row its blob, then its fields */
    GStringChunk *texts;
    size_t batch_bytes;
};

Manifest *manifest_new(Scan *scan)
{
    Manifest *manifest = g_new0(Manifest, 1);
    manifest->scan = scan;
    manifest->resolver = resolver_new(&(ResolverOptions){scan_store(scan), scan_object(scan)->uri,
                                                         "line", !scan_options(scan)->ext});
    manifest->hints = ext_hints_new();
    manifest->references = g_array_new(FALSE, FALSE, sizeof(Reference));
    manifest->widths = g_array_new(FALSE, FALSE, sizeof(size_t));
    manifest->values = g_array_new(FALSE, TRUE, sizeof(Value));
    manifest->texts = g_string_chunk_new(64 * KIB);
    scan_add_column(scan, &(Column){.name = BLOB_COLUMN, .type = COLUMN_BLOB, .has_files = true});
    ext_hints_add_column(manifest->hints, BLOB_COLUMN, COLUMN_BLOB);
    return manifest;
}

void manifest_free(Manifest *manifest)
{
    for (size_t i = 0; i < manifest->field_count; i++)
        g_free(manifest->fields[i].name);
    resolver_free(manifest->resolver);
    ext_hints_free(manifest->hints);
    g_array_unref(manifest->references);
    g_array_unref(manifest->widths);
    g_array_unref(manifest->values);
    g_string_chunk_free(manifest->texts);
    g_free(manifest);
}

static const char *role_name(const SourceOptions *options, ColumnRole role)
{
    if (role == ROLE_URI)
        return options->blobs && options->blobs[0] ? options->blobs[0] : "uri";
    return role == ROLE_OFFSET ? "offset" : "length";
}

ColumnRole manifest_role(const SourceOptions *options, const char *name)
{
    ColumnRole role = ROLE_URI;
    while (role < ROLE_OTHER && g_ascii_strcasecmp(name, role_name(options, role)) != 0)
        role++;
    return role;
}

/* The first --blob names the URI column; further ones name text that is to be files too. */
static char *const *text_files(const SourceOptions *options)
{
    static char *const none[] = {NULL};
    return options->blobs && options->blobs[0] ? options->blobs + 1 : none;
}

static bool has_column(const Manifest *manifest, const char *name)
{
    for (size_t i = 0; i < manifest->field_count; i++)
        if (g_ascii_strcasecmp(manifest->fields[i].name, name) == 0)
            return true;
    return g_ascii_strcasecmp(name, BLOB_COLUMN) == 0;
}

static char *unused_name(const Manifest *manifest, const char *wanted)
{
    char *name = g_strdup(wanted);
    for (size_t number = 2; has_column(manifest, name); number++) {
        g_free(name);
        name = g_strdup_printf("%s_%zu", wanted, number);
    }
    if (!g_str_equal(name, wanted))
        scan_note(manifest->scan, "the column name %s is taken, so the manifest's became %s",
                  wanted, name);
    return name;
}

bool manifest_add_field(Manifest *manifest, const char *name, ColumnType type, GError **error)
{
    const SourceOptions *options = scan_options(manifest->scan);
    ColumnRole role = manifest_role(options, name);
    if (manifest->field_count == MAX_FIELDS)
        return fail(error, ERROR_UNSUPPORTED, "more than %d columns", MAX_FIELDS);
    if (role != ROLE_OTHER && manifest->has_role[role])
        return fail(error, ERROR_INVALID, "two columns are named %s; rename one", name);

    Column column = {.type = type};
    if (role != ROLE_OTHER) {
        manifest->has_role[role] = true;
        name = role_name(options, role);
        column.type = role == ROLE_URI ? COLUMN_TEXT : COLUMN_INTEGER;
    }
    if (role == ROLE_URI)
        manifest->uri_field = manifest->field_count;
    for (char *const *file = text_files(options); *file; file++)
        column.has_files |= g_ascii_strcasecmp(*file, name) == 0;

    column.name = unused_name(manifest, name);
    manifest->fields[manifest->field_count++] = (Field){column.name, role};
    /* The URI column may be called `path` too, but names the object and not a range of it. */
    ext_hints_add_column(manifest->hints, role == ROLE_OTHER ? name : "", column.type);
    scan_add_column(manifest->scan, &column);
    return true;
}

/* Takes "1024.0", as pandas writes a column with gaps, but not "1.000", which may be a thousand.
 * Gives -1 for what is no count. */
static int64_t parse_count(const char *text)
{
    text += strspn(text, " \t");
    size_t digits = strspn(text, "0123456789");
    const char *end = text + digits;
    size_t zeros = *end == '.' ? strspn(end + 1, "0") : 0;
    end += zeros > 0 ? 1 + zeros : 0;
    bool is_ambiguous = zeros == 3 && digits <= 3 && text[0] != '0';
    if (digits == 0 || digits > 18 || is_ambiguous || end[strspn(end, " \t")] != '\0')
        return -1;
    return g_ascii_strtoll(text, NULL, 10);
}

/* Makes an offset or length an integer, and stores it in `reference`. */
static bool read_count(const Field *field, const char *text, Value *value, Reference *reference,
                       GError **error)
{
    int64_t number = value->type == VALUE_INTEGER ? value->integer : -1;
    if (text)
        number = parse_count(text);
    if (value->type == VALUE_REAL && value->real >= 0 && value->real < EXACT_DOUBLE &&
        value->real == (double)(int64_t)value->real)
        number = (int64_t)value->real;

    if (number < 0) {
        double given = value->type == VALUE_REAL ? value->real : (double)value->integer;
        g_autofree char *shown = text ? g_strndup(text, 80) : g_strdup_printf("%.16g", given);
        return fail_at_line(error, reference->line,
                            "%s '%s' is not a plain number of bytes; write it in full as digits "
                            "alone, or leave it empty",
                            field->name, shown);
    }
    *value = value_integer(number);
    *(field->role == ROLE_OFFSET ? &reference->offset : &reference->length) = number;
    return true;
}

/* Checks a value that has a role and is not null, and notes in `reference` what it says. */
static bool read_field(const Field *field, Value *value, Reference *reference, GError **error)
{
    const char *text = value->type == VALUE_TEXT ? value->bytes : NULL;
    if (text && strspn(text, " \t") == value->size) {
        *value = (Value){};
        return true;
    }
    if (field->role != ROLE_URI)
        return read_count(field, text, value, reference, error);
    if (!text || strlen(text) != value->size)
        return fail_at_line(error, reference->line, "%s must be a path or URI, as text",
                            field->name);
    reference->uri = text;
    return true;
}

static bool put_batch(Manifest *manifest, GError **error)
{
    Reference *references = (Reference *)manifest->references->data;
    if (!resolver_resolve(manifest->resolver, references, manifest->references->len, error))
        return false;

    Value *values = (Value *)manifest->values->data;
    for (size_t i = 0; i < manifest->references->len; i++) {
        const Reference *reference = &references[i];
        if (reference->uri) {
            values[0] = value_blobs(&reference->blob, 1);
            /* A URL as written may hold a password or signature, which no catalog may get. */
            const char *uri = reference->blob.descriptor.object->uri;
            if (!uri_is_local(uri) && strpbrk(reference->uri, "?@#"))
                values[1 + manifest->uri_field] = value_text(uri, strlen(uri));
        }
        Row row = {.values = values, .count = g_array_index(manifest->widths, size_t, i)};
        if (!scan_put_row(manifest->scan, &row, error))
            return false;
        values += row.count;
    }
    g_array_set_size(manifest->references, 0);
    g_array_set_size(manifest->widths, 0);
    g_array_set_size(manifest->values, 0);
    g_string_chunk_clear(manifest->texts);
    manifest->batch_bytes = 0;
    return true;
}

bool manifest_put(Manifest *manifest, uint64_t line, const Value *values, size_t count,
                  GError **error)
{
    size_t width = 1 + count;
    size_t start = manifest->values->len;
    Value *kept = &g_array_index(g_array_set_size(manifest->values, start + width), Value, start);
    Reference reference = {.line = line, .length = TO_THE_END};
    for (size_t i = 0; i < count; i++) {
        Value *value = &kept[1 + i];
        *value = values[i];
        if (value->type == VALUE_TEXT)
            value->bytes = g_string_chunk_insert_len(manifest->texts, value->bytes, value->size);
        manifest->batch_bytes += sizeof *value + value->size;
        const Field *field = &manifest->fields[i];
        if (field->role != ROLE_OTHER && value->type != VALUE_NULL &&
            !read_field(field, value, &reference, error))
            return false;
    }
    const char *ext = ext_hints_read(manifest->hints, kept, width);
    reference.blob.ext = ext ? g_string_chunk_insert(manifest->texts, ext) : NULL;
    g_array_append_val(manifest->references, reference);
    g_array_append_val(manifest->widths, width);
    size_t most = resolver_wants_many(manifest->resolver) ? BATCH_ROWS : SHORT_BATCH_ROWS;
    return (manifest->references->len < most && manifest->batch_bytes < BATCH_BYTES) ||
           put_batch(manifest, error);
}

bool manifest_fail_no_uri(const SourceOptions *options, const char *found, GError **error)
{
    return fail(error, ERROR_NOT_FOUND,
                "no column is named %s (found: %s); name the one with paths or URIs with --blob",
                role_name(options, ROLE_URI), *found ? found : "none");
}

bool manifest_finish(Manifest *manifest, GError **error)
{
    const SourceOptions *options = scan_options(manifest->scan);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < manifest->field_count; i++)
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", manifest->fields[i].name);

    if (manifest->field_count == 0)
        return put_batch(manifest, error);
    if (!manifest->has_role[ROLE_URI])
        return manifest_fail_no_uri(options, names->str, error);
    for (char *const *file = text_files(options); *file; file++)
        if (!has_column(manifest, *file))
            scan_lack_column(manifest->scan, *file);
    if (manifest->has_role[ROLE_OFFSET] && !manifest->has_role[ROLE_LENGTH])
        scan_note(manifest->scan, "the manifest has an offset column but none named length, so "
                                  "each value runs to the end of its object");
    return put_batch(manifest, error);
}
