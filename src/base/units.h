/* units.h - sizes in bytes, and times in the microseconds of g_get_monotonic_time(). */
#pragma once

#include <stdint.h>

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

/* What the kernel reads, and disks write, at a time. */
#define PAGE ((uint64_t)4096)

static inline uint64_t round_up_to_page(uint64_t bytes)
{
    return (bytes + PAGE - 1) / PAGE * PAGE;
}

static inline int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

#define MILLISECOND ((int64_t)1000)
#define SECOND ((int64_t)1000000)

/* File times are nanoseconds since 1970. */
#define NANOS_PER_SECOND ((int64_t)1000000000)
