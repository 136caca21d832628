/* part_file.h - what a task gives, as one file that can go to another machine:
 *
 *     parcel = part, the values of its pack if it has one, part_size:u64 has_pack:u64 checksum:u64
 *
 * It is named for its task and appears whole, so a task may be done any number of times.
 * Threads: any thread may call. */
#pragma once

#include "ops/index/scan_job.h"

struct PartFiles {
    const char *directory;
    atomic_size_t missing; /* how many were looked for in vain */
};

/* Does `tasks`, an array of Task, side by side. Makes `directory` if need be. */
bool part_files_make(const Indexer *indexer, const GPtrArray *tasks, const char *directory,
                     GError **error);

/* Gives a batch that has its key the part and pack from its parcel. If there is none that is whole
 * and this user's own, that is no error, and the batch stays without. */
bool part_files_unpack(PartFiles *parcels, ScanJob *batch, const ScanContext *context,
                       GError **error);
