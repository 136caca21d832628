#include "base/shared.h"

#include <glib.h>
#include <stdatomic.h>

typedef struct {
    _Alignas(max_align_t) atomic_size_t references;
} Header;

void *shared_new(size_t size)
{
    Header *header = g_malloc0(sizeof *header + size);
    atomic_init(&header->references, 1);
    return header + 1;
}

void *shared_ref(void *block)
{
    ((Header *)block - 1)->references++;
    return block;
}

void shared_unref(void *block, void (*clear)(void *block))
{
    Header *header = (Header *)block - 1;
    if (--header->references > 0)
        return;
    if (clear)
        clear(block);
    g_free(header);
}
