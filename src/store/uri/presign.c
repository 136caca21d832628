#include "store/uri/presign.h"

#include "base/error.h"
#include "store/uri/uri.h"

#include <fnmatch.h>
#include <string.h>

#define OSS_TEMPORARY_MAX_SECONDS 43200

/* These hosts can be reached only from within the provider's own network. */
static const char *const internal_hosts[] = {
    "*-internal.aliyuncs.com",     "*.internal.aliyuncs.com",
    "*.vpce.amazonaws.com",        "*.vpce.amazonaws.com.cn",
    "*private.googleapis.com",     "*restricted.googleapis.com",
    "*.p.googleapis.com",          "*cos-internal.*.tencentcos.cn",
    "*.private.*.appdomain.cloud", "*.internal",
};

static bool is_internal(const char *host)
{
    g_autofree char *name = g_strndup(host, strlen(host) - g_str_has_suffix(host, "."));
    for (size_t i = 0; i < G_N_ELEMENTS(internal_hosts); i++)
        if (fnmatch(internal_hosts[i], name, 0) == 0)
            return true;
    return false;
}

bool presign_check(const char *url, unsigned seconds, GError **error)
{
    g_autoptr(Url) parts = url_parse(NULL, url);
    if (!parts)
        return fail(error, ERROR_INVALID, "the endpoint is not a valid URL");
    if (!g_str_has_prefix(parts->origin, "https:"))
        return fail(error, ERROR_DENIED,
                    "the endpoint %s is not https, so anyone on the way could use the URL",
                    parts->origin);
    if (is_internal(parts->host))
        return fail(error, ERROR_DENIED,
                    "the endpoint %s is the provider's internal one; use the public one to share",
                    parts->origin);

    bool is_temporary = parts->query && strcasestr(parts->query, "security-token=");
    bool is_oss = g_str_has_suffix(parts->host, ".aliyuncs.com");
    return !is_oss || !is_temporary || seconds <= OSS_TEMPORARY_MAX_SECONDS ||
           fail(error, ERROR_USAGE, "with temporary keys, OSS lets a URL last at most %d seconds",
                OSS_TEMPORARY_MAX_SECONDS);
}
