/* input.h - blocking reads of one object's raw bytes, for indexers and decoders. What it fetches
 * stays in the cache. Threads: one at a time. */
#pragma once

#include "base/progress.h"
#include "read/object/object_reader.h"

typedef struct Input Input;

/* `progress`, which may be NULL, gains the object's size in all: as reads advance, and at the end.
 */
Input *input_new(ObjectReader objects, Object *object, WorkingSet set, Progress *progress);

void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

Object *input_object(const Input *input);

/* Fetches just this range, so read little and often only within a span that is expected.
 * ERROR_INVALID: the range passes the object's end. */
bool input_read(Input *input, uint64_t offset, size_t length, void *out, GError **error);

/* Adds a span that will be read, after those already expected. A window runs ahead of the reads
 * through these spans at the link's speed; a read within one gives up all that came before it. */
void input_expect(Input *input, uint64_t offset, uint64_t length);

/* Gives up all spans, as before a long skip. */
void input_expect_nothing(Input *input);
