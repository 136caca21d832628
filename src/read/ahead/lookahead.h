/* lookahead.h - is told of each read once it has started, and fetches what will be read next.
 *
 * Within a large blob it does so in the call. Across files it has a thread, which drives the plans,
 * the streams of readers that follow an order, and the fills, so that no read waits for a query.
 * Threads: any thread may call. */
#pragma once

#include "read/ahead/plan.h"

typedef struct {
    unsigned lookahead; /* rows fetched ahead of a reader at first; 0: follow no order */
    bool fill;          /* shuffled reads may fetch a whole table that fits the cache */
    Prime prime;        /* for the reads that set `may_prime` */
} Guessing;

#define GUESSING_DEFAULT ((Guessing){.lookahead = 50, .fill = true})

typedef struct Lookahead Lookahead;

Lookahead *lookahead_new(const ReadContext *context, Guessing guessing);
void lookahead_free(Lookahead *lookahead);

void lookahead_notice(Lookahead *lookahead, const Blob *blob, const ReadEvent *event);

Plans *lookahead_plans(Lookahead *lookahead);
