/* xml_listing.h - a listing that comes as pages of XML, as S3's and Azure's do.
 * Threads: any but the network thread. */
#pragma once

#include "store/http/request.h"

typedef enum {
    /* These fields belong to each entry. */
    PAGE_KEY,
    PAGE_ETAG,
    PAGE_SIZE,
    PAGE_TIME,
    PAGE_KIND,
    /* These belong to the page as a whole. */
    PAGE_ENCODING,
    PAGE_TRUNCATED,
    PAGE_TOKEN,
    PAGE_FIELDS,
} PageField;

/* The text of each field, or NULL. */
typedef char *PageFields[PAGE_FIELDS];

typedef struct {
    const char *entry;              /* the path of an entry's element */
    const char *paths[PAGE_FIELDS]; /* NULL for a field that the service lacks */

    /* The query that asks for a page, as Request.api. `token` is NULL for the first page. */
    char *(*query)(const Object *directory, const Glob *glob, const char *token);
    /* An entry's URI. NULL if it is damaged, or not below the directory. */
    char *(*uri)(const Object *directory, const PageFields entry, const PageFields page);
    /* Seconds since 1970, or -1. */
    int64_t (*time)(const char *text);
    /* The next page's token, which is empty after the last page. NULL if the page does not say. */
    const char *(*next)(const PageFields page);
} PageFormat;

/* Implements Service.list, by fetching one page after another. */
bool pages_list(const PageFormat *format, Service *service, const Object *directory,
                const Glob *glob, GPtrArray *objects, GError **error);
