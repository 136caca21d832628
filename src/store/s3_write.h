/* s3_write.h - uploads to S3, and deletes there. Threads: any but the network thread. */
#pragma once

#include "store/request.h"

/* A failed upload in parts is aborted. The object appears whole or not at all. */
bool s3_upload(Service *s3, const char *path, const char *uri, GError **error);

bool s3_delete(Service *s3, const char *uri, GError **error);
