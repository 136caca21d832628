/* response.h - what the response to a request says.
 * Threads: the network thread, within a handler or a service's hook. */
#pragma once

#include "store/http/request.h"

/* These set `error` for a transfer that broke off, and for an HTTP error status. ERROR_UNAVAILABLE
 * means that it is worth another try. */
void response_explain_break(const Request *request, CURLcode result, GError **error);
void response_explain_refusal(const Request *request, GError **error);

/* The text of an element of S3's error document, such as "Code", if it is a plain word. */
char *response_error_field(const Request *request, const char *name);

/* The pause that the server asks for in Retry-After or RateLimit, in microseconds, or 0. */
int64_t response_asked_wait(const Request *request);

/* Updates how far the server's clock is ahead of ours. True if that has changed by much. */
bool response_clock(const Request *request, int64_t *clock_error);

bool response_number(const Request *request, const char *header, uint64_t *number);

/* A date header in nanoseconds since 1970. */
bool response_time(const Request *request, const char *header, int64_t *time);

bool response_is_weak(const Request *request);

/* An ETag header with its quotes, and without the mark of a weak one. May be NULL. */
const char *response_tag(const Request *request, const char *header);

/* Which bytes of the object a 2xx response holds. A `length` or `size` that it does not state is
 * WHOLE_BODY. */
typedef struct {
    uint64_t offset, length, size;
} BodyRange;

bool response_range(const Request *request, BodyRange *range, GError **error);
