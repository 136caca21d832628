#include "store/libcurl.h"

#include <dlfcn.h>
#include <glib.h>
#include <pthread.h>

#define FUNCTION(name) .name = find(library, "curl_" #name)

static Libcurl functions;

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function)
        g_error("libcurl 7.88 or later is needed: %s", dlerror());
    return function;
}

static void load(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_LAZY);
    if (!library)
        g_error("libcurl is needed for the network: %s", dlerror());
    functions = (Libcurl){
        FUNCTION(easy_cleanup),
        FUNCTION(easy_getinfo),
        FUNCTION(easy_header),
        FUNCTION(easy_init),
        FUNCTION(easy_setopt),
        FUNCTION(easy_strerror),
        FUNCTION(free),
        FUNCTION(getdate),
        FUNCTION(global_init),
        FUNCTION(multi_add_handle),
        FUNCTION(multi_assign),
        FUNCTION(multi_cleanup),
        FUNCTION(multi_info_read),
        FUNCTION(multi_init),
        FUNCTION(multi_remove_handle),
        FUNCTION(multi_setopt),
        FUNCTION(multi_socket_action),
        FUNCTION(share_cleanup),
        FUNCTION(share_init),
        FUNCTION(share_setopt),
        FUNCTION(slist_append),
        FUNCTION(slist_free_all),
        FUNCTION(url),
        FUNCTION(url_cleanup),
        FUNCTION(url_get),
        FUNCTION(url_set),
    };
    CURLcode result = functions.global_init(CURL_GLOBAL_DEFAULT);
    if (result != CURLE_OK)
        g_error("cannot set up libcurl: %s", functions.easy_strerror(result));
}

const Libcurl *libcurl(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &functions;
}
