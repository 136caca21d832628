AM_CPPFLAGS = -D_GNU_SOURCE -DFUSE_USE_VERSION=314 -DG_LOG_DOMAIN='"rowfs"' \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74 \
	-I$(srcdir)/src -I$(srcdir) -I$(builddir) \
	$(patsubst -I%,-isystem %,$(DEPS_CFLAGS) $(FUSE_CFLAGS) $(LIBARCHIVE_CFLAGS) \
	$(LIBBROTLIDEC_CFLAGS) $(LIBCRYPTO_CFLAGS) $(LIBCURL_CFLAGS) $(LIBEDIT_CFLAGS) \
	$(LIBEXPAT_CFLAGS) $(LIBZSTD_CFLAGS))
AM_CFLAGS = -std=gnu11 -pthread -fPIC -fvisibility=hidden -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes \
	-Wno-missing-field-initializers $(MODE_CFLAGS)
LDADD = librowfs-core.a $(DEPS_LIBS)

CLEANFILES = $(BUILT_SOURCES) $(man_MANS)
EXTRA_DIST = LICENSE $(BUILT_SOURCES:.h=) $(man_MANS:=.scd) $(man_part_files)

## The command

bin_PROGRAMS = rowfs
rowfs_LDADD = $(LDADD) $(FUSE_LIBS)
rowfs_SOURCES = \
	src/cli/add.c \
	src/cli/cat.c \
	src/cli/cell.c src/cli/cell.h \
	src/cli/changes.c \
	src/cli/cli.c src/cli/cli.h \
	src/cli/compact.c \
	src/cli/daemon.c src/cli/daemon.h \
	src/cli/export.c \
	src/cli/folder.c \
	src/cli/gc.c \
	src/cli/indexing.c src/cli/indexing.h \
	src/cli/info.c src/cli/info.h \
	src/cli/info_catalog.c \
	src/cli/info_file.c \
	src/cli/journal.c src/cli/journal.h \
	src/cli/log.c \
	src/cli/main.c \
	src/cli/mount.c \
	src/cli/plan.c \
	src/cli/printer.c src/cli/printer.h \
	src/cli/progress_bar.c src/cli/progress_bar.h \
	src/cli/publish.c \
	src/cli/query.c src/cli/query.h \
	src/cli/refresh.c \
	src/cli/scan.c \
	src/cli/session.c src/cli/session.h \
	src/cli/share.c \
	src/cli/shell.c src/cli/shell.h \
	src/cli/sql.c \
	src/cli/stats.c \
	src/cli/suggest.c src/cli/suggest.h \
	src/cli/unmount.c \
	src/cli/verify.c \
	src/cli/warm.c \
	src/mount/control_client.c src/mount/control_client.h \
	src/mount/control_server.c src/mount/control_server.h \
	src/mount/filesystem.c src/mount/filesystem.h \
	src/mount/listing.c src/mount/listing.h \
	src/mount/mountpoint.c src/mount/mountpoint.h \
	src/mount/options.c src/mount/options.h \
	src/mount/pending.c src/mount/pending.h \
	src/mount/place.c src/mount/place.h \
	src/mount/primer.c src/mount/primer.h \
	src/mount/protocol.h \
	src/mount/read_only.c src/mount/read_only.h \
	src/mount/refresher.c src/mount/refresher.h \
	src/mount/serve.c src/mount/serve.h \
	src/mount/snapshots.c src/mount/snapshots.h \
	src/mount/watcher.c src/mount/watcher.h \
	src/mount/workers.c src/mount/workers.h

## The SQLite extension. GLib cannot be unloaded.

extensiondir = $(pkglibdir)
extension_PROGRAMS = rowfs.so
rowfs_so_SOURCES = src/sql/extension.c
rowfs_so_LDFLAGS = -shared -Wl,-z,nodelete

## The library. The number in its name changes only where programs must be built again.

librarydir = $(libdir)
library_PROGRAMS = librowfs.so.0
include_HEADERS = src/api/rowfs.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = rowfs.pc
librowfs_so_0_LDFLAGS = -shared -Wl,-z,nodelete,-soname,librowfs.so.0 \
	-Wl,--version-script,$(srcdir)/src/api/librowfs.sym
