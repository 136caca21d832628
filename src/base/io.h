/* io.h - whole reads and writes on a file descriptor. On failure errno says why. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

/* A descriptor that closes with its scope: `g_auto(Fd) fd = open(...)`. Set it to -1 to keep it. */
typedef int Fd;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Fd, close, -1)

/* ENODATA: the file ends before `count` bytes. */
bool read_at(int fd, uint64_t offset, size_t count, void *out);

bool write_all(int fd, const void *bytes, size_t count);

/* Calls flock(), and repeats it if a signal interrupts it. */
bool lock_file(int fd, int operation);

int64_t timespec_to_nanos(struct timespec time);
struct timespec timespec_from_nanos(int64_t nanos);
