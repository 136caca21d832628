#include "store/aws/sigv4.h"

#include "base/lock.h"
#include "base/units.h"
#include "store/uri/uri.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>
#include <time.h>

#define ALGORITHM "AWS4-HMAC-SHA256"
#define DAY_LENGTH 8

typedef struct {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
} Digest;

typedef struct {
    char text[2 * SHA256_DIGEST_LENGTH + 1];
} Hex;

typedef struct {
    char text[sizeof "20130524T000000Z"];
} Date;

struct Signer {
    char *key_id, *secret, *token;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    char *scope;           /* the day, region and service that `key` was derived for */
    Digest key;
};

Signer *signer_new(const char *key_id, const char *secret, const char *token)
{
    Signer *signer = g_new(Signer, 1);
    *signer = (Signer){g_strdup(key_id), g_strconcat("AWS4", secret, NULL), g_strdup(token),
                       PTHREAD_MUTEX_INITIALIZER};
    return signer;
}

void signer_free(Signer *signer)
{
    g_free(signer->key_id);
    g_free(signer->secret);
    g_free(signer->token);
    g_free(signer->scope);
    g_free(signer);
}

static Digest hmac(const void *key, size_t key_size, const char *text)
{
    Digest digest;
    const EVP_MD *hash = EVP_sha256();
    const uint8_t *bytes = (const uint8_t *)text;
    HMAC(hash, key, (int)key_size, bytes, strlen(text), digest.bytes, NULL);
    return digest;
}

static Hex hex(Digest digest)
{
    Hex result = {};
    for (size_t i = 0; i < sizeof digest.bytes; i++) {
        result.text[2 * i] = "0123456789abcdef"[digest.bytes[i] >> 4];
        result.text[2 * i + 1] = "0123456789abcdef"[digest.bytes[i] & 15];
    }
    return result;
}

static Digest key_for(Signer *signer, const char *scope)
{
    g_autoptr(Lock) held = lock(&signer->mutex);
    if (g_strcmp0(scope, signer->scope) == 0)
        return signer->key;
    g_auto(GStrv) parts = g_strsplit(scope, "/", -1);
    signer->key = hmac(signer->secret, strlen(signer->secret), parts[0]);
    for (char **part = parts + 1; *part; part++)
        signer->key = hmac(&signer->key, sizeof signer->key, *part);
    g_free(signer->scope);
    signer->scope = g_strdup(scope);
    return signer->key;
}

