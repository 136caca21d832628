/* runs.h - looks ahead within large blobs. The kernel tells of no opens, so a run of reads is
 * known by its blob and offset; a blob may have several. Threads: any thread may call. */
#pragma once

#include "read/ahead/context.h"

typedef struct Runs Runs;

Runs *runs_new(const ReadContext *context);
void runs_free(Runs *runs);

void runs_notice(Runs *runs, const Blob *blob, const ReadEvent *event);
