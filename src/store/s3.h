/* s3.h - Amazon S3, and servers that speak its API. Its settings are read on first use. */
#pragma once

#include "store/request.h"

Service *s3_new(Client *client);
void s3_free(Service *service);
