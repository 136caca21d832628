/* trust.h - what a remote source may refer to. These are decisions only: nothing here connects or
 * looks up a name. Threads: a Trust is immutable; any thread may use one. */
#pragma once

#include "store/uri/uri.h"

#include <sys/socket.h>

typedef struct Trust Trust;

/* `allow` holds the prefixes of --allow, and may be NULL. */
Trust *trust_new(char *const *allow);

void trust_free(Trust *trust);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trust, trust_free)

/* Whether a resolved URI lies at or below an allowed prefix. */
bool trust_allows(const Trust *trust, const char *uri);

/* Whether `uri` may lead to public addresses only, given who named it. NULL is the user. */
bool trust_confines(const Trust *trust, const char *referrer, const char *uri);

/* ERROR_DENIED if `uri` is confined, and its text alone shows it to be local or private. */
bool trust_check(const Trust *trust, const char *referrer, const char *uri, GError **error);

/* For a confined URI. ERROR_DENIED, in a message that does not name it, if it names a profile. */
bool trust_check_profile(const char *uri, GError **error);

/* Fails as trust_check() does for a local file. */
bool trust_refuse_local(const char *path, GError **error);

/* Private is whatever the public internet does not route: loopback, link-local and the like. */
bool address_is_private(const struct sockaddr *address);

/* The same for a host as a URL writes it. False for a name that would have to be looked up. */
bool host_is_private(const char *host);
bool host_is_loopback(const char *host);
