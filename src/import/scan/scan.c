#include "import/scan/scanner.h"

#include "base/error.h"
#include "import/part/part.h"
#include "import/scan/data_set.h"

struct Scan {
    const SourceOptions *options;
    const CopierOptions *copying;
    Progress *progress;
    PartWriter *part;
    Copier *copier;
    bool copy_failed;

    /* For --copy: a row with other descriptors. */
    GArray *values; /* of Value */
    GArray *blobs;  /* of BlobValue */

    /* The current object. */
    const Format *format;
    const ScanTap *tap; /* may be NULL */
    Object *object;
    const char *name;
    Input *input;      /* NULL until it is asked for */
    DataSet *data_set; /* NULL until a row refers to another object */
    ObjectKey tracked; /* the last such object */
};

Scanner *scanner_new(Spool *part, const SourceOptions *options, const CopierOptions *copying,
                     Progress *progress)
{
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){
        .options = options,
        .copying = copying,
        .progress = progress,
        .part = part_writer_new(part),
        .copier = copier_new(copying),
        .values = g_array_new(false, false, sizeof(Value)),
        .blobs = g_array_new(false, false, sizeof(BlobValue)),
    };
    return scan;
}

void scanner_free(Scanner *scan)
{
    part_writer_free(scan->part);
    copier_free(scan->copier);
    g_array_unref(scan->values);
    g_array_unref(scan->blobs);
    g_free(scan);
}

static DataSet *data_set_of(Scan *scan)
{
    if (!scan->data_set)
        scan->data_set = data_set_new(scan_store(scan), scan->object->uri, scan->name);
    return scan->data_set;
}

char *scan_resolve_in_data_set(Scan *scan, const char *reference, GError **error)
{
    g_autofree char *uri = store_resolve(scan_store(scan), scan->object->uri, reference, error);
    g_autofree char *outside = uri ? data_set_find_outside(data_set_of(scan), uri) : NULL;
    if (!outside)
        return g_steal_pointer(&uri);
    fail(error, ERROR_DENIED,
         "the path leads to %s, outside the data set in %s/; --allow PREFIX permits it", outside,
         data_set_directory(scan->data_set));
    return NULL;
}

/* A local manifest or lake table may name any file, so the user is told where those lie. */
static void track_references(Scan *scan, const Row *row)
{
    for (const Value *value = row->values; value < row->values + row->count; value++) {
        for (size_t i = 0; i < value->blob_count; i++) {
            const Object *object = value->blobs[i].descriptor.object;
            if (!object || object == scan->object || object == copier_object(scan->copier) ||
                !uri_is_local(object->uri) ||
                !memcmp(&object->key, &scan->tracked, sizeof object->key))
                continue;
            scan->tracked = object->key;
            data_set_track(data_set_of(scan), object->uri);
        }
    }
}

static void note_outside_directories(Scan *scan)
{
    g_autoptr(GPtrArray) directories = data_set_outside_directories(scan->data_set);
    for (size_t i = 0; i < directories->len; i++)
        scan_note(scan, "rows refer to files in %s, outside %s/, and rowfs will read those",
                  (const char *)directories->pdata[i], data_set_directory(scan->data_set));
}

bool scanner_run(Scanner *scan, const Format *format, Object *object, const char *name,
                 GError **error)
{
    scan->format = format;
    scan->object = object;
    scan->name = name;
    part_begin_object(scan->part, object);
    bool scanned = format->scan(scan, error);
    if (scan->data_set)
        note_outside_directories(scan);
    g_clear_pointer(&scan->data_set, data_set_free);
    part_end_object(scan->part);

    if (scan->input)
        input_free(g_steal_pointer(&scan->input));
    else if (scan->progress)
        scan->progress->bytes_done += object->size;

    /* A copy's error names its own object, which may be an earlier one. */
    if (!scanned && !scan->copy_failed)
        error_name_object(error, object);
    return scanned;
}

bool scan_another(Scan *scan, const Format *format, Object *object, const ScanTap *tap,
                  GError **error)
{
    Scan inner = {
        .options = &(SourceOptions){},
        .copying = scan->copying,
        .part = scan->part,
        .copier = scan->copier,
        .format = format,
        .tap = tap,
        .object = object,
        .name = scan->name,
    };
    bool scanned = format->scan(&inner, error);
    g_clear_pointer(&inner.input, input_free);
    if (!scanned)
        error_name_object(error, object);
    return scanned;
}

