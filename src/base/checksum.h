/* checksum.h - xxHash, with the processor's widest instructions where the library can pick them. */
#pragma once

#include <xxhash.h>

#ifdef HAVE_XXH3_64BITS_DISPATCH
#include <xxh_x86dispatch.h>
#endif
