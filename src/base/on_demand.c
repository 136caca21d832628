#include "base/on_demand.h"

#include <dlfcn.h>
#include <glib.h>

void *on_demand_find(const char *library, const char *function, void *_Atomic *address)
{
    if (!*address) {
        void *loaded = dlopen(library, RTLD_LAZY);
        void *found = loaded ? dlsym(loaded, function) : NULL;
        if (!found)
            g_error("%s; install or upgrade that library", dlerror());
        *address = found;
    }
    return *address;
}
