#include "store/uri/trust.h"

#include "base/error.h"
#include "base/object.h"

#include <arpa/inet.h>
#include <string.h>

struct Trust {
    GPtrArray *prefixes; /* resolved, with no final slash */
};

Trust *trust_new(char *const *allow)
{
    Trust *trust = g_new(Trust, 1);
    trust->prefixes = g_ptr_array_new_with_free_func(g_free);
    for (; allow && *allow; allow++) {
        g_autoptr(GError) error = NULL;
        char *prefix = uri_resolve(NULL, *allow, &error);
        if (!prefix) {
            g_warning("--allow is ignored for %s", error->message);
            continue;
        }
        if (g_str_has_suffix(prefix, "/"))
            prefix[strlen(prefix) - 1] = '\0';
        g_ptr_array_add(trust->prefixes, prefix);
    }
    return trust;
}

void trust_free(Trust *trust)
{
    g_ptr_array_unref(trust->prefixes);
    g_free(trust);
}

bool trust_allows(const Trust *trust, const char *uri)
{
    for (unsigned i = 0; i < trust->prefixes->len; i++)
        if (prefix_covers(trust->prefixes->pdata[i], uri))
            return true;
    return false;
}

bool trust_confines(const Trust *trust, const char *referrer, const char *uri)
{
    return referrer && !uri_is_local(referrer) && !uri_same_server(referrer, uri) &&
           !trust_allows(trust, uri);
}

bool trust_check_profile(const char *uri, GError **error)
{
    g_autofree char *profile = uri_scheme(uri) == SCHEME_S3 ? uri_profile(uri) : NULL;
    return !profile || fail(error, ERROR_DENIED,
                            "a remote source may not choose your profile '%s'; --allow PREFIX "
                            "permits it",
                            profile);
}

bool trust_refuse_local(const char *path, GError **error)
{
    return fail(error, ERROR_DENIED,
                "%s: a remote source may not name a local file; --allow PREFIX permits it", path);
}

bool trust_check(const Trust *trust, const char *referrer, const char *uri, GError **error)
{
    if (!trust_confines(trust, referrer, uri))
        return true;
    if (uri_is_local(uri))
        return trust_refuse_local(uri, error);
    if (!trust_check_profile(uri, error)) {
        g_prefix_error(error, "%s: ", uri);
        return false;
    }
    g_autoptr(Url) url = uri_scheme(uri) == SCHEME_WEB ? url_parse(NULL, uri) : NULL;
    if (url && host_is_private(url->host))
        return fail(error, ERROR_DENIED,
                    "%s: a remote source may not name a private host; --allow PREFIX permits it",
                    uri);
    return true;
}

static bool ipv4_is_private(const uint8_t *bytes)
{
    static const struct {
        uint8_t start[3];
        unsigned bits;
    } blocks[] = {
        {{0}, 8},        {{10}, 8},         {{100, 64}, 10},  {{127}, 8},      {{169, 254}, 16},
        {{172, 16}, 12}, {{192, 0, 0}, 24}, {{192, 168}, 16}, {{198, 18}, 15}, {{224}, 3},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++) {
        const uint8_t *start = blocks[i].start;
        unsigned difference =
            (bytes[0] ^ start[0]) << 16 | (bytes[1] ^ start[1]) << 8 | (bytes[2] ^ start[2]);
        if (difference >> (24 - blocks[i].bits) == 0)
            return true;
    }
    return false;
}

static bool ipv6_is_private(const struct in6_addr *address)
{
    static const uint8_t nat64[12] = {0x00, 0x64, 0xff, 0x9b};
    const uint8_t *bytes = address->s6_addr;
    if (IN6_IS_ADDR_V4MAPPED(address) || memcmp(bytes, nat64, sizeof nat64) == 0)
        return ipv4_is_private(bytes + 12);
    if (bytes[0] == 0x20 && bytes[1] == 0x02) /* 6to4 */
        return ipv4_is_private(bytes + 2);
    return (bytes[0] & 0xe0) != 0x20; /* only 2000::/3 is global */
}

bool address_is_private(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ipv4_is_private((const uint8_t *)&((const struct sockaddr_in *)address)->sin_addr);
    return address->sa_family != AF_INET6 ||
           ipv6_is_private(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

static bool is_localhost(const char *name)
{
    return g_str_equal(name, "localhost") || g_str_has_suffix(name, ".localhost");
}

bool host_is_loopback(const char *host)
{
    struct in_addr ipv4;
    if (inet_aton(host, &ipv4))
        return ntohl(ipv4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return g_str_equal(host, "[::1]") || is_localhost(host);
}

bool host_is_private(const char *host)
{
    host += host[0] == '[';
    g_autofree char *bare = g_strndup(host, strcspn(host, "]"));
    if (g_str_has_suffix(bare, "."))
        bare[strlen(bare) - 1] = '\0';

    struct in_addr ipv4;
    struct in6_addr ipv6;
    if (inet_aton(bare, &ipv4))
        return ipv4_is_private((const uint8_t *)&ipv4);
    if (inet_pton(AF_INET6, bare, &ipv6) == 1)
        return ipv6_is_private(&ipv6);
    return is_localhost(bare);
}
