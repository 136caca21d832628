/* s3_write.h - writes, inspects and deletes the objects of a bucket; see store.h.
 * Threads: any but the network thread. */
#pragma once

#include "store/http/request.h"
#include "store/s3/put.h"

bool s3_put(Service *s3, const Put *put, GError **error);
bool s3_head(Service *s3, const char *uri, Head *head, GError **error);
bool s3_delete(Service *s3, const char *uri, GError **error);
