/* presigned.h - the SQL functions presigned_url() and try_presigned_url(). Threads: as Access. */
#pragma once

#include "sql/access.h"

/* Only for a connection that stores nothing, since a URL is a credential. */
void presigned_register(sqlite3 *db, Access *access);