EXTRA_librowfs_so_0_DEPENDENCIES = src/api/librowfs.sym
EXTRA_DIST += src/api/librowfs.sym contrib/example/print-blob.c
librowfs_so_0_SOURCES = \
	src/api/blobs.h \
	src/api/browse.c \
	src/api/fetch.c \
	src/api/find.c \
	src/api/handle.c src/api/handle.h \
	src/api/process.c src/api/process.h \
	src/api/result.c src/api/result.h \
	src/api/rows.c \
	src/api/share.c

install-data-hook:
	ln -sf librowfs.so.0 "$(DESTDIR)$(libdir)/librowfs.so"

uninstall-hook:
	rm -f "$(DESTDIR)$(libdir)/librowfs.so"

## All that knows nothing of FUSE or the command line

noinst_LIBRARIES = librowfs-core.a
librowfs_core_a_AR = $(AR) cr
librowfs_core_a_SOURCES = \
	src/sql/access.c src/sql/access.h \
	src/sql/assign.c src/sql/assign.h \
	src/sql/definition.h \
	src/sql/definition_apply.c \
	src/sql/definition_parse.c \
	src/sql/engine.c src/sql/engine.h \
	src/sql/insertion.c src/sql/insertion.h \
	src/sql/parameters.c src/sql/parameters.h \
	src/sql/presigned.c src/sql/presigned.h \
	src/sql/rows.c src/sql/rows.h \
	src/sql/tally.c src/sql/tally.h \
	src/sql/writable.c src/sql/writable.h \
	src/sql/writable_cursor.c \
	src/sql/writable_table.h \
	src/ops/add.c src/ops/add.h \
	src/ops/batch.c src/ops/batch.h \
	src/ops/compact.c \
	src/ops/destination.c src/ops/destination.h \
	src/ops/diff.c src/ops/diff.h \
	src/ops/download.c src/ops/download.h \
	src/ops/export.c src/ops/export.h \
	src/ops/gc.c \
	src/ops/ingest.c src/ops/ingest.h \
	src/ops/mount_index.c \
	src/ops/outgoing.c src/ops/outgoing.h \
	src/ops/parallel.c src/ops/parallel.h \
	src/ops/parcel.c src/ops/parcel.h \
	src/ops/publish.c src/ops/publish.h \
	src/ops/relay.c src/ops/relay.h \
	src/ops/resume.c src/ops/resume.h \
	src/ops/share.c src/ops/share.h \
	src/ops/shelf.c src/ops/shelf.h \
	src/ops/source.c src/ops/source.h \
	src/ops/subscribe.c src/ops/subscribe.h \
	src/ops/task.c src/ops/task.h \
	src/ops/update.c src/ops/update.h \
	src/ops/upkeep.h \
	src/ops/verify.c \
	src/import/copier.c src/import/copier.h \
	src/import/ext.c src/import/ext.h \
	src/import/ext_hints.c src/import/ext_hints.h \
	src/import/feed.c src/import/feed.h \
	src/import/files.c \
	src/import/format.c src/import/format.h \
	src/import/named.c src/import/named.h \
	src/import/part.h \
	src/import/part_layout.h \
	src/import/part_reader.c \
	src/import/part_writer.c \
	src/import/path_columns.c src/import/path_columns.h \
	src/import/places.c src/import/places.h \
	src/import/preview.c src/import/preview.h \
	src/import/scan.c src/import/scan.h \
	src/import/scanner.h \
	src/import/spool.c src/import/spool.h \
	src/import/sqlite.c \
	src/import/sqlite_rows.c src/import/sqlite_rows.h \
	src/import/sqlite_table.c src/import/sqlite_table.h \
	src/import/tar.c src/import/tar.h \
	src/import/tar_links.c src/import/tar_links.h \
	src/import/tar_reader.c src/import/tar_reader.h \
	src/import/webdataset.c \
	src/import/zip.c \
	src/import/zip_directory.c src/import/zip_directory.h \
	src/import/arrow/arrow_rows.c src/import/arrow/arrow_rows.h \
	src/import/arrow/blob_column.c src/import/arrow/blob_column.h \
	src/import/arrow/field.c src/import/arrow/field.h \
	src/import/arrow/shape.c src/import/arrow/shape.h \
	src/import/arrow/trail.c src/import/arrow/trail.h \
	src/import/arrow/value.c \
	src/import/lake/connector.c src/import/lake/connector.h \
	src/import/lake/lake.c src/import/lake/lake.h \
	src/import/lake/placed.c \
	src/import/lake/recognise.c \
	src/import/lake/unit.c src/import/lake/unit.h \
	src/import/lake/wire.c src/import/lake/wire.h \
	src/import/manifest/cell.c src/import/manifest/cell.h \
	src/import/manifest/csv.c \
	src/import/manifest/jsonl.c \
	src/import/manifest/lines.c src/import/manifest/lines.h \
	src/import/manifest/manifest.c src/import/manifest/manifest.h \
	src/import/manifest/records.c src/import/manifest/records.h \
	src/import/parquet/binary.c src/import/parquet/binary.h \
	src/import/parquet/blobs.c src/import/parquet/blobs.h \
	src/import/parquet/bounds.h \
	src/import/parquet/branch.c src/import/parquet/branch.h \
	src/import/parquet/columns.c src/import/parquet/columns.h \
	src/import/parquet/element.c src/import/parquet/element.h \
	src/import/parquet/encoding.c src/import/parquet/encoding.h \
	src/import/parquet/footer.c src/import/parquet/footer.h \
	src/import/parquet/header.c src/import/parquet/header.h \
	src/import/parquet/huggingface.c src/import/parquet/huggingface.h \
	src/import/parquet/logical.c src/import/parquet/logical.h \
	src/import/parquet/pages.c src/import/parquet/pages.h \
	src/import/parquet/parquet.c \
	src/import/parquet/render.c src/import/parquet/render.h \
	src/import/parquet/schema.c src/import/parquet/schema.h \
	src/import/parquet/scratch.c src/import/parquet/scratch.h \
	src/import/parquet/slots.c src/import/parquet/slots.h \
	src/import/parquet/spell.c src/import/parquet/spell.h \
	src/import/parquet/tape.c src/import/parquet/tape.h \
	src/import/parquet/thrift.c src/import/parquet/thrift.h \
	src/import/parquet/values.c src/import/parquet/values.h \
	src/write/blobs.c src/write/blobs.h \
	src/write/cells.c src/write/cells.h \
	src/write/columns.c src/write/columns.h \
	src/write/condition.c src/write/condition.h \
	src/write/edit.c src/write/edit.h \
	src/write/objects.c src/write/objects.h \
	src/write/pack.c src/write/pack.h \
	src/write/packer.c src/write/packer.h \
	src/write/retired.c src/write/retired.h \
	src/write/row.c src/write/row.h \
	src/write/stored_row.c src/write/stored_row.h \
	src/write/table_mark.c \
	src/write/table_rows.c \
	src/write/table_tree.c \
	src/write/table_writer.c src/write/table_writer.h \
	src/write/writer.c src/write/writer.h \
	src/read/attempt.c src/read/attempt.h \
	src/read/blob_reader.c src/read/blob_reader.h \
	src/read/gather.c src/read/gather.h \
	src/read/input.c src/read/input.h \
	src/read/options.c src/read/options.h \
	src/read/reader.c src/read/reader.h \
	src/read/session.c src/read/session.h \
	src/read/ahead/context.c src/read/ahead/context.h \
	src/read/ahead/fill.c src/read/ahead/fill.h \
	src/read/ahead/guide.c src/read/ahead/guide.h \
	src/read/ahead/load.c src/read/ahead/load.h \
	src/read/ahead/order.c src/read/ahead/order.h \
	src/read/ahead/pace.c src/read/ahead/pace.h \
	src/read/ahead/plan.c src/read/ahead/plan.h \
	src/read/ahead/stream.c src/read/ahead/stream.h \
	src/read/ahead/warm.c src/read/ahead/warm.h \
	src/read/ahead/within.c src/read/ahead/within.h \
	src/read/codec/codec.c src/read/codec/codec.h \
	src/read/codec/library.c src/read/codec/library.h \
	src/read/codec/lz4.c \
	src/read/codec/lz77.h \
	src/read/codec/snappy.c src/read/codec/snappy.h \
	src/read/codec/snappy_slice.c \
	src/read/codec/snappy_stream.c src/read/codec/snappy_stream.h \
	src/read/codec/source.c src/read/codec/source.h \
	src/read/codec/sparse.c src/read/codec/sparse.h \
	src/read/codec/sqlite_address.c src/read/codec/sqlite_address.h \
	src/read/codec/sqlite_database.c src/read/codec/sqlite_database.h \
	src/read/codec/sqlite_value.c \
	src/read/codec/unit.c src/read/codec/unit.h \
	src/read/codec/unit_budget.c src/read/codec/unit_budget.h \
	src/read/codec/unit_decoder.c src/read/codec/unit_decoder.h \
	src/read/codec/unit_pass.c src/read/codec/unit_pass.h \
	src/read/codec/varint.h \
	src/read/codec/zip_member.c src/read/codec/zip_member.h \
	src/store/aws_keys.c src/store/aws_keys.h \
	src/store/aws_machine.c src/store/aws_machine.h \
	src/store/aws_process.c src/store/aws_process.h \
	src/store/aws_profile.c src/store/aws_profile.h \
	src/store/aws_roles.c src/store/aws_roles.h \
	src/store/azure.c src/store/azure.h \
	src/store/client.c src/store/client.h \
	src/store/document.c src/store/document.h \
	src/store/environment.c src/store/environment.h \
	src/store/exchange.c src/store/exchange.h \
	src/store/fetch.c src/store/fetch.h \
	src/store/find.c src/store/find.h \
	src/store/hub.c src/store/hub.h \
	src/store/issuer.c src/store/issuer.h \
	src/store/lease.c src/store/lease.h \
	src/store/links.c src/store/links.h \
	src/store/local.c src/store/local.h \
	src/store/logins.c src/store/logins.h \
	src/store/net.c src/store/net.h \
	src/store/open_files.c src/store/open_files.h \
	src/store/pages.c src/store/pages.h \
	src/store/patience.c src/store/patience.h \
	src/store/pattern.c src/store/pattern.h \
	src/store/presign.c src/store/presign.h \
	src/store/probe.c src/store/probe.h \
	src/store/put.h \
	src/store/request.c src/store/request.h \
	src/store/response.c src/store/response.h \
	src/store/route.c src/store/route.h \
	src/store/s3.c src/store/s3.h \
	src/store/s3_account.c src/store/s3_account.h \
	src/store/s3_call.c src/store/s3_call.h \
	src/store/s3_list.c src/store/s3_list.h \
	src/store/s3_settings.h \
	src/store/s3_write.c src/store/s3_write.h \
	src/store/secrets.c src/store/secrets.h \
	src/store/sigv4.c src/store/sigv4.h \
	src/store/store.c src/store/store.h \
	src/store/trust.c src/store/trust.h \
	src/store/uri.c src/store/uri.h \
	src/store/versions.c src/store/versions.h \
	src/store/web.c src/store/web.h \
	src/store/xml.c src/store/xml.h \
	catalog/arg_rows.c catalog/arg_rows.h \
	catalog/batch.c catalog/batch.h \
	catalog/blob.c catalog/blob.h \
	catalog/catalog.c catalog/catalog.h \
	catalog/changes.c catalog/changes.h \
	catalog/connection.h \
	catalog/descriptor.c catalog/descriptor.h \
	catalog/draft.c catalog/draft.h \
	catalog/echo.c catalog/echo.h \
	catalog/entries.c catalog/entries.h \
	catalog/folder.c catalog/folder.h \
	catalog/functions.c catalog/functions.h \
	catalog/history.c catalog/history.h \
	catalog/hold.c catalog/hold.h \
	catalog/info.c catalog/info.h \
	catalog/input.c catalog/input.h \
	catalog/layout.c catalog/layout.h \
	catalog/ledger.c catalog/ledger.h \
	catalog/leftovers.c catalog/leftovers.h \
	catalog/lock_holder.c catalog/lock_holder.h \
	catalog/names.c catalog/names.h \
	catalog/narrow.c catalog/narrow.h \
	catalog/nearest.c catalog/nearest.h \
	catalog/operand.c catalog/operand.h \
	catalog/ownership.c catalog/ownership.h \
	catalog/placer.c catalog/placer.h \
	catalog/pool.c \
	catalog/publication.c catalog/publication.h \
	catalog/query.c catalog/query.h \
	catalog/records.c catalog/records.h \
	catalog/replica.c catalog/replica.h \
	catalog/schema.c catalog/schema.h \
	catalog/shape.c catalog/shape.h \
	catalog/sketch.c catalog/sketch.h \
	catalog/table.c catalog/table.h \
	catalog/template.c catalog/template.h \
	catalog/tokens.c catalog/tokens.h \
	catalog/tree.c catalog/tree.h \
	catalog/tree_changes.c \
	catalog/tree_kind.h \
	catalog/tree_numbered.c \
	catalog/tree_stored.c \
	catalog/tree_top.c \
	catalog/tree_walk.c \
	catalog/unveil.c catalog/unveil.h \
	catalog/upkeep.c catalog/upkeep.h \
	catalog/user_sql.c catalog/user_sql.h \
	catalog/vector.c catalog/vector.h \
	catalog/views.c catalog/views.h \
	catalog/virtual.c catalog/virtual.h \
	cache/ahead.c \
	cache/cache.c cache/cache.h \
	cache/disk.c cache/disk.h \
	cache/environment.c cache/environment.h \
	cache/home.c cache/home.h \
	cache/index.c cache/index.h \
	cache/memory.c cache/memory.h \
	cache/private.h \
	cache/queue.c cache/queue.h \
	cache/room.c cache/room.h \
	cache/segment.c cache/segment.h \
	cache/writeback.c cache/writeback.h \
	src/base/arrow.h \
	src/base/async.c src/base/async.h \
	src/base/checksum.h \
	src/base/error.c src/base/error.h \
	src/base/io.c src/base/io.h \
	src/base/json.c src/base/json.h \
	src/base/lock.c src/base/lock.h \
	src/base/number.c src/base/number.h \
	src/base/object.c src/base/object.h \
	src/base/on_demand.c src/base/on_demand.h \
	src/base/pool.c src/base/pool.h \
	src/base/progress.h \
	src/base/shared.c src/base/shared.h \
	src/base/ticker.c src/base/ticker.h \
	src/base/units.h \
	src/base/uri_root.c src/base/uri_root.h

