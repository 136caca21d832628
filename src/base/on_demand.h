/* on_demand.h - functions of libraries that are loaded when they are first called.
 *
 * With those that they bring, these are some fifty libraries. To link them would double the time of
 * every small command, though most need none of them.
 * Threads: any thread may call. */
#pragma once

/* The function, with its own type. Aborts if it is missing, as the system's loader would. */
#define ON_DEMAND(library, function)                                          \
    ({                                                                        \
        static void *_Atomic address;                                         \
        (__typeof__(function) *)on_demand_find(library, #function, &address); \
    })

/* As in LIBCURL(easy_init)(). The names of the files come from `configure`. */
#define LIBARCHIVE(name) ON_DEMAND(LIBARCHIVE_FILE, archive_##name)
#define LIBBROTLIDEC(name) ON_DEMAND(LIBBROTLIDEC_FILE, BrotliDecoder##name)
#define LIBCRYPTO(name) ON_DEMAND(LIBCRYPTO_FILE, name)
#define LIBCURL(name) ON_DEMAND(LIBCURL_FILE, curl_##name)
#define LIBEDIT(name) ON_DEMAND(LIBEDIT_FILE, name)
#define LIBEXPAT(name) ON_DEMAND(LIBEXPAT_FILE, XML_##name)
#define LIBZSTD(name) ON_DEMAND(LIBZSTD_FILE, ZSTD_##name)

void *on_demand_find(const char *library, const char *function, void *_Atomic *address);
