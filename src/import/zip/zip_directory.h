/* zip_directory.h - finds a zip archive's central directory and walks its entries, in memory that
 * does not grow with it. Errors do not name the object. Threads: one at a time. */
#pragma once

#include "read/object/input.h"

typedef struct ZipDirectory ZipDirectory;

/* Bytes that last until the next entry is read. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
} ZipField;

/* A central entry, with its zip64 sizes in place. None of it has been checked against the file. */
typedef struct {
    uint8_t host; /* the system that wrote it */
    uint16_t flags, method;
    uint32_t dos_time; /* the date is its high half */
    uint32_t crc, attributes;
    uint64_t stored, decoded;
    uint64_t offset; /* of the local header in the object, prepended data included */
    ZipField name, extras;
} ZipEntry;

/* Borrows `input`, whose object has `size` bytes. */
ZipDirectory *zip_directory_open(Input *input, uint64_t size, GError **error);

void zip_directory_free(ZipDirectory *directory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZipDirectory, zip_directory_free)

/* Where the directory starts, and so the members end. */
uint64_t zip_directory_offset(const ZipDirectory *directory);

/* Calls `visit` for each entry in order, until it fails. */
typedef bool (*ZipVisit)(void *data, const ZipEntry *entry, GError **error);
bool zip_directory_walk(ZipDirectory *directory, ZipVisit visit, void *data, GError **error);

/* The data of the entry's extra field with this id; empty if it has none. */
ZipField zip_entry_extra(const ZipEntry *entry, uint16_t id);
