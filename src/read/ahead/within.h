/* within.h - looks ahead within large blobs. The kernel tells of no opens, so a run of reads is
 * known by its blob and offset; a blob may have several. Threads: any thread may call. */
#pragma once

#include "read/ahead/context.h"

typedef struct Within Within;

Within *within_new(const ReadContext *context);
void within_free(Within *within);

void within_notice(Within *within, const Blob *blob, const Touch *touch);