BUILT_SOURCES = catalog/ledger.sql.h catalog/schema.sql.h catalog/scratch.sql.h

# Each line becomes a C string.
catalog/%.sql.h: catalog/%.sql
	$(AM_V_GEN)$(MKDIR_P) catalog && sed -e 's/["\\]/\\&/g' -e 's/.*/"&\\n"/' $< >$@

## The manual

man_MANS = \
	man/rowfs.1 man/rowfs-add.1 man/rowfs-cat.1 man/rowfs-export.1 man/rowfs-folder.1 \
	man/rowfs-info.1 man/rowfs-mount.1 man/rowfs-plan.1 man/rowfs-refresh.1 man/rowfs-sql.1 \
	man/rowfs-stats.1 man/rowfs-unmount.1 man/rowfs-warm.1 man/rowfs-log.1 man/rowfs-changes.1 \
	man/rowfs-verify.1 man/rowfs-compact.1 man/rowfs-gc.1 man/rowfs-publish.1 man/rowfs-share.1 \
	man/rowfs-scan.1 man/librowfs.3
man_parts = at-option format-option help-option reader-options source-options
man_part_files = $(man_parts:%=$(srcdir)/man/parts/%.scd)

# scdoc has no includes, so sed puts a part after each "; include PART" comment.
man/%: man/%.scd $(man_part_files)
	$(AM_V_GEN)$(MKDIR_P) man && \
	sed $(foreach part,$(man_parts),-e '/^; include $(part)$$/r $(srcdir)/man/parts/$(part).scd') $< | \
	$(SCDOC) > $@.tmp && mv $@.tmp $@

