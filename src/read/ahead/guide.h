/* guide.h - looks ahead across files. Its thread hears of reads, and drives the plans, the streams
 * of readers that follow an order, and the fills, so that no read waits for a guess to be made.
 * Threads: any thread may call. */
#pragma once

#include "read/blob_reader.h"

typedef struct Guide Guide;

Guide *guide_new(const ReadContext *context, Guessing guessing);
void guide_free(Guide *guide);

void guide_notice(Guide *guide, const Touch *touch);

Plans *guide_plans(Guide *guide);
