/* lock_holder.h - who has a catalog's write lock, for a writer that gave up waiting. */
#pragma once

/* "process 4242 (rowfs add)", or "another process" where the system does not tell. */
char *lock_holder(const char *path);
