/* trust.h - what a remote source may refer to. These are decisions only: nothing here connects or
 * looks up a name.
 * Threads: a Trust is immutable; any thread may use one. */
#pragma once

#include "store/uri/uri.h"

#include <sys/socket.h>

typedef struct Trust Trust;

/* `allow` holds the prefixes of --allow, and may be NULL. */
Trust *trust_new(char *const *allow);

void trust_free(Trust *trust);

/* Whether a resolved URI lies at or below an allowed prefix. */
bool trust_allows(const Trust *trust, const char *uri);

/* Whether `uri` may lead only to public addresses. A NULL `referrer` means that the user named
 * it. */
bool trust_confines(const Trust *trust, const char *referrer, const char *uri);

/* ERROR_DENIED if `uri` is confined, and its text alone shows it to be local or private. */
bool trust_check(const Trust *trust, const char *referrer, const char *uri, GError **error);

/* Fails with ERROR_DENIED if a confined URI names an AWS profile. The message omits the URI. */
bool trust_check_profile(const char *uri, GError **error);

/* Fails as trust_check() does for a local file. */
bool trust_refuse_local(const char *path, GError **error);

/* Private is whatever the public internet does not route: loopback, link-local and the like. */
bool address_is_private(const struct sockaddr *address);

/* The same for a host as a URL writes it. False for a name that would have to be looked up. */
bool host_is_private(const char *host);
bool host_is_loopback(const char *host);
