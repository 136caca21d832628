/* share.c - the library call that makes presigned URLs for blobs. */
#include "ops/publish/share.h"

#include "api/found_blobs.h"
#include "api/result.h"

static GArray *list_shares(const RowfsBlobs *blobs, GStringChunk *labels)
{
    GArray *shares = share_array_new();
    for (size_t i = 0; i < blobs->count; i++) {
        const Blob *blob = &blobs->blobs[i];
        if (!blob->id)
            continue;
        g_autofree char *label = blobs->rows ? blobs_name(blobs, i) : NULL;
        Share share = {label ? g_string_chunk_insert(labels, label) : NULL,
                       {blob->id, blob->column, descriptor_copy(&blob->descriptor)}};
        g_array_append_val(shares, share);
    }
    return shares;
}

/* Opens a connection of its own, because other threads need the handle's while this one uploads. */
static bool share_all(RowfsCatalog *handle, const ShareOptions *options, GArray *shares,
                      GError **error)
{
    g_autoptr(Call) call = call_begin(error);
    g_autoptr(Session) session =
        call ? session_new_on(registration_reader(handle->registration)) : NULL;
    g_autoptr(Sharer) sharer = session && session_attach(session, handle->path, handle->at, error)
                                   ? sharer_new(session->reader, session->catalog, error)
                                   : NULL;
    return sharer && sharer_share(sharer, options, shares, error);
}

int rowfs_blobs_share(RowfsBlobs *blobs, int64_t seconds, const RowfsShareOptions *options,
                      struct ArrowArrayStream *out, RowfsError *error)
{
    RowfsShareOptions given = options ? *options : (RowfsShareOptions){};
    ShareOptions sharing = {seconds, given.table, given.to, given.type, given.ext, given.goes_on};
    g_autoptr(GStringChunk) labels = g_string_chunk_new(4096);
    g_autoptr(GArray) shares = list_shares(blobs, labels);
    g_autoptr(GError) failure = NULL;
    if (!share_all(blobs->handle, &sharing, shares, &failure))
        return report(failure, error);

    Result *result = result_new((const char *[]){"url"}, 1);
    for (size_t i = 0, next = 0; i < blobs->count; i++) {
        Value url =
            text_or_null(blobs->blobs[i].id ? g_array_index(shares, Share, next++).url : NULL);
        result_add_row(result, &url);
    }
    result_export(result, out);
    return 0;
}
