/* request.h - one HTTP request, with its retries, redirects and deadlines.
 * Threads: any thread may start a request. Its handler and its service's hooks run on the network
 * thread. */
#pragma once

#include "base/async.h"
#include "base/object.h"
#include "store/http/credential_cache.h"
#include "store/http/retry_policy.h"
#include "store/uri/pattern.h"

typedef struct Request Request;
typedef struct Service Service;

/* The hooks by which one kind of server differs from another. Each store implements them. */
struct Service {
    Client *client;

    /* Returns the cache that supplies request->credentials. NULL for a service that needs none. */
    CredentialCache *(*credential_cache)(Service *service, const Object *object, GError **error);
    /* As store_endpoint(). NULL where a URI names its server itself. */
    const char *(*endpoint)(Service *service, const char *uri);
    /* The URL of request->object, or of its listing. */
    char *(*locate)(Service *service, const Request *request, GError **error);
    /* Adds credentials. Called only for a URL with the origin that `locate` gave. */
    void (*authorize)(Service *service, Request *request);
    /* Learns from the headers of any response from that origin. May be NULL. */
    void (*observe)(Service *service, const Request *request);
    /* Learns from a refusal, and returns true to retry at once. May be NULL. */
    bool (*adapt)(Service *service, Request *request);
    /* For a service that states each object's version itself, and redirects to another host whose
     * ETags mean nothing. It sets the ETag, size and revision in `object` from the response, which
     * owns the strings. NULL for other services. */
    void (*read_version)(const Request *request, Object *object);
    /* Blocks, and tells whether `list` works at this URI. NULL: it always does. */
    bool (*can_list)(Service *service, const char *uri);
    /* Blocks, and appends at least those objects below `directory`, whose URI ends in a slash, that
     * match `glob`; all if that is NULL. */
    bool (*list)(Service *service, const Object *directory, const Glob *glob, GPtrArray *objects,
                 GError **error);
    /* Blocks, and gives `source` with the revision that it now stands for. May be NULL. */
    Object *(*pin)(Service *service, const char *source, GError **error);
};

/* Whether versions come from the service and not from where it redirects; see `read_version`. */
static inline bool service_states_versions(const Service *service)
{
    return service->read_version != NULL;
}

/* As Request.wanted, this takes the whole body. Unlike a byte count, it restarts with each try. */
#define WHOLE_BODY UINT64_MAX

typedef struct {
    /* Adds headers before each try. May be NULL. */
    void (*prepare)(Request *request);
    /* Checks a 2xx response's headers, and sets `skip` and `wanted`. */
    bool (*accept)(Request *request, GError **error);
    /* Takes the wanted bytes. NULL: they collect in `body`. */
    void (*receive)(Request *request, const uint8_t *bytes, size_t count);
    /* Called once, while the last response's headers can still be read. It may start the request
     * again, or free it. The message does not name the object. */
    void (*finish)(Request *request, const GError *error);
} RequestHandler;

/* The target of a redirect. Its URL may be signed, so it never appears in a message. */
typedef struct {
    char *url;
    bool public_only;
} Link;

/* The caller zeroes it, and fills in the first group of fields. */
struct Request {
    Transfer transfer;

    Service *service;
    const RequestHandler *handler;
    const Object *object; /* its URI, revision and confinement */
    const char *api;      /* for Service.locate: asks this, rather than for the object's bytes */
    const char *method;   /* for S3, where it is not GET or HEAD */
    const char *query;    /* with `method`: the canonical query string; may be NULL */
    GBytes *payload;      /* with `method`: the body; may be NULL */
    const char *payload_hash; /* its SHA-256, in hex */
    bool head;
    bool stops_at_other_origin; /* a redirect to another origin is accepted as the answer, not
                                   followed */

    /* These describe the current try. */
    Credentials *credentials;
    char *service_url;     /* the URL that the service gave */
    Link link;             /* if it has a URL, that is asked instead */
    unsigned generation;   /* for the service: the state of its settings when it authorized */
    unsigned guarded_port; /* the URL's, if its address must be public; else 0 */
    long status;           /* 0 until a response has come */
    uint64_t skip, wanted;
    GString *body; /* also the start of a refusal's; may be NULL */

    /* The rest is private to request.c and exchange.c. */
    struct curl_slist *headers;
    GError *error;
    CredentialCache *credential_cache;
    unsigned credentials_round;
    bool accepted, is_malformed, has_timed_out;
    uint64_t surplus, sent;
    unsigned malformed_answers, redirects, adaptations, renewals;
    RetryPolicy policy;
};

/* Starts at `link`, which it copies, or at the service's own URL if that is NULL. A request that is
 * started again keeps its deadline. */
void request_start(Request *request, const Link *link);

void request_clear(Request *request);

/* Starts a request whose handler reports to `latch`, waits for it, and clears it. Returns its body,
 * or an error that names its object. Not on the network thread. */
GString *request_wait(Request *request, Latch *latch, GError **error);

/* As RequestHandler.accept: takes whatever body comes. */
bool request_accept_all(Request *request, GError **error);

/* For `prepare` and `authorize`. A value with a line break fails the request. */
void request_add_header(Request *request, const char *name, const char *value);
const char *request_url(const Request *request);
bool request_is_at_first_server(const Request *request);

/* For `adapt`, when the server may have refused the credentials. True if others are worth a try. */
bool request_renew(Request *request, Reload reload);

/* A header of the response, or NULL. It lasts until the handler returns. */
const char *request_header(const Request *request, const char *name);
