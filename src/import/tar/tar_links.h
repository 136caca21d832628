/* tar_links.h - remembers a tar's members, since a hard link may name any earlier one. Most
 * archives have no such link, so members go to a spool, and into a table only at the first
 * link. Threads: those of the scan. */
#pragma once

#include "import/tar/tar_reader.h"

typedef struct TarLinks TarLinks;

TarLinks *tar_links_new(Scan *scan);

void tar_links_free(TarLinks *links);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TarLinks, tar_links_free)

bool tar_links_remember(TarLinks *links, const TarEntry *member, GError **error);

/* Gives a hard link the type and data of the member that it names, valid until the next call. */
bool tar_links_follow(TarLinks *links, TarEntry *member, GError **error);
