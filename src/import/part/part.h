/* part.h - the rows of one or more objects, serialised on their way from the thread that scanned
 * them to the one that writes the catalog. That may have been on another machine, so the
 * reader gives ERROR_INVALID for one that is malformed.
 * Threads: one at a time for each writer or reader. */
#pragma once

#include "import/part/spool.h"
#include "write/row.h"

/* Must change with the layout in part_layout.h, or with what a format makes of an object. */
#define PART_VERSION 5

/* Parts pass only between builds that agree on this. */
#define PART_MAKER PACKAGE_VERSION "-" G_STRINGIFY(PART_VERSION) "-" G_STRINGIFY(G_BYTE_ORDER)

typedef struct PartWriter PartWriter;

/* Borrows `spool`. */
PartWriter *part_writer_new(Spool *spool);

void part_writer_free(PartWriter *part);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PartWriter, part_writer_free)

/* What is put between these two belongs to `object`, which is borrowed meanwhile. */
void part_begin_object(PartWriter *part, const Object *object);
void part_end_object(PartWriter *part);

/* Returns the column's index. */
size_t part_add_column(PartWriter *part, const Column *column);

void part_set_key(PartWriter *part, const char *column);

/* `pack`, which may be NULL, stands for the pack that the part's reader will be given. */
bool part_put_row(PartWriter *part, const Row *row, const Object *pack, GError **error);

bool part_put_node(PartWriter *part, const Node *node, GError **error);
void part_put_note(PartWriter *part, const char *note);
void part_put_absent(PartWriter *part, const char *column);

/* Whether any row points into an object other than its own and the pack. */
bool part_has_references(const PartWriter *part);

/* Finishes the spool too. */
bool part_finish(PartWriter *part, GError **error);

typedef struct PartReader PartReader;

/* Borrows `spool` and `pack`. */
PartReader *part_reader_new(Spool *spool, Object *pack, GError **error);

void part_reader_free(PartReader *part);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PartReader, part_reader_free)

/* Valid until the next object. */
typedef struct {
    Object *object;  /* with its fingerprint, if it needs one */
    GArray *columns; /* of Column; the caller may append to it */
    const char *key;
    GPtrArray *notes;  /* of char * */
    GPtrArray *absent; /* of char *: see scan_lack_column() */
} PartObject;

/* Moves on to the next object, which the caller knows. */
const PartObject *part_next_object(PartReader *part, Object *object, GError **error);

/* Valid until the next record. */
typedef struct {
    enum {
        RECORD_END, /* of the object */
        RECORD_ROW,
        RECORD_NODE,
    } type;
    Row row;
    Value *values; /* the row's, with room for all of the object's columns; the rest are null */
    GArray *blobs; /* of BlobValue: those of all its values, which the caller may change */
    Node node;
} PartRecord;

PartRecord *part_next_record(PartReader *part, GError **error);