void error_name_object(GError **error, const Object *object)
{
    if (error && !strstr((*error)->message, object->uri))
        g_prefix_error(error, "%s: ", object->uri);
}

bool scanner_finish(Scanner *scan, Pack **pack, GError **error)
{
    return part_finish(scan->part, error) && copier_finish(scan->copier, pack, error);
}

bool scanner_is_self_contained(const Scanner *scan)
{
    return !part_has_references(scan->part);
}

const Format *scan_format(Scan *scan)
{
    return scan->format;
}

Object *scan_object(Scan *scan)
{
    return scan->object;
}

const char *scan_name(Scan *scan)
{
    return scan->name;
}

const SourceOptions *scan_options(Scan *scan)
{
    return scan->options;
}

Store *scan_store(Scan *scan)
{
    return reader_store(scan_reader(scan));
}

Reader *scan_reader(Scan *scan)
{
    return scan->copying->reader;
}

Input *scan_input(Scan *scan)
{
    if (!scan->input)
        scan->input = input_new(reader_objects(scan_reader(scan)), scan->object, scan->copying->set,
                                scan->progress);
    return scan->input;
}

int scan_temporary_file(Scan *scan, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(scan->copying->directory);
    return temporary_file(directory, error);
}

Spool *scan_new_spool(Scan *scan)
{
    g_autofree char *directory = g_path_get_dirname(scan->copying->directory);
    return spool_new(directory);
}

size_t scan_add_column(Scan *scan, const Column *column)
{
    return scan->tap ? scan->tap->add_column(scan->tap->data, column)
                     : part_add_column(scan->part, column);
}

void scan_lack_column(Scan *scan, const char *column)
{
    scan_note(scan, "--blob: an object has no column %s, so that is null in its rows", column);
    part_put_absent(scan->part, column);
}

void scan_set_key(Scan *scan, const char *column)
{
    part_set_key(scan->part, column);
}

/* Points `row` to values whose blobs lie in the pack. */
static bool copy_blobs(Scan *scan, Row *row, GError **error)
{
    g_array_append_vals(g_array_set_size(scan->values, 0), row->values, row->count);
    g_array_set_size(scan->blobs, 0);
    for (size_t i = 0; i < row->count; i++)
        g_array_append_vals(scan->blobs, row->values[i].blobs, row->values[i].blob_count);

    for (size_t i = 0; i < scan->blobs->len; i++) {
        BlobValue *blob = &g_array_index(scan->blobs, BlobValue, i);
        if (!copier_take(scan->copier, &blob->descriptor, error)) {
            scan->copy_failed = true;
            return false;
        }
    }
    Value *values = &g_array_index(scan->values, Value, 0);
    for (size_t i = 0, first = 0; i < row->count; first += values[i++].blob_count)
        if (values[i].blob_count > 0)
            values[i].blobs = &g_array_index(scan->blobs, BlobValue, first);
    row->values = values;
    return true;
}

static bool go_on(Scan *scan, GError **error)
{
    return !*scan->copying->stop || fail(error, ERROR_FAILED, "stopped");
}

bool scan_put_row(Scan *scan, const Row *row, GError **error)
{
    if (scan->tap)
        return go_on(scan, error) && scan->tap->put_row(scan->tap->data, row, error);
    track_references(scan, row);
    Row stored = *row;
    return go_on(scan, error) &&
           (!options_copy_early(scan->options) || copy_blobs(scan, &stored, error)) &&
           part_put_row(scan->part, &stored, copier_object(scan->copier), error);
}

bool scan_put_node(Scan *scan, const Node *node, GError **error)
{
    return go_on(scan, error) && part_put_node(scan->part, node, error);
}

bool scan_copy_begin(Scan *scan, uint64_t length, GError **error)
{
    return copier_begin_value(scan->copier, length, error);
}

bool scan_copy_write(Scan *scan, const void *bytes, size_t count, GError **error)
{
    return copier_write(scan->copier, bytes, count, error);
}

bool scan_copy_finish(Scan *scan, Descriptor *descriptor, GError **error)
{
    return copier_end_value(scan->copier, descriptor, error);
}

void scan_note(Scan *scan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    part_put_note(scan->part, note);
}
