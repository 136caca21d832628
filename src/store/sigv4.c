#include "store/sigv4.h"

#include "store/uri.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>

#define ALGORITHM "AWS4-HMAC-SHA256"
#define DAY_LENGTH 8

typedef struct {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
} Digest;

typedef struct {
    char text[2 * SHA256_DIGEST_LENGTH + 1];
} Hex;

struct Signer {
    char *key_id, *secret, *token;
    char *scope; /* the day and region that `key` was derived for */
    Digest key;
};

Signer *signer_new(const char *key_id, const char *secret, const char *token)
{
    Signer *signer = g_new(Signer, 1);
    *signer = (Signer){g_strdup(key_id), g_strconcat("AWS4", secret, NULL), g_strdup(token)};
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
    HMAC(EVP_sha256(), key, (int)key_size, (const uint8_t *)text, strlen(text), digest.bytes, NULL);
    return digest;
}

static Hex hex(Digest digest)
{
    Hex result = {0};
    for (size_t i = 0; i < sizeof digest.bytes; i++) {
        result.text[2 * i] = "0123456789abcdef"[digest.bytes[i] >> 4];
        result.text[2 * i + 1] = "0123456789abcdef"[digest.bytes[i] & 15];
    }
    return result;
}

static void use_scope(Signer *signer, const char *scope)
{
    if (g_strcmp0(scope, signer->scope) == 0)
        return;
    g_auto(GStrv) parts = g_strsplit(scope, "/", -1);
    signer->key = hmac(signer->secret, strlen(signer->secret), parts[0]);
    for (char **part = parts + 1; *part; part++)
        signer->key = hmac(&signer->key, sizeof signer->key, *part);
    g_free(signer->scope);
    signer->scope = g_strdup(scope);
}

static Digest hash_request(const Signer *signer, const char *method, const char *url,
                           const char *date, const char *names, const char *hash)
{
    const char *host = strstr(url, "://") + 3;
    const char *path = url + uri_root_length(url);
    const char *query = strchrnul(path, '?');
    g_autofree char *canonical = g_strdup_printf(
        "%s\n%.*s\n%s\nhost:%.*s\nx-amz-content-sha256:%s\nx-amz-date:%s%s%s\n\n%s\n%s", method,
        (int)(query - path), path, *query ? query + 1 : "", (int)(path - host), host, hash, date,
        signer->token ? "\nx-amz-security-token:" : "", signer->token ? signer->token : "", names,
        hash);
    Digest digest;
    SHA256((const uint8_t *)canonical, strlen(canonical), digest.bytes);
    return digest;
}

char *signer_sign(Signer *signer, const char *method, const char *url, const char *region,
                  const char *date, const char *payload_hash)
{
    const char *names = signer->token ? "host;x-amz-content-sha256;x-amz-date;x-amz-security-token"
                                      : "host;x-amz-content-sha256;x-amz-date";
    g_autofree char *scope = g_strdup_printf("%.*s/%s/s3/aws4_request", DAY_LENGTH, date, region);
    use_scope(signer, scope);

    Hex request = hex(hash_request(signer, method, url, date, names, payload_hash));
    g_autofree char *text = g_strjoin("\n", ALGORITHM, date, scope, request.text, NULL);
    Hex signature = hex(hmac(&signer->key, sizeof signer->key, text));
    return g_strconcat(ALGORITHM " Credential=", signer->key_id, "/", scope,
                       ", SignedHeaders=", names, ", Signature=", signature.text, NULL);
}

char *sigv4_hash(GBytes *payload)
{
    Digest digest;
    SHA256(g_bytes_get_data(payload, NULL), g_bytes_get_size(payload), digest.bytes);
    Hex text = hex(digest);
    return g_strdup(text.text);
}