## Unit tests

TESTS = $(check_PROGRAMS)
check_PROGRAMS = \
	tests/unit/test-catalog tests/unit/test-codec tests/unit/test-store-requests \
	tests/unit/test-store-rules tests/unit/test-unit tests/unit/test-cache tests/unit/test-presign

ENCODER_LIBS = -lbrotlienc -llz4 -lsnappy $(LIBZSTD_LIBS)
tests_unit_test_codec_SOURCES = tests/unit/test-codec.c tests/unit/packed.c tests/unit/packed.h
tests_unit_test_codec_LDADD = $(LDADD) $(ENCODER_LIBS)
tests_unit_test_unit_SOURCES = tests/unit/test-unit.c tests/unit/packed.c tests/unit/packed.h
tests_unit_test_unit_LDADD = $(LDADD) $(ENCODER_LIBS)
tests_unit_test_unit_LDFLAGS = -Wl,--wrap=cache_put

## The benchmark's server and reader

noinst_PROGRAMS = bench-link bench-read
bench_link_SOURCES = \
	contrib/bench/link/link.h contrib/bench/link/main.c \
	contrib/bench/link/bucket.c contrib/bench/link/reply.c
bench_link_LDADD = $(LDADD) -lssl $(LIBCRYPTO_LIBS)
bench_read_LDADD = $(LDADD) $(LIBCURL_LIBS)
bench_read_SOURCES = \
	contrib/bench/read/read.h contrib/bench/read/main.c contrib/bench/read/worker.c

