/* packer.h - stores the values of one commit that the catalog is to manage: small ones inline, and
 * others in packs, beside the catalog or under an S3 prefix. Threads: as the Writer. */
#pragma once

#include "read/object/input.h"
#include "write/pack.h"
#include "write/writer.h"

typedef struct Packer Packer;

/* Borrows both. */
Packer *packer_new(Writer *writer, Reader *reader);

/* Unless it may have committed, this removes all that it wrote. Call it before writer_free(). */
void packer_free(Packer *packer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Packer, packer_free)

/* Copies a value as the table wants it stored. The caller clears `stored`, and puts it into a row
 * before the next call of any function below. */
bool packer_store(Packer *packer, const Table *table, const Descriptor *value, Descriptor *stored,
                  GError **error);

/* Copies a value out of another pack, checking it, into one under `prefix`, or beside the catalog
 * if that is NULL. The rest is as above. */
bool packer_move(Packer *packer, const char *prefix, Input *pack, const Descriptor *value,
                 Descriptor *stored, GError **error);

/* Seals the packs if one has grown large. Call it between rows. */
bool packer_seal_if_full(Packer *packer, GError **error);

/* Whether the object is a pack that is still being written, and so cannot be read yet. */
bool packer_is_writing(const Packer *packer, const Object *object);

/* Ends all packs, and makes them durable and readable. Blobs must be looked up again. */
bool packer_seal(Packer *packer, GError **error);

/* writer_return_to_mark(), for a writer that has packs. */
bool packer_return_to_mark(Packer *packer);

/* Seals, then commits the writer. */
bool packer_commit(Packer *packer, WriteSummary *summary, GError **error);
