#include "store/http/response.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/io.h"
#include "base/units.h"
#include "store/http/route.h"

#include <string.h>

#define WORD G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-"
#define MAX_WORD 64
#define MAX_WAIT_SECONDS 86400
#define MAX_CLOCK_ERROR (60 * SECOND)

/* curl's longer messages are left out: they can quote a proxy's URL with its password. */
void response_explain_break(const Request *request, CURLcode result, GError **error)
{
    const char *cause = curl_easy_strerror(result);
    const char *url = request_url(request);
    ErrorCode code = ERROR_UNAVAILABLE;
    long tunnel = 0;
    curl_easy_getinfo(request->transfer.easy, CURLINFO_HTTP_CONNECTCODE, &tunnel);
    if (tunnel >= 300) {
        fail(error, tunnel < 500 ? ERROR_DENIED : ERROR_UNAVAILABLE,
             "the proxy refused to connect to %.*s (HTTP %ld)", (int)uri_root_length(url), url,
             tunnel);
        return;
    }
    switch (result) {
    case CURLE_OK:
    case CURLE_PARTIAL_FILE:
        cause = "the response ended early";
        break;
    case CURLE_OPERATION_TIMEDOUT:
        cause = "timed out";
        break;
    case CURLE_SSL_CONNECT_ERROR:
        cause = "the TLS handshake failed; does the server speak https?";
        break;
    case CURLE_PEER_FAILED_VERIFICATION:
        cause = "the server's certificate is not trusted, or is for another host "
                "(SSL_CERT_FILE or AWS_CA_BUNDLE names other authorities)";
        code = ERROR_DENIED;
        break;
    case CURLE_SSL_CACERT_BADFILE:
        fail(error, ERROR_FAILED,
             "%s is not a readable file of certificate authorities in PEM format",
             route_ca_bundle(request));
        return;
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        code = ERROR_FAILED;
        break;
    default:
        break;
    }
    if (uri_same_root(url, request->object->uri))
        fail(error, code, "%s", cause);
    else
        fail(error, code, "%.*s: %s", (int)uri_root_length(url), url, cause);
}

static char *word_at(const char *text, char end)
{
    size_t length = strspn(text, WORD);
    return length > 0 && length <= MAX_WORD && text[length] == end ? g_strndup(text, length) : NULL;
}

char *response_error_field(const Request *request, const char *name)
{
    g_autofree char *tag = g_strdup_printf("<%s>", name);
    const char *start = request->body ? strstr(request->body->str, tag) : NULL;
    return start ? word_at(start + strlen(tag), '<') : NULL;
}

static ErrorCode code_of_status(long status, const char *word)
{
    static const char *const transient[] = {"RequestTimeout", "Throttling", "IDPCommunicationError",
                                            NULL};
    switch (status) {
    case 400:
        return word && g_strv_contains(transient, word) ? ERROR_UNAVAILABLE : ERROR_FAILED;
    case 401:
    case 403:
    case 407:
        return ERROR_DENIED;
    case 404:
    case 410:
        return ERROR_NOT_FOUND;
    case 412:
    case 416:
        return ERROR_CHANGED;
    case 408:
    case 429:
        return ERROR_UNAVAILABLE;
    default:
        return status >= 500 && status != 501 && status != 505 ? ERROR_UNAVAILABLE : ERROR_FAILED;
    }
}

static const char *cause_of(ErrorCode code)
{
    switch (code) {
    case ERROR_DENIED:
        return "access denied";
    case ERROR_NOT_FOUND:
        return "not found";
    case ERROR_CHANGED:
        return "changed since it was indexed";
    case ERROR_UNAVAILABLE:
        return "the server is unavailable";
    default:
        return "the server refused the request";
    }
}

/* Only the server's error code is shown, because its message may repeat a key or a signed URL. */
void response_explain_refusal(const Request *request, GError **error)
{
    const char *header =
        either(request_header(request, "X-Error-Code"), request_header(request, "x-ms-error-code"));
    g_autofree char *word = header ? word_at(header, '\0') : response_error_field(request, "Code");
    ErrorCode code = code_of_status(request->status, word);
    const char *advice =
        code == ERROR_DENIED && request->credentials ? request->credentials->advice : NULL;
    fail(error, code, "%s (HTTP %ld%s%s)%s%s", cause_of(code), request->status, word ? " " : "",
         word ? word : "", advice ? "; " : "", advice ? advice : "");
}

