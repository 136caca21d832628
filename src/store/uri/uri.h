/* uri.h - the syntax of what names an object. Threads: any thread may call.
 *
 * A resolved URI is an absolute path; an http(s) URL, percent-encoded, with its origin in one
 * canonical form; hf:// followed by plain text; or a bucket's: s3://, oss://, gs:// or r2://,
 * perhaps "PROFILE@", the bucket, and plain text. */
#pragma once

#include "base/uri_root.h"

/* These two take a URI of SCHEME_S3. */
char *uri_profile(const char *uri); /* may be NULL */
char *uri_bucket(const char *uri);

/* For an Azure URL: the length of its start, up to `depth` directories below the container. */
size_t uri_container_length(const char *uri, unsigned depth);

/* Whether `uri` lies at or below `prefix`, which has no final slash. */
bool prefix_covers(const char *prefix, const char *uri);

/* Whether `text` can stand between the dots of a host's name. */
bool is_host_label(const char *text);

/* Whether any segment of `path` is "..". */
bool path_climbs(const char *path);

/* Resolves `reference`, and moves its secrets to secrets.h. `referrer` may be NULL. */
char *uri_resolve(const char *referrer, const char *reference, GError **error);

/* An http(s) URL, taken apart by the parser that will send it. All parts stay percent-encoded. */
typedef struct {
    char *origin; /* scheme, host and any port but the default */
    char *host;
    unsigned port;
    char *path;
    char *query; /* may be NULL */
    char *login; /* "user:password"; may be NULL */
} Url;

/* `text` may be relative to `base`, which may be NULL. Returns NULL if it is no http(s) URL. */
Url *url_parse(const char *base, const char *text);

/* Returns the URL as text, without its login. */
char *url_format(const Url *url);

void url_free(Url *url);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Url, url_free)
