/* progress.h - how far a long job has come. The job updates it, and any thread may read it. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    _Atomic uint64_t bytes_done;
    _Atomic uint64_t bytes_total; /* 0 while unknown */
    _Atomic uint64_t rows_done;
} Progress;