int64_t response_asked_wait(const Request *request)
{
    curl_off_t seconds = 0;
    curl_easy_getinfo(request->transfer.easy, CURLINFO_RETRY_AFTER, &seconds);
    const char *limit = request->status == 429 ? request_header(request, "RateLimit") : NULL;
    const char *reset = limit ? strstr(limit, ";t=") : NULL;
    if (reset)
        seconds = MAX(seconds, g_ascii_strtoll(reset + strlen(";t="), NULL, 10));
    return CLAMP(seconds, 0, MAX_WAIT_SECONDS) * SECOND;
}

bool response_number(const Request *request, const char *header, uint64_t *number)
{
    const char *text = request_header(request, header);
    return text && g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, number, NULL);
}

bool response_time(const Request *request, const char *header, int64_t *time)
{
    const char *text = request_header(request, header);
    time_t seconds = text ? curl_getdate(text, NULL) : -1;
    if (seconds != -1)
        *time = timespec_to_nanos((struct timespec){.tv_sec = seconds});
    return seconds != -1;
}

bool response_clock(const Request *request, int64_t *clock_error)
{
    int64_t nanos;
    if (!response_time(request, "Date", &nanos))
        return false;
    int64_t found = nanos / 1000 - g_get_real_time();
    if (ABS(found - *clock_error) <= MAX_CLOCK_ERROR)
        return false;
    *clock_error = found;
    return true;
}

bool response_is_weak(const Request *request)
{
    return g_str_has_prefix(either(request_header(request, "ETag"), ""), "W/");
}

const char *response_tag(const Request *request, const char *header)
{
    const char *tag = request_header(request, header);
    return tag && g_str_has_prefix(tag, "W/") ? tag + 2 : tag;
}

/* Reads a number that `end` follows, and steps over both. */
static bool take_number(const char **text, char end, uint64_t *number)
{
    char *after;
    if (!g_ascii_isdigit(**text))
        return false;
    *number = g_ascii_strtoull(*text, &after, 10);
    *text = after + 1;
    return *after == end && *number <= INT64_MAX;
}

static bool parse_content_range(const char *text, BodyRange *range)
{
    uint64_t last;
    if (!text || g_ascii_strncasecmp(text, "bytes ", strlen("bytes ")) != 0)
        return false;
    text += strlen("bytes ");
    range->size = WHOLE_BODY;
    if (!take_number(&text, '-', &range->offset) || !take_number(&text, '/', &last) ||
        (!g_str_equal(text, "*") && !take_number(&text, '\0', &range->size)))
        return false;
    range->length = last + 1 - range->offset;
    return range->offset <= last && last < range->size;
}

/* Whether the body was compressed in transit, which costs it its length or its strong ETag. An
 * object store also repeats the Content-Encoding of the upload, but those bytes are the object. */
static bool was_compressed(const Request *request, uint64_t length)
{
    const char *encoding = request_header(request, "Content-Encoding");
    if (!encoding || !g_regex_match_simple("gzip|deflate|br|zstd|compress", encoding,
                                           G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return false;
    bool is_from_store =
        uri_scheme(request->object->uri) == SCHEME_S3 || request_header(request, "x-ms-blob-type");
    return !is_from_store || length == WHOLE_BODY || response_is_weak(request);
}

bool response_range(const Request *request, BodyRange *range, GError **error)
{
    uint64_t length = WHOLE_BODY;
    response_number(request, "Content-Length", &length);
    if (was_compressed(request, length))
        return fail(error, ERROR_UNSUPPORTED,
                    "the server sends it compressed (Content-Encoding), so it has no byte ranges");

    *range = (BodyRange){0, length, length};
    if (request->status != 200 && request->status != 206)
        return fail(error, ERROR_INVALID, "the server sent no content (HTTP %ld)", request->status);

    /* Some servers send a range with the status 200, but with a Content-Range header. */
    const char *stated = request_header(request, "Content-Range");
    if ((stated || request->status == 206) &&
        (!parse_content_range(stated, range) || (length != WHOLE_BODY && length != range->length)))
        return fail(error, ERROR_INVALID, "the server sent a range without a valid Content-Range");
    return true;
}
