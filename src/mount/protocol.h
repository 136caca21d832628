/* protocol.h - the control channel. It is one ioctl on a directory of the mount, so it works
 * wherever the mount is visible. Only root, the daemon's user and the files' owner may use it. */
#pragma once

#include "cache/cache.h"
#include "read/ahead/plan.h"
#include "store/store.h"

#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#define CONTROL_NAME_SIZE 256
#define CONTROL_TEXT_SIZE 15000
#define CONTROL_MAX_ENTRIES 1024

typedef struct {
    uint64_t reads, hits, failures;
    uint64_t served_bytes;
    uint64_t waited_microseconds; /* summed over reads */
    int64_t commit;
    int64_t refreshed_at; /* microseconds since 1970; 0 if no refresh has succeeded */
    StoreStats store;
    CacheStats cache;
    PlanStats plans;
    char last_error[1024];
} MountStats;

/* The daemon's paths and process id may mean something else in another container. So the client
 * compares the identity of the catalog's file and of the PID namespace with the daemon's. */
typedef struct {
    uint64_t device, inode;
} FileIdentity;

#define PID_NAMESPACE "/proc/self/ns/pid"

static inline FileIdentity file_identity(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (FileIdentity){status.st_dev, status.st_ino}
                                    : (FileIdentity){};
}

typedef enum {
    CONTROL_DESCRIBE,
    CONTROL_STATS,
    CONTROL_PLAN_BEGIN, /* its paths lie below the directory that was asked */
    CONTROL_PLAN_APPEND,
    CONTROL_WARM_START,
    CONTROL_WARM_WAIT, /* answers within a fraction of a second */
} ControlOperation;

/* The reply overwrites the request in the same structure. */
typedef struct {
    uint32_t operation;
    uint32_t failed;
    union {
        struct {
            uint32_t code;
            char message[CONTROL_TEXT_SIZE];
        } failure;
        struct {
            int32_t pid;
            uint64_t entry; /* of the directory that was asked */
            FileIdentity pid_namespace, catalog_file;
            char catalog[PATH_MAX];
        } description;
        MountStats stats;
        struct {
            char name[CONTROL_NAME_SIZE];
            uint32_t size;
            char lines[CONTROL_TEXT_SIZE];
        } plan;
        struct {
            uint64_t job;
            uint32_t ended, count;
            uint64_t bytes_done, bytes_total;
            uint64_t entries[CONTROL_MAX_ENTRIES];
        } warm;
    };
} ControlMessage;

/* The number includes the message's size, so a daemon with another layout answers ENOTTY. */
#define CONTROL_IOCTL _IOWR('r', 2, ControlMessage)

static_assert(sizeof(ControlMessage) <= _IOC_SIZEMASK);
