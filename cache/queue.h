/* queue.h - turns queued extents into requests, and their answers into bytes for those who wait.
 * Threads: any thread may call, without Memory.mutex. */
#pragma once

#include "cache/writeback.h"

typedef struct Queue Queue;

/* A read's share of an extent that has not arrived. It is freed once it is done. */
typedef struct {
    uint64_t offset;
    size_t length;
    uint8_t *out;
    Done done;
} Waiter;

Queue *queue_new(Memory *memory, Writeback *writeback, uint64_t merge_gap, Fetcher fetcher);

/* Waits for the requests under way. */
void queue_free(Queue *queue);

/* Starts as many requests as the link can take. Call it after queueing or promoting. */
void queue_run(Queue *queue);

/* Whether more is queued than the link will take next, so that further guesses would gain
 * nothing. Unlike the rest, this needs Memory.mutex. */
bool queue_is_backed_up(const Queue *queue);

/* From now on, queued extents fail rather than being fetched. */
void queue_stop(Queue *queue);

/* The link's recent time to the first byte, at its best; 0 until there has been an answer. */
int64_t queue_delay(Queue *queue);
