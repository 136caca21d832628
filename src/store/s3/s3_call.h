/* s3_call.h - one request to a bucket, other than a read or a listing, and its whole answer.
 * Threads: one at a time, and not the network thread. */
#pragma once

#include "store/http/request.h"

/* The user metadata in which rowfs says what an object is. */
#define MARK_HEADER "x-amz-meta-rowfs"

typedef struct Call Call;

/* `query` is canonical, and `headers` holds names and values in turn, then NULL. The call copies
 * both, takes `payload`, and borrows `uri`. All but `uri` may be NULL; with no method it is HEAD.
 */
Call *call_start(Service *s3, const char *method, const char *uri, const char *query,
                 const char *const *headers, GBytes *payload);

/* Also fails for an error that the server sent under the status 200. */
bool call_wait(Call *call, GError **error);

/* Waits for a call that is under way. */
void call_free(Call *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_free)

/* The rest is for after call_wait(). */
long call_status(const Call *call);

/* ETag, Content-Type, Content-Length or MARK_HEADER of the answer, or NULL. */
const char *call_header(const Call *call, const char *name);

/* The text of an element of the answer, or NULL. */
char *call_field(const Call *call, const char *name);
