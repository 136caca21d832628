/* scan.h - one object being turned into rows. A format's reader gets a Scan and fills it.
 * Threads: a scan belongs to one thread; those of different objects run side by side. */
#pragma once

#include "import/part/spool.h"
#include "import/scan/source_options.h"
#include "read/object/input.h"
#include "read/reader.h"
#include "store/store.h"
#include "write/row.h"

typedef struct Format Format;
typedef struct Scan Scan;

const Format *scan_format(Scan *scan);
Object *scan_object(Scan *scan);
const char *scan_name(Scan *scan); /* the object's path below its source's fixed directory */
const SourceOptions *scan_options(Scan *scan);
Store *scan_store(Scan *scan);
Reader *scan_reader(Scan *scan);

/* The object's bytes. The scan owns it, and takes its progress from it. */
Input *scan_input(Scan *scan);

/* The resolved URI of a file that a row of the object names in place of its bytes.
 * ERROR_DENIED: it lies outside the object's data set, and --allow does not cover it. */
char *scan_resolve_in_data_set(Scan *scan, const char *reference, GError **error);

/* A file with no name on the catalog's disk, open for reading and writing; -1 on failure. */
int scan_temporary_file(Scan *scan, GError **error);

/* One that spills to the same disk. */
Spool *scan_new_spool(Scan *scan);

/* Declares the next column by its name, type, width and has_files, and returns its index among a
 * row's values. It is null in the rows that were put before. */
size_t scan_add_column(Scan *scan, const Column *column);

/* The object lacks a column that --blob names. The job fails at its end if the table does too. */
void scan_lack_column(Scan *scan, const char *column);

/* Names the column that the source itself treats as its key, before the first row. */
void scan_set_key(Scan *scan, const char *column);

/* The blobs may be copied at once, for --copy. */
bool scan_put_row(Scan *scan, const Row *row, GError **error);

bool scan_put_node(Scan *scan, const Node *node, GError **error);

/* Stores a value that cannot be read in place, inline or in a pack: begin it, write its parts, and
 * finish. The caller clears `descriptor`. */
bool scan_copy_begin(Scan *scan, uint64_t length, GError **error);
bool scan_copy_write(Scan *scan, const void *bytes, size_t count, GError **error);
bool scan_copy_finish(Scan *scan, Descriptor *descriptor, GError **error);

/* Takes the place of scan_add_column() and scan_put_row(). */
typedef struct {
    size_t (*add_column)(void *data, const Column *column);
    bool (*put_row)(void *data, const Row *row, GError **error);
    void *data;
} ScanTap;

/* Reads another object on the way, with no options. Its columns and rows go to `tap`, and the
 * values that it has to copy go where this scan's do. */
bool scan_another(Scan *scan, const Format *format, Object *object, const ScanTap *tap,
                  GError **error);

/* Tells the user something, once however many objects say the same. */
void scan_note(Scan *scan, const char *format, ...) G_GNUC_PRINTF(2, 3);
