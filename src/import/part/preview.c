#include "import/part/preview.h"

void preview_offer(Preview *preview, Spool *part)
{
    g_autoptr(Lock) held = lock(&preview->mutex);
    preview->offered = part;
    preview->is_wanted = false;
    pthread_cond_signal(&preview->changed);
}

void preview_end(Preview *preview)
{
    g_autoptr(Lock) held = lock(&preview->mutex);
    preview->has_ended = true;
    pthread_cond_signal(&preview->changed);
}

Spool *preview_take(Preview *preview)
{
    g_autoptr(Lock) held = lock(&preview->mutex);
    preview->is_wanted = true;
    while (!preview->offered && !preview->has_ended)
        pthread_cond_wait(&preview->changed, &preview->mutex);
    return g_steal_pointer(&preview->offered);
}

void preview_wait_for_end(Preview *preview)
{
    g_autoptr(Lock) held = lock(&preview->mutex);
    while (!preview->has_ended)
        pthread_cond_wait(&preview->changed, &preview->mutex);
}
