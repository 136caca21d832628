/* units.h - sizes in bytes, and times in the microseconds of g_get_monotonic_time(). */
#pragma once

#include <stdint.h>

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

#define MILLISECOND ((int64_t)1000)
#define SECOND ((int64_t)1000000)

/* File times are nanoseconds since 1970. */
#define NANOS_PER_SECOND ((int64_t)1000000000)
