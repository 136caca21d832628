/* The checks and limits that apply to every upload of publish and share. */
#include "ops/publish/outgoing.h"

#include "base/error.h"
#include "base/units.h"
#include "store/uri/uri.h"

#include <stdlib.h>
#include <string.h>

/* Small objects wait for the link's delay, so many go at once. A large one goes in parts, several
 * at a time, which all lie in memory. */
#define SMALL_OBJECT (2 * MIB)
#define SMALL_AT_ONCE 128
#define LARGE_AT_ONCE 8

char *outgoing_destination(Store *store, const char *argument, const char *text, GError **error)
{
    g_autofree char *uri = store_resolve(store, NULL, text, error);
    if (!uri || uri_scheme(uri) == SCHEME_S3)
        return g_steal_pointer(&uri);
    fail(error, ERROR_USAGE, "%s: %s is not in a bucket, as s3://BUCKET/KEY is", argument, uri);
    return NULL;
}

bool outgoing_check(Store *store, const char *catalog, const Object *object, GError **error)
{
    if (!object || !uri_is_local(object->uri))
        return true;
    g_autofree char *real = realpath(object->uri, NULL);
    if (!real)
        return fail_errno(error, "%s", object->uri);
    size_t directory = strrchr(catalog, '/') + 1 - catalog;
    if (strncmp(real, catalog, directory) == 0 || store_allows(store, real))
        return true;
    return fail(error, ERROR_DENIED,
                "%s: lies outside the catalog's directory, so it is not uploaded; --allow PREFIX "
                "permits it",
                real);
}

bool outgoing_each(const GPtrArray *items, ParallelJob job, void *data, GError **error)
{
    g_autoptr(GPtrArray) small = g_ptr_array_new();
    g_autoptr(GPtrArray) large = g_ptr_array_new();
    for (guint i = 0; i < items->len; i++) {
        const Put *put = items->pdata[i];
        g_ptr_array_add(put->size <= SMALL_OBJECT ? small : large, items->pdata[i]);
    }
    return parallel_each_on(SMALL_AT_ONCE, small, job, data, error) &&
           parallel_each_on(LARGE_AT_ONCE, large, job, data, error);
}
