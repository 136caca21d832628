#include "base/io.h"

#include "base/units.h"

#include <errno.h>
#include <sys/file.h>

bool read_at(int fd, uint64_t offset, size_t count, void *out)
{
    for (size_t done = 0; done < count;) {
        ssize_t got = pread(fd, (char *)out + done, count - done, (off_t)(offset + done));
        if (got == 0)
            errno = ENODATA;
        if (got <= 0 && errno != EINTR)
            return false;
        done += MAX(got, 0);
    }
    return true;
}

bool write_all(int fd, const void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t put = write(fd, (const char *)bytes + done, count - done);
        if (put < 0 && errno != EINTR)
            return false;
        done += MAX(put, 0);
    }
    return true;
}

bool lock_file(int fd, int operation)
{
    while (flock(fd, operation) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

int64_t timespec_to_nanos(struct timespec time)
{
    const int64_t last_second = INT64_MAX / NANOS_PER_SECOND - 1;
    return CLAMP(time.tv_sec, -last_second, last_second) * NANOS_PER_SECOND + time.tv_nsec;
}

struct timespec timespec_from_nanos(int64_t nanos)
{
    struct timespec time = {nanos / NANOS_PER_SECOND, nanos % NANOS_PER_SECOND};
    if (time.tv_nsec < 0)
        time = (struct timespec){time.tv_sec - 1, time.tv_nsec + NANOS_PER_SECOND};
    return time;
}