## What the crash tests preload. It replaces libc's functions, so it is built with no sanitizer.

noinst_PROGRAMS += shim.so
shim_so_SOURCES = tests/shim/shim.c
shim_so_CFLAGS = -std=gnu11 -fPIC -Wall -Wextra
shim_so_LDFLAGS = -shared
shim_so_LDADD =

## The fuzz targets. `replay` runs them in any build; `fuzzer` needs clang, and tests/fuzz/run.

fuzz_sources = \
	tests/fuzz/catalog.c tests/fuzz/control.c tests/fuzz/fuzz.h tests/fuzz/sandbox.c \
	tests/fuzz/snappy.c tests/fuzz/source.c tests/fuzz/template.c src/mount/control_server.c
fuzz_link_flags = -Wl,--wrap=store_fetch -Wl,--wrap=store_read_local -Wl,--wrap=store_stat \
	-Wl,--wrap=net_submit

EXTRA_PROGRAMS = tests/fuzz/fuzzer tests/fuzz/replay
CLEANFILES += $(EXTRA_PROGRAMS)
check_DATA = tests/fuzz/replay

tests_fuzz_replay_SOURCES = tests/fuzz/replay.c $(fuzz_sources)
tests_fuzz_replay_LDFLAGS = $(fuzz_link_flags)
tests_fuzz_replay_LDADD = $(LDADD) -lsnappy

