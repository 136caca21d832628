/* s3_call.h - one request to a bucket, other than a read or a listing, and its whole answer.
 * Threads: one at a time, and not the network thread. */
#pragma once

#include "store/http/request.h"

/* The user metadata in which rowfs says what an object is. */
#define MARK_HEADER "x-amz-meta-rowfs"

typedef struct S3Call S3Call;

/* `query` is canonical, and `headers` holds alternating names and values, then NULL. The call
 * copies both, takes `payload`, and borrows `uri`. All but `uri` may be NULL; a NULL method is
 * HEAD. */
S3Call *s3_call_start(Service *s3, const char *method, const char *uri, const char *query,
                      const char *const *headers, GBytes *payload);

/* Also fails for an error that the server sent under the status 200. */
bool s3_call_wait(S3Call *call, GError **error);

/* Waits for a call that is under way. */
void s3_call_free(S3Call *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(S3Call, s3_call_free)

/* Call the functions below only after s3_call_wait(). */
long s3_call_status(const S3Call *call);

/* ETag, Content-Type, Content-Length or MARK_HEADER of the answer, or NULL. */
const char *s3_call_header(const S3Call *call, const char *name);

/* The text of an element of the answer, or NULL. */
char *s3_call_field(const S3Call *call, const char *name);
