AC_INIT([rowfs], [0.1.0])
AC_CONFIG_AUX_DIR([.autotools])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
CC="$CC -std=gnu23"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __STDC_VERSION__ < 202311L || !defined __has_embed
#error
#endif]])], [], [AC_MSG_ERROR([rowfs is written in C23, and needs GCC 16 or a compiler as new])])
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE

PKG_CHECK_MODULES([DEPS], [glib-2.0 >= 2.74 sqlite3 >= 3.40 lmdb jansson yaml-0.1 libxxhash zlib libzstd
                           libbrotlidec libarchive libcurl >= 7.88 libcrypto expat])
PKG_CHECK_MODULES([EDIT], [libedit])
PKG_CHECK_MODULES([FUSE], [fuse3 >= 3.14])
AC_SEARCH_LIBS([csv_parse], [csv], [], [AC_MSG_ERROR([libcsv is missing])])
AC_SEARCH_LIBS([BZ2_bzDecompress], [bz2], [], [AC_MSG_ERROR([libbz2 is missing])])
AC_SEARCH_LIBS([sqrt], [m])
AC_CHECK_LIB([xxhash], [XXH3_64bits_dispatch], [AC_DEFINE([HAVE_XXH3_64BITS_DISPATCH])])

AC_CHECK_PROG([SCDOC], [scdoc], [scdoc])
AS_IF([test -z "$SCDOC"], [AC_MSG_ERROR([scdoc, which builds the man pages, is missing])])

AC_ARG_ENABLE([asan], AS_HELP_STRING([--enable-asan], [build with ASan and UBSan]))
AC_ARG_ENABLE([tsan], AS_HELP_STRING([--enable-tsan], [build with ThreadSanitizer]))
AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [make warnings fatal]))
AS_IF([test "$enable_asan" = yes],
      [MODE_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AS_IF([test "$enable_tsan" = yes], [MODE_CFLAGS="-fsanitize=thread"])
AS_IF([test "$enable_werror" = yes], [MODE_CFLAGS="$MODE_CFLAGS -Werror"])
AC_SUBST([MODE_CFLAGS])

AC_CONFIG_FILES([Makefile rowfs.pc:src/api/rowfs.pc.in])
AC_OUTPUT