static Date date_of(const Signing *signing)
{
    Date date;
    struct tm parts;
    time_t seconds = signing->time / SECOND;
    strftime(date.text, sizeof date.text, "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &parts));
    return date;
}

static char *scope_of(const Signing *signing, const Date *date)
{
    return g_strdup_printf("%.*s/%s/%s/aws4_request", DAY_LENGTH, date->text, signing->region,
                           signing->service);
}

static int compare_names(const void *a, const void *b)
{
    const char *first = *(const char *const *)a;
    const char *second = *(const char *const *)b;
    size_t first_length = strcspn(first, ":");
    size_t second_length = strcspn(second, ":");
    int order = g_ascii_strncasecmp(first, second, MIN(first_length, second_length));
    return order ? order : (int)first_length - (int)second_length;
}

/* "Name:  a  b " becomes "name:a b". */
static void append_header(GString *canonical, GString *names, const char *line)
{
    if (names->len > 0)
        g_string_append_c(names, ';');
    for (; *line != ':'; line++) {
        g_string_append_c(names, g_ascii_tolower(*line));
        g_string_append_c(canonical, g_ascii_tolower(*line));
    }
    g_string_append_c(canonical, ':');
    for (line += 1 + strspn(line + 1, " \t"); *line;) {
        size_t word = strcspn(line, " \t");
        g_string_append_len(canonical, line, (gssize)word);
        line += word + strspn(line + word, " \t");
        if (*line)
            g_string_append_c(canonical, ' ');
    }
    g_string_append_c(canonical, '\n');
}

/* Hashes the canonical request. `names` gets the names of the signed headers. */
static Digest hash_request(const char *method, const char *url, const struct curl_slist *headers,
                           const char *payload_hash, GString *names)
{
    const char *host = strstr(url, "://") + 3;
    const char *path = url + uri_root_length(url);
    const char *query = strchrnul(path, '?');
    g_autofree char *host_line = g_strdup_printf("host:%.*s", (int)(path - host), host);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    g_ptr_array_add(lines, host_line);
    for (; headers; headers = headers->next)
        if (g_ascii_strncasecmp(headers->data, "x-", strlen("x-")) == 0 ||
            g_ascii_strncasecmp(headers->data, "content-", strlen("content-")) == 0)
            g_ptr_array_add(lines, headers->data);
    g_ptr_array_sort(lines, compare_names);

    g_autoptr(GString) canonical = g_string_sized_new(512);
    g_string_printf(canonical, "%s\n%.*s\n%s\n", method, (int)(query - path), path,
                    *query ? query + 1 : "");
    for (unsigned i = 0; i < lines->len; i++)
        append_header(canonical, names, lines->pdata[i]);
    g_string_append_printf(canonical, "\n%s\n%s", names->str, payload_hash);
    Digest digest;
    SHA256((const uint8_t *)canonical->str, canonical->len, digest.bytes);
    return digest;
}

static Hex signature_of(Signer *signer, const Date *date, const char *scope, Digest request)
{
    Hex request_text = hex(request);
    g_autofree char *text = g_strjoin("\n", ALGORITHM, date->text, scope, request_text.text, NULL);
    Digest key = key_for(signer, scope);
    return hex(hmac(&key, sizeof key, text));
}

static struct curl_slist *with_header(struct curl_slist *headers, const char *name,
                                      const char *value)
{
    g_autofree char *line = g_strconcat(name, ": ", value, NULL);
    return curl_slist_append(headers, line);
}

struct curl_slist *signer_sign(Signer *signer, const Signing *signing, const char *payload_hash,
                               struct curl_slist *headers)
{
    Date date = date_of(signing);
    headers = with_header(headers, "x-amz-content-sha256", payload_hash);
    headers = with_header(headers, "x-amz-date", date.text);
    if (signer->token)
        headers = with_header(headers, "x-amz-security-token", signer->token);

    g_autoptr(GString) names = g_string_sized_new(128);
    Digest request = hash_request(signing->method, signing->url, headers, payload_hash, names);
    g_autofree char *scope = scope_of(signing, &date);
    Hex signature = signature_of(signer, &date, scope, request);
    g_autofree char *value =
        g_strconcat(ALGORITHM " Credential=", signer->key_id, "/", scope,
                    ", SignedHeaders=", names->str, ", Signature=", signature.text, NULL);
    return with_header(headers, "Authorization", value);
}

char *signer_presign(Signer *signer, const Signing *signing, unsigned seconds)
{
    Date date = date_of(signing);
    g_autofree char *scope = scope_of(signing, &date);
    g_autofree char *credential = g_strconcat(signer->key_id, "/", scope, NULL);
    const char *query = strchrnul(signing->url, '?');
    GString *url = g_string_new_len(signing->url, query - signing->url);
    g_string_append(url, "?X-Amz-Algorithm=" ALGORITHM "&X-Amz-Credential=");
    g_string_append_uri_escaped(url, credential, NULL, false);
    g_string_append_printf(url, "&X-Amz-Date=%s&X-Amz-Expires=%u", date.text, seconds);
    if (signer->token)
        g_string_append_uri_escaped(g_string_append(url, "&X-Amz-Security-Token="), signer->token,
                                    NULL, false);
    g_string_append(url, "&X-Amz-SignedHeaders=host");
    if (*query)
        g_string_append_printf(url, "&%s", query + 1);

    g_autoptr(GString) names = g_string_new(NULL);
    Digest request = hash_request(signing->method, url->str, NULL, "UNSIGNED-PAYLOAD", names);
    Hex signature = signature_of(signer, &date, scope, request);
    g_string_append_printf(url, "&X-Amz-Signature=%s", signature.text);
    return g_string_free(url, false);
}

char *sigv4_hash(GBytes *payload)
{
    Digest digest;
    SHA256(g_bytes_get_data(payload, NULL), g_bytes_get_size(payload), digest.bytes);
    Hex text = hex(digest);
    return g_strdup(text.text);
}
