/* webdataset.c - tars in which adjacent members with one stem are one sample: "a/7.jpg" and
 * "a/7.cls" make a row with the key "a/7" and the columns `jpg` and `cls`. */
#include "base/error.h"
#include "import/scan/format.h"
#include "import/tar/tar.h"

#include <string.h>
#include <sys/stat.h>

/* Far above any data set's, and soon reached by a tar that is not one. */
#define MAX_FIELDS 256

/* An extension's column, and what the current sample has for it. */
typedef struct {
    char *ext;  /* all of it, as in ".seg.png" */
    char *name; /* the same, after the dot */
    ColumnType type;
    BlobValue blob;
    GString *text;
} Field;

typedef struct {
    Scan *scan;
    GString *key; /* of the current sample; empty if there is none */
    Field fields[MAX_FIELDS];
    size_t field_count;
    Value values[1 + MAX_FIELDS]; /* the key, then one for each field */
    GString *first_stray;
    uint64_t stray_count;
    size_t member_count;                       /* of the current sample */
    bool has_label;                            /* whether one of them is a class or text */
    uint64_t labelled_count, lone_label_count; /* of samples */
} Samples;

static void samples_free(Samples *samples)
{
    for (Field *field = samples->fields; field < samples->fields + samples->field_count; field++) {
        g_free(field->ext);
        descriptor_clear(&field->blob.descriptor);
        g_string_free(field->text, TRUE);
    }
    g_string_free(samples->key, TRUE);
    g_string_free(samples->first_stray, TRUE);
    g_free(samples);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Samples, samples_free)

/* The dot that ends a member's key. NULL for what loaders take for no part of a sample: a name
 * without an extension, a hidden file, and anything below a name like "__meta__". */
static const char *end_of_key(const char *path)
{
    size_t top = strcspn(path, "/");
    if (top >= 4 && g_str_has_prefix(path, "__") && g_str_has_prefix(path + top - 2, "__"))
        return NULL;
    const char *slash = strrchr(path, '/');
    const char *base = slash ? slash + 1 : path;
    const char *dot = strchr(base, '.');
    return dot && dot != base && dot[1] ? dot : NULL;
}

static ColumnType type_of(const char *ext)
{
    const char *last = strrchr(ext, '.');
    if (g_str_equal(last, ".cls"))
        return COLUMN_INTEGER;
    return g_str_equal(last, ".txt") || g_str_equal(last, ".json") ? COLUMN_TEXT : COLUMN_BLOB;
}

static Field *field_for(Samples *samples, const char *ext, GError **error)
{
    for (size_t i = 0; i < samples->field_count; i++)
        if (g_ascii_strcasecmp(samples->fields[i].ext, ext) == 0)
            return &samples->fields[i];
    if (samples->field_count == MAX_FIELDS) {
        fail(error, ERROR_UNSUPPORTED,
             "its members have more than %d different extensions, such as '%s'; "
             "if it is no WebDataset, use --from tar",
             MAX_FIELDS, ext);
        return NULL;
    }

    Field *field = &samples->fields[samples->field_count++];
    field->ext = g_ascii_strdown(ext, -1);
    field->name = field->ext + 1;
    field->type = type_of(field->ext);
    field->blob.ext = field->ext;
    field->text = g_string_new(NULL);
    scan_add_column(samples->scan,
                    &(Column){.name = field->name, .type = field->type, .has_files = true});
    return field;
}

static bool end_sample(Samples *samples, GError **error)
{
    if (samples->key->len == 0)
        return true;
    samples->values[0] = value_text(samples->key->str, samples->key->len);
    Row row = {.values = samples->values, .count = 1 + samples->field_count};
    if (!scan_put_row(samples->scan, &row, error))
        return false;
    memset(samples->values, 0, row.count * sizeof(Value));
    g_string_truncate(samples->key, 0);
    samples->labelled_count += samples->has_label;
    samples->lone_label_count += samples->has_label && samples->member_count == 1;
    samples->member_count = 0;
    samples->has_label = false;
    return true;
}

/* A class is read as Python's int() reads it. One that is a word stays a word. */
static Value class_value(GString *text)
{
    const char *word = g_strstrip(text->str);
    gint64 number;
    if (g_ascii_string_to_signed(word, 10, G_MININT64, G_MAXINT64, &number, NULL))
        return value_integer(number);
    return value_text(word, strlen(word));
}

static bool read_value(Scan *scan, const TarEntry *member, Field *field, Value *value,
                       GError **error)
{
    bool is_available = member->data.length <= TAR_SMALL_SIZE;
    GString *text = g_string_set_size(field->text, is_available ? member->data.length : 0);
    if (is_available && !tar_member_start(scan, member, text->len, text->str, &is_available, error))
        return false;

    if (!is_available)
        scan_note(scan, "some %s members are too large to be values; in SQL, use read_blob()",
                  field->name);
    else if (field->type == COLUMN_INTEGER)
        *value = class_value(text);
    else
        *value = value_text(text->str, text->len);
    return true;
}

static bool add_member(void *data, const TarEntry *member, GError **error)
{
    Samples *samples = data;
    const char *path = member->node.path;
    const char *dot = S_ISREG(member->node.mode) ? end_of_key(path) : NULL;
    if (!dot) {
        if (!S_ISDIR(member->node.mode) && samples->stray_count++ == 0)
            g_string_assign(samples->first_stray, path);
        return true;
    }

    Field *field = field_for(samples, dot, error);
    if (!field)
        return false;
    Value *value = &samples->values[1 + (field - samples->fields)];
    size_t key_length = dot - path;
    bool same_key = samples->key->len == key_length && !memcmp(samples->key->str, path, key_length);
    /* A repeated name starts another sample, so that neither member is lost. */
    if (!same_key || value->blob_count > 0) {
        if (!end_sample(samples, error))
            return false;
        g_string_append_len(samples->key, path, (gssize)key_length);
    }

    if (field->type != COLUMN_BLOB && !read_value(samples->scan, member, field, value, error))
        return false;
    descriptor_clear(&field->blob.descriptor);
    field->blob.descriptor = descriptor_copy(&member->data);
    value->blobs = &field->blob;
    value->blob_count = 1;
    samples->member_count++;
    samples->has_label |= field->type != COLUMN_BLOB;
    return true;
}

static bool scan_webdataset(Scan *scan, GError **error)
{
    g_autoptr(Samples) samples = g_new0(Samples, 1);
    samples->scan = scan;
    samples->key = g_string_new(NULL);
    samples->first_stray = g_string_new(NULL);
    scan_add_column(scan, &(Column){.name = "__key__", .type = COLUMN_TEXT});

    if (!tar_walk(scan, add_member, samples, error) || !end_sample(samples, error))
        return false;
    if (samples->stray_count > 0)
        scan_note(scan,
                  "members that are part of no sample were left out: %" G_GUINT64_FORMAT
                  " in a shard, starting with %s; --from tar shows them",
                  samples->stray_count, samples->first_stray->str);
    if (samples->field_count > 1 && samples->lone_label_count > samples->labelled_count / 2)
        scan_note(scan, "most labels are alone in their rows: a sample's members must be adjacent, "
                        "as 'tar --sort=name' writes them");
    return true;
}

const Format format_webdataset = {
    .name = "webdataset",
    .suffixes = TAR_SUFFIXES,
    .scan = scan_webdataset,
};
