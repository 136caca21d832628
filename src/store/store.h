/* store.h - finds and reads objects: local files, HTTP(S), buckets and the Hugging Face Hub.
 * Threads: any thread may call. Requests run on one network thread, which starts with the first of
 * them; a Sink is called there, and may start another fetch but must not call what blocks. */
#pragma once

#include "base/async.h"
#include "base/object.h"
#include "store/s3/put.h"
#include "store/s3/s3_settings.h"

/* How many requests run at once. Further ones are queued. */
#define STORE_MAX_REQUESTS 320

typedef struct Store Store;

typedef struct {
    uint64_t requests; /* sent, retries included */
    uint64_t retries;
    uint64_t bytes; /* of response bodies */
} StoreStats;

/* `allow` lists prefixes that remote sources may refer to despite the trust rules; may be NULL. */
Store *store_new(char *const *allow);

/* Fails what is under way, and all later requests, at once. Returns when their Sinks are done. */
void store_stop(Store *store);

void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

/* The form of `reference` that may be stored and shown: absolute, and without secrets, which the
 * process keeps in memory for its requests. `referrer` is the URI of the object that holds the
 * reference, or NULL if the user gave it. ERROR_DENIED: the trust rules forbid it. */
char *store_resolve(Store *store, const char *referrer, const char *reference, GError **error);

/* Whether a resolved URI lies at or below a prefix of `allow`. */
bool store_allows(Store *store, const char *uri);

/* The current version of each resolved URI, asked in parallel: an array of Object, in order. */
GPtrArray *store_stat(Store *store, const char *referrer, const char *const *uris, size_t count,
                      GError **error);

/* The endpoint that the settings give for a bucket's or the Hub's URI; the same URI names other
 * objects at another endpoint. It is empty for Amazon's own, and for any other URI. The store owns
 * the text, and makes no request to find it. */
const char *store_endpoint(Store *store, const char *uri);

/* The endpoint and keys for a resolved URI in a bucket. It may block while the keys are loaded. */
S3Settings *store_s3_settings(Store *store, const char *uri, GError **error);

typedef struct {
    GPtrArray *objects; /* of Object: a range in its own order, anything else sorted by URI */
    GPtrArray *names;   /* of char *: each object's path below the source's fixed directory */
    bool is_directory;  /* the source was a directory or prefix, not a pattern or one object */
} Listing;

/* What a resolved source stands for: one object, or those of a directory, prefix, glob or
 * {000..127} range. The answer is whole or an error, never a part. ERROR_NOT_FOUND: no match. */
Listing *store_list(Store *store, const char *source, GError **error);

void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

/* Fetches a non-empty range that lies within a remote object. The sink gets only bytes of the
 * pinned version, each once, across retries; it is done within the store's deadline, and is never
 * called before this returns on the same thread. ERROR_CHANGED: the object was replaced. */
void store_fetch(Store *store, Object *object, uint64_t offset, uint64_t length, Sink sink);

/* Reads a range of a local object in place. ERROR_CHANGED: the file was changed. One with an ETag
 * is checked by its size alone. ERROR_DENIED: it is confined, and not allowed. */
bool store_read_local(Store *store, Object *object, uint64_t offset, size_t length, void *out,
                      GError **error);

/* Closes the local files that are kept open between reads, as a deleted one keeps its space. */
void store_close_files(Store *store);

/* The rest takes the resolved URIs of objects in buckets.
 *
 * Writes an object, a large one in parts. It appears whole or not at all.
 * ERROR_CHANGED: what it replaces is not there, where the store can tell. */
bool store_put(Store *store, const Put *put, GError **error);

/* Uploads a local file in the same way, and returns the new object. */
Object *store_upload(Store *store, const char *path, const char *uri, GError **error);

/* For both of these, a missing object is not an error. */
bool store_head(Store *store, const char *uri, Head *head, GError **error);
bool store_delete(Store *store, const char *uri, GError **error);

/* As s3_presign(), if the URL passes presign_check(). */
char *store_presign(Store *store, const char *uri, unsigned seconds, int64_t *keys_expire,
                    GError **error);

StoreStats store_stats(Store *store);
