#include "read/object/object_reader.h"

bool object_reader_start(const ObjectReader *objects, const CacheRange *range, uint64_t beyond,
                         uint8_t *out, Done done)
{
    if (range->length > 0 && !uri_is_local(range->object->uri))
        return cache_read(objects->cache, range, beyond, out, done);
    g_autoptr(GError) error = NULL;
    if (range->length > 0)
        store_read_local(objects->store, range->object, range->offset, range->length, out, &error);
    done_call(done, error);
    return true;
}