tests_fuzz_fuzzer_SOURCES = tests/fuzz/fuzzer.c $(fuzz_sources)
tests_fuzz_fuzzer_LDFLAGS = $(fuzz_link_flags) -fsanitize=fuzzer
tests_fuzz_fuzzer_LDADD = $(tests_fuzz_replay_LDADD)

## Packages

bashcompletiondir = $(datadir)/bash-completion/completions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
zshcompletiondir = $(datadir)/zsh/site-functions
bashcompletion_DATA = contrib/completions/rowfs.bash
fishcompletion_DATA = contrib/completions/rowfs.fish
zshcompletion_DATA = contrib/completions/_rowfs

systemdunitdir = $(prefix)/lib/systemd/system
nodist_systemdunit_DATA = rowfs@.service
EXTRA_DIST += contrib/systemd/rowfs@.service.in
CLEANFILES += rowfs@.service

rowfs@.service: contrib/systemd/rowfs@.service.in Makefile
	$(AM_V_GEN)sed 's|[@]bindir@|$(bindir)|' $< >$@

EXTRA_DIST += CONTRIBUTING.md .ci .clang-format .clang-tidy docs pyproject.toml quickstart

# EXTRA_DIST would also take what has been built in the directories of these names.
dist-hook:
	tar -cC $(srcdir) --mode=u+w --exclude=__pycache__ --exclude='.*_cache' contrib tests | \
	    tar -xC $(distdir)
