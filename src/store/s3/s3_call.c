#include "store/s3/s3_call.h"

#include "base/async.h"
#include "base/error.h"
#include "base/units.h"
#include "store/aws/sigv4.h"
#include "store/http/xml.h"

#define MAX_LATE_ERRORS 4
#define FIRST_PAUSE (100 * MILLISECOND)

static const char *const kept_headers[] = {"ETag", "Content-Type", "Content-Length", MARK_HEADER};

struct S3Call {
    Request request;
    Object object;
    char *query, *hash;
    GStrv headers;
    Latch latch;
    Done done;
    char *answer[G_N_ELEMENTS(kept_headers)];
};

static void prepare(Request *request)
{
    for (char **header = ((S3Call *)request)->headers; header && *header; header += 2)
        request_add_header(request, header[0], header[1]);
}

static void finish(Request *request, const GError *error)
{
    S3Call *call = (S3Call *)request;
    for (size_t i = 0; !error && i < G_N_ELEMENTS(kept_headers); i++) {
        g_free(call->answer[i]);
        call->answer[i] = g_strdup(request_header(request, kept_headers[i]));
    }
    done_call(call->done, error);
}

static void submit(S3Call *call)
{
    call->done = latch_add(&call->latch);
    request_start(&call->request, NULL);
}

S3Call *s3_call_start(Service *s3, const char *method, const char *uri, const char *query,
                      const char *const *headers, GBytes *payload)
{
    static const RequestHandler handler = {
        .prepare = prepare, .accept = request_accept_all, .finish = finish};
    S3Call *call = g_new(S3Call, 1);
    *call = (S3Call){
        .object.uri = uri,
        .query = g_strdup(query),
        .hash = payload ? sigv4_hash(payload) : NULL,
        .headers = g_strdupv((char **)headers),
        .latch = LATCH_INIT,
    };
    call->request = (Request){
        .service = s3,
        .handler = &handler,
        .object = &call->object,
        .method = method,
        .head = !method,
        .query = call->query,
        .payload = payload,
        .payload_hash = call->hash,
    };
    submit(call);
    return call;
}

/* S3 answers a copy or the end of a multipart upload with 200 at once, and may then fail. */
bool s3_call_wait(S3Call *call, GError **error)
{
    static const char *const transient[] = {"InternalError", "SlowDown", "ServiceUnavailable",
                                            NULL};
    for (unsigned tries = 0; latch_wait(&call->latch, error); tries++) {
        g_autofree char *code = s3_call_field(call, "Code");
        if (!code)
            return true;
        if (tries == MAX_LATE_ERRORS || !g_strv_contains(transient, code)) {
            fail(error, ERROR_FAILED, "the server could not complete the request (%.60s)", code);
            break;
        }
        g_usleep(FIRST_PAUSE << tries);
        submit(call);
    }
    g_prefix_error(error, "%s: ", call->object.uri);
    return false;
}

void s3_call_free(S3Call *call)
{
    latch_wait(&call->latch, NULL);
    g_clear_pointer(&call->request.payload, g_bytes_unref);
    request_clear(&call->request);
    for (size_t i = 0; i < G_N_ELEMENTS(kept_headers); i++)
        g_free(call->answer[i]);
    g_strfreev(call->headers);
    g_free(call->query);
    g_free(call->hash);
    g_free(call);
}

long s3_call_status(const S3Call *call)
{
    return call->request.status;
}

const char *s3_call_header(const S3Call *call, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kept_headers); i++)
        if (g_str_equal(name, kept_headers[i]))
            return call->answer[i];
    g_assert_not_reached();
}

char *s3_call_field(const S3Call *call, const char *name)
{
    return call->request.body ? xml_field(call->request.body, name) : NULL;
}
