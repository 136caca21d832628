#include "read/blob/gather.h"

#include "base/shared.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A thread takes a share of the reads at a time. All threads' shares together fill a slow link,
 * and bound the memory that is on its way. */
#define MIN_SHARE_BYTES (512 * KIB)
#define MAX_SHARE_BYTES (8 * MIB)
#define MAX_SHARE_READS 256

/* Reference-counted, since a helper thread may start only after the call has returned. */
typedef struct {
    BlobReader *blobs;
    uint64_t share_bytes;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    pthread_cond_t idle;
    BlobRead *next; /* its start is cut off as that is taken */
    size_t left;
    unsigned working;
    GError *error;
} Gathering;

/* Blob ids rise in stored order. */
static int compare_reads(const void *first, const void *second)
{
    const BlobRead *a = first;
    const BlobRead *b = second;
    return a->blob->id != b->blob->id ? compare_numbers(a->blob->id, b->blob->id)
                                      : compare_numbers(a->offset, b->offset);
}

/* Needs the mutex. Only a read that is larger than a share is split. */
static size_t take_share(Gathering *gathering, BlobRead *share)
{
    size_t count = 0;
    for (uint64_t bytes = 0;
         gathering->left > 0 && bytes < gathering->share_bytes && count < MAX_SHARE_READS;) {
        BlobRead *next = gathering->next;
        size_t length = MIN(next->length, gathering->share_bytes);
        share[count] = *next;
        share[count].length = length;
        count += length > 0;
        bytes += length;
        next->offset += length;
        next->out += length;
        next->length -= length;
        if (next->length == 0) {
            gathering->next++;
            gathering->left--;
        }
    }
    return count;
}

static bool read_share(BlobReader *blobs, const BlobRead *share, size_t count, GError **error)
{
    if (count > 1)
        blob_reader_expect(blobs, share, count);
    Latch latch = LATCH_INIT;
    bool is_at_hand = true;
    for (size_t i = 0; i < count; i++)
        is_at_hand &= blob_reader_start(blobs, &share[i], latch_add(&latch));

    /* Takes the page faults of the buffers here, so that the network's thread need not. */
    for (size_t i = 0; !is_at_hand && i < count; i++) {
        size_t before = (uintptr_t)share[i].out % PAGE;
        madvise(share[i].out - before, before + share[i].length, MADV_POPULATE_WRITE);
    }
    return latch_wait(&latch, error);
}

static void work(Gathering *gathering)
{
    BlobRead share[MAX_SHARE_READS];
    g_autoptr(Lock) held = lock(&gathering->mutex);
    gathering->working++;
    for (size_t count; (count = take_share(gathering, share)) > 0;) {
        g_autoptr(GError) error = NULL;
        unlock(held);
        bool is_read = read_share(gathering->blobs, share, count, &error);
        lock(held);
        if (!is_read && !gathering->error) {
            gathering->error = g_steal_pointer(&error);
            gathering->left = 0;
        }
    }
    if (--gathering->working == 0)
        pthread_cond_signal(&gathering->idle);
}

static void help(void *gathering)
{
    work(gathering);
    shared_unref(gathering, NULL);
}

static GError *await_helpers(Gathering *gathering)
{
    g_autoptr(Lock) held = lock(&gathering->mutex);
    while (gathering->working > 0)
        pthread_cond_wait(&gathering->idle, &gathering->mutex);
    return gathering->error;
}

bool blob_gather(BlobReader *blobs, Pool *helpers, BlobRead *reads, size_t count, GError **error)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += reads[i].length;
    if (bytes == 0)
        return true;
    qsort(reads, count, sizeof *reads, compare_reads);

    Gathering *gathering = shared_new(sizeof *gathering);
    *gathering = (Gathering){
        .blobs = blobs,
        .share_bytes = CLAMP(bytes / GATHER_THREADS + 1, MIN_SHARE_BYTES, MAX_SHARE_BYTES),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .idle = PTHREAD_COND_INITIALIZER,
        .next = reads,
        .left = count,
    };
    uint64_t more_shares = MAX((bytes - 1) / gathering->share_bytes, (count - 1) / MAX_SHARE_READS);
    for (uint64_t i = 0; i < MIN(more_shares, GATHER_THREADS); i++)
        pool_push(helpers, help, shared_ref(gathering));
    work(gathering);

    GError *failure = await_helpers(gathering);
    shared_unref(gathering, NULL);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}
