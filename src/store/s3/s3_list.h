/* s3_list.h - Service.list for S3: ListObjectsV2, page by page. */
#pragma once

#include "store/http/request.h"

bool s3_list(Service *service, const Object *directory, const Glob *glob, GPtrArray *objects,
             GError **error);
