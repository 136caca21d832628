/* unit_decoder.h - one unit decoded in order from its object, for a pass. Calls block on the
 * network. Errors name the object. Threads: one at a time. */
#pragma once

#include "read/codec/codec.h"

typedef struct UnitDecoder UnitDecoder;

/* Borrows `unit`. With `whole`, all of it will be read, and so is fetched at the link's speed;
 * without, fetching runs ahead by about as much as has been read. */
UnitDecoder *unit_decoder_new(ObjectReader objects, const Descriptor *unit, WorkingSet set,
                              bool whole);

void unit_decoder_free(UnitDecoder *decoder);

/* About how much memory a decoder of this unit holds. */
uint64_t unit_decoder_footprint(const Descriptor *unit);

/* The next `count` bytes. The last ones come only if the unit's CRC-32, where it has one, holds. */
bool unit_decoder_read(UnitDecoder *decoder, size_t count, uint8_t *out, GError **error);

/* Fetches nothing more until the next read. */
void unit_decoder_pause(UnitDecoder *decoder);
