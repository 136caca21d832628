/* objects.h - records inputs, and the objects that they and blobs name, each version once.
 * Threads: one at a time. */
#pragma once

#include "catalog/db/catalog.h"

typedef struct ObjectWriter ObjectWriter;

ObjectWriter *object_writer_new(Catalog *catalog);
void object_writer_free(ObjectWriter *objects);

bool object_writer_put(ObjectWriter *objects, Object *object, int64_t *id, GError **error);

/* Records an input, from which the blobs come from now on. `first_input` is the one that read
 * the object's first version, or 0 if this one does. Queries may not see
 * it or its object until the next flush. */
bool object_writer_begin_input(ObjectWriter *objects, int64_t source, Object *object,
                               int64_t first_input, int64_t *id, GError **error);

/* From now on the blobs come from none. */
void object_writer_end_input(ObjectWriter *objects);

bool object_writer_flush(ObjectWriter *objects, GError **error);

/* For the object of a blob: also notes that the input refers to it, if it is someone else's. */
bool object_writer_refer(ObjectWriter *objects, Object *object, int64_t *id, GError **error);

/* Drops the ids that it remembers, after a rollback. */
void object_writer_forget(ObjectWriter *objects);
