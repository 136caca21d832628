/* uri_root.h - which server a resolved URI names. store/uri/uri.h defines such URIs.
 * Threads: any thread may call. */
#pragma once

#include <glib.h>

typedef enum {
    SCHEME_LOCAL,
    SCHEME_WEB,
    SCHEME_S3, /* and the stores that speak its API */
    SCHEME_HUB,
    SCHEME_UNKNOWN,
} Scheme;

/* The length of a leading "scheme://" in any text, or 0. */
size_t uri_scheme_length(const char *text);

/* Refuses a URI where files are to be written, which would make a directory such as "s3:". */
bool uri_check_local(const char *path, GError **error);

/* A URI's root is "https://host:port" or "s3://bucket". The root of a local path is empty. */
Scheme uri_scheme(const char *uri);
size_t uri_root_length(const char *uri);
bool uri_same_root(const char *a, const char *b);

/* For SCHEME_S3. The account is what comes before the bucket: the scheme and any profile. */
size_t uri_account_length(const char *uri);
bool uri_same_account(const char *a, const char *b);

/* All buckets of one account count as one server, and so do all Hub repositories. */
bool uri_same_server(const char *a, const char *b);

/* Takes ownership of `uri`, and returns it with the AWS profile of the object that refers to it.
 * The URIs stored in a table do not name the profile through which the user reached that table. */
char *uri_inherit_profile(const char *referrer, char *uri);
