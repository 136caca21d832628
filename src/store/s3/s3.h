/* s3.h - Amazon S3, and servers that speak its API. Each scheme and profile has settings of its
 * own, which are read on first use.
 * Threads: any thread may call; those that take a URI block, so not the network thread. */
#pragma once

#include "store/http/request.h"
#include "store/s3/put.h"
#include "store/s3/s3_settings.h"

Service *s3_new(Client *client);
void s3_free(Service *service);

/* A URL at which anyone can get the object for `seconds`, or until the keys expire. That time, as
 * g_get_real_time(), goes to `keys_expire`; it is 0 if none is known. The server is not asked. */
char *s3_presign(Service *service, const char *uri, unsigned seconds, int64_t *keys_expire,
                 GError **error);

S3Settings *s3_settings(Service *service, const char *uri, GError **error);

/* These implement Service.list, store_put(), store_head() and store_delete(). */
bool s3_list(Service *service, const Object *directory, const Glob *glob, GPtrArray *objects,
             GError **error);
bool s3_put(Service *s3, const Put *put, GError **error);
bool s3_head(Service *s3, const char *uri, Head *head, GError **error);
bool s3_delete(Service *s3, const char *uri, GError **error);
