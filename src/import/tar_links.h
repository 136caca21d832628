/* tar_links.h - remembers a tar's members, since a hard link may name any earlier one. Most
 * archives have no such link, so members go to a temporary file, and into memory only at the first
 * link. Threads: those of the scan. */
#pragma once

#include "import/tar_reader.h"

typedef struct Links Links;

Links *links_new(Scan *scan, GError **error);

void links_free(Links *links);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Links, links_free)

void links_remember(Links *links, const TarEntry *member);

/* Makes a hard link into what it names. It borrows that until the next call. */
bool links_follow(Links *links, TarEntry *member, GError **error);
