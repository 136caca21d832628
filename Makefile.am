AM_CPPFLAGS = -D_GNU_SOURCE -DFUSE_USE_VERSION=314 -DG_LOG_DOMAIN='"rowfs"' \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74 \
	-I$(srcdir)/src -I$(srcdir) -I$(builddir) \
	$(patsubst -I%,-isystem %,$(DEPS_CFLAGS) $(FUSE_CFLAGS))
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes \
	-Wno-missing-field-initializers $(MODE_CFLAGS)
ARFLAGS = cr
LDADD = librowfs-core.a $(DEPS_LIBS)

bin_PROGRAMS = rowfs
noinst_LIBRARIES = librowfs-core.a
noinst_PROGRAMS =
check_PROGRAMS =
TESTS = $(check_PROGRAMS)
man_MANS =
BUILT_SOURCES =
CLEANFILES = $(BUILT_SOURCES) $(man_MANS)
EXTRA_DIST = LICENSE

rowfs_SOURCES =
rowfs_LDADD = $(LDADD) $(FUSE_LIBS)
librowfs_core_a_SOURCES =

include mk/core.am
include mk/store.am
include mk/catalog.am
include mk/ops.am
include mk/cli.am
include mk/import.am
include mk/parquet.am
include mk/decode.am
include mk/bench.am
