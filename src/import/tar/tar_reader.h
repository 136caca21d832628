/* tar_reader.h - the entries of a tar, one by one, as libarchive parses them. Only headers are read
 * of an uncompressed archive; the data of a compressed one is copied. Threads: those of the scan.
 */
#pragma once

#include "base/units.h"
#include "import/scan/scan.h"

#define TAR_SMALL_SIZE (64 * KIB)

typedef struct TarReader TarReader;

/* The reader owns all of it, until its next call. */
typedef struct {
    Node node;             /* its path is NULL after the last entry */
    const char *hard_link; /* the earlier entry that this is another name for, or NULL */
    Descriptor data;       /* of a regular file */
    const uint8_t *bytes;  /* its first TAR_SMALL_SIZE bytes if they were read, else NULL */
} TarEntry;

TarReader *tar_reader_open(Scan *scan, GError **error);

void tar_reader_free(TarReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TarReader, tar_reader_free)

/* An error names the member in or after which it lies. */
const TarEntry *tar_reader_next(TarReader *reader, GError **error);
