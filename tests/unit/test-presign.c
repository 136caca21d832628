/* Which URLs may be given out. These are decisions only: nothing connects. */
#include "base/error.h"
#include "store/uri/presign.h"

#include <string.h>

#define QUERY "/b/k?X-Amz-Signature=SECRET"

static void refuses(const char *url, unsigned seconds, const char *cause)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(presign_check(url, seconds, &error));
    g_assert_nonnull(strstr(error->message, cause));
    g_assert_null(strstr(error->message, "SECRET"));
}

static void test_public_endpoints(void)
{
    static const char *const urls[] = {
        "https://b.s3.eu-west-1.amazonaws.com" QUERY,
        "https://my-internal.s3.oss-cn-hangzhou.aliyuncs.com" QUERY,
        "https://my-private.storage.googleapis.com" QUERY,
        "https://minio.example.org:9000" QUERY,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(urls); i++)
        g_assert_true(presign_check(urls[i], PRESIGN_MAX_SECONDS, NULL));
}

static void test_other_endpoints(void)
{
    refuses("http://b.s3.eu-west-1.amazonaws.com" QUERY, 1, "not https");
    refuses("https://b.s3.oss-cn-hangzhou-internal.aliyuncs.com" QUERY, 1, "internal");
    refuses("https://b.OSS-cn-hangzhou-Internal.aliyuncs.com.:443" QUERY, 1, "internal");
    refuses("https://bucket.vpce-1a2b.s3.us-east-1.vpce.amazonaws.com" QUERY, 1, "internal");
    refuses("https://private.googleapis.com" QUERY, 1, "internal");
    refuses("https://ip-10-0-0-1.ec2.internal" QUERY, 1, "internal");
}

static void test_oss_with_temporary_keys(void)
{
    const char *url = "https://b.s3.oss-cn-hangzhou.aliyuncs.com" QUERY "&X-Amz-Security-Token=t";
    g_assert_true(presign_check(url, 43200, NULL));
    refuses(url, 43201, "at most 43200 seconds");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/presign/public-endpoints", test_public_endpoints);
    g_test_add_func("/presign/other-endpoints", test_other_endpoints);
    g_test_add_func("/presign/oss-with-temporary-keys", test_oss_with_temporary_keys);
    return g_test_run();
}
