/* objects.h - records the objects that inputs and blobs name, each version once.
 * Threads: one at a time. */
#pragma once

#include "catalog/catalog.h"

typedef struct ObjectWriter ObjectWriter;

ObjectWriter *object_writer_new(Catalog *catalog);
void object_writer_free(ObjectWriter *objects);

bool object_writer_put(ObjectWriter *objects, Object *object, int64_t *id, GError **error);

/* Says from which input, and its object's id, the blobs come from now on. 0: from none. */
void object_writer_set_input(ObjectWriter *objects, int64_t input, int64_t object);

/* For the object of a blob: also notes that the input refers to it, if it is someone else's. */
bool object_writer_refer(ObjectWriter *objects, Object *object, int64_t *id, GError **error);

/* Drops the ids that it remembers, after a rollback. */
void object_writer_forget(ObjectWriter *objects);
