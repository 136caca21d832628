AM_CPPFLAGS = -D_GNU_SOURCE -DFUSE_USE_VERSION=314 -DG_LOG_DOMAIN='"rowfs"' \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74 \
	-I$(srcdir)/src -I$(srcdir) \
	$(patsubst -I%,-isystem %,$(DEPS_CFLAGS) $(FUSE_CFLAGS) $(EDIT_CFLAGS))
AM_CFLAGS = -pthread -fPIC -fvisibility=hidden -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes \
	-Wno-missing-field-initializers $(MODE_CFLAGS)
LDADD = librowfs-core.a $(DEPS_LIBS)

CLEANFILES = $(man_MANS)
EXTRA_DIST = LICENSE $(sql_files) $(man_MANS:=.scd) $(man_part_files)

## The command

bin_PROGRAMS = rowfs
rowfs_LDADD = $(LDADD) $(FUSE_LIBS) $(EDIT_LIBS)
rowfs_SOURCES = \
	src/cli/caller.c src/cli/caller.h \
	src/cli/cell.c src/cli/cell.h \
	src/cli/cli.c src/cli/cli.h \
	src/cli/daemon.c src/cli/daemon.h \
	src/cli/foreground.c src/cli/foreground.h \
	src/cli/group_signals.c src/cli/group_signals.h \
	src/cli/indexing.c src/cli/indexing.h \
	src/cli/main.c \
	src/cli/mount_job.c src/cli/mount_job.h \
	src/cli/mount_log.c src/cli/mount_log.h \
	src/cli/open_catalog.c src/cli/open_catalog.h \
	src/cli/print_query.c src/cli/print_query.h \
	src/cli/printer.c src/cli/printer.h \
	src/cli/progress_bar.c src/cli/progress_bar.h \
	src/cli/shell.c src/cli/shell.h \
	src/cli/suggest.c src/cli/suggest.h \
	src/cli/commands/add.c \
	src/cli/commands/cat.c \
	src/cli/commands/changes.c \
	src/cli/commands/compact.c \
	src/cli/commands/export.c \
	src/cli/commands/folder.c \
	src/cli/commands/gc.c \
	src/cli/commands/info.c src/cli/commands/info.h \
	src/cli/commands/info_catalog.c \
	src/cli/commands/info_file.c \
	src/cli/commands/log.c \
	src/cli/commands/mount.c \
	src/cli/commands/plan.c \
	src/cli/commands/publish.c \
	src/cli/commands/refresh.c \
	src/cli/commands/run.c \
	src/cli/commands/scan.c \
	src/cli/commands/share.c \
	src/cli/commands/sql.c \
	src/cli/commands/stats.c \
	src/cli/commands/unmount.c \
	src/cli/commands/verify.c \
	src/cli/commands/warm.c \
	src/mount/control_client.c src/mount/control_client.h \
	src/mount/control_server.c src/mount/control_server.h \
	src/mount/filesystem.c src/mount/filesystem.h \
	src/mount/fuse_access.c src/mount/fuse_access.h \
	src/mount/fusermount.c src/mount/fusermount.h \
	src/mount/inode.c src/mount/inode.h \
	src/mount/listing.c src/mount/listing.h \
	src/mount/mount_options.c src/mount/mount_options.h \
	src/mount/mountpoint.c src/mount/mountpoint.h \
	src/mount/open_directories.c src/mount/open_directories.h \
	src/mount/pending.c src/mount/pending.h \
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
	src/api/browse.c \
	src/api/fetch.c \
	src/api/find.c \
	src/api/found_blobs.h \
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
	src/ops/cached_catalog.c src/ops/cached_catalog.h \
	src/ops/export/destination.c src/ops/export/destination.h \
	src/ops/export/export.c src/ops/export/export.h \
	src/ops/export/ordered_reader.c src/ops/export/ordered_reader.h \
	src/ops/index/diff.c src/ops/index/diff.h \
	src/ops/index/indexer.h \
	src/ops/index/mount_index.c src/ops/index/mount_index.h \
	src/ops/index/replay.c src/ops/index/replay.h \
	src/ops/index/scan_job.c src/ops/index/scan_job.h \
	src/ops/index/source.c src/ops/index/source.h \
	src/ops/index/table_update.c src/ops/index/table_update.h \
	src/ops/index/task.c src/ops/index/task.h \
	src/ops/index/update.c src/ops/index/update.h \
	src/ops/publish/copies.c src/ops/publish/copies.h \
	src/ops/publish/download.c src/ops/publish/download.h \
	src/ops/publish/outgoing.c src/ops/publish/outgoing.h \
	src/ops/publish/publish.c src/ops/publish/publish.h \
	src/ops/publish/share.c src/ops/publish/share.h \
	src/ops/publish/subscribe.c src/ops/publish/subscribe.h \
	src/ops/upkeep/compact.c \
	src/ops/upkeep/gc.c \
	src/ops/upkeep/upkeep.h \
	src/ops/upkeep/verify.c \
	src/import/detect.c src/import/detect.h \
	src/import/formats.c src/import/formats.h \
	src/import/select.c src/import/select.h \
	src/import/arrow/arrow_cursor.c src/import/arrow/arrow_cursor.h \
	src/import/arrow/arrow_rows.c src/import/arrow/arrow_rows.h \
	src/import/arrow/arrow_schema.c src/import/arrow/arrow_schema.h \
	src/import/card/card.c src/import/card/card.h \
	src/import/card/config_files.c src/import/card/config_files.h \
	src/import/columns/blob_column.c src/import/columns/blob_column.h \
	src/import/columns/blob_struct.c src/import/columns/blob_struct.h \
	src/import/columns/bounds.h \
	src/import/columns/cursor.c src/import/columns/cursor.h \
	src/import/columns/features.c src/import/columns/features.h \
	src/import/columns/field.c src/import/columns/field.h \
	src/import/columns/plan.c src/import/columns/plan.h \
	src/import/columns/row_builder.c src/import/columns/row_builder.h \
	src/import/columns/scalar.c src/import/columns/scalar.h \
	src/import/columns/value_column.c src/import/columns/value_column.h \
	src/import/files/files.c \
	src/import/lake/connector.c src/import/lake/connector.h \
	src/import/lake/data_files.c \
	src/import/lake/fragment.c src/import/lake/fragment.h \
	src/import/lake/lake.c src/import/lake/lake.h \
	src/import/lake/marker.c src/import/lake/marker.h \
	src/import/lake/parquet_blobs.c \
	src/import/lake/recognise.c \
	src/import/lake/wire.c src/import/lake/wire.h \
	src/import/manifest/cell_type.c src/import/manifest/cell_type.h \
	src/import/manifest/csv.c \
	src/import/manifest/csv_records.c src/import/manifest/csv_records.h \
	src/import/manifest/jsonl.c \
	src/import/manifest/lines.c src/import/manifest/lines.h \
	src/import/manifest/manifest.c src/import/manifest/manifest.h \
	src/import/parquet/assembly.c src/import/parquet/assembly.h \
	src/import/parquet/binary.c src/import/parquet/binary.h \
	src/import/parquet/bounds.h \
	src/import/parquet/element.c src/import/parquet/element.h \
	src/import/parquet/encoding.c src/import/parquet/encoding.h \
	src/import/parquet/footer.c src/import/parquet/footer.h \
	src/import/parquet/page_header.c src/import/parquet/page_header.h \
	src/import/parquet/page_stream.c src/import/parquet/page_stream.h \
	src/import/parquet/pages.c src/import/parquet/pages.h \
	src/import/parquet/parquet.c src/import/parquet/parquet.h \
	src/import/parquet/schema_tree.c src/import/parquet/schema_tree.h \
	src/import/parquet/scratch.c src/import/parquet/scratch.h \
	src/import/parquet/thrift.c src/import/parquet/thrift.h \
	src/import/parquet/triplets.c src/import/parquet/triplets.h \
	src/import/parquet/values.c src/import/parquet/values.h \
	src/import/part/copier.c src/import/part/copier.h \
	src/import/part/part.h \
	src/import/part/part_layout.h \
	src/import/part/part_reader.c \
	src/import/part/part_store.c src/import/part/part_store.h \
	src/import/part/part_writer.c \
	src/import/part/spool.c src/import/part/spool.h \
	src/import/scan/data_set.c src/import/scan/data_set.h \
	src/import/scan/ext.c src/import/scan/ext.h \
	src/import/scan/ext_hints.c src/import/scan/ext_hints.h \
	src/import/scan/file_rows.c src/import/scan/file_rows.h \
	src/import/scan/format.h \
	src/import/scan/path_columns.c src/import/scan/path_columns.h \
	src/import/scan/references.c src/import/scan/references.h \
	src/import/scan/scan.c src/import/scan/scan.h \
	src/import/scan/scanner.h \
	src/import/scan/sequential_reader.c src/import/scan/sequential_reader.h \
	src/import/scan/source_options.c src/import/scan/source_options.h \
	src/import/scan/splits.c src/import/scan/splits.h \
	src/import/sqlite/sqlite.c \
	src/import/sqlite/sqlite_rows.c src/import/sqlite/sqlite_rows.h \
	src/import/sqlite/sqlite_table.c src/import/sqlite/sqlite_table.h \
	src/import/tar/tar.c src/import/tar/tar.h \
	src/import/tar/tar_links.c src/import/tar/tar_links.h \
	src/import/tar/tar_reader.c src/import/tar/tar_reader.h \
	src/import/tar/webdataset.c \
	src/import/zip/zip.c \
	src/import/zip/zip_directory.c src/import/zip/zip_directory.h \
	src/write/blobs.c src/write/blobs.h \
	src/write/cells.c src/write/cells.h \
	src/write/classes.c src/write/classes.h \
	src/write/columns.c src/write/columns.h \
	src/write/condition.c src/write/condition.h \
	src/write/edit.c src/write/edit.h \
	src/write/label_edit.c src/write/label_edit.h \
	src/write/merge.c src/write/merge.h \
	src/write/merge_base.c src/write/merge_base.h \
	src/write/merge_report.c src/write/merge_report.h \
	src/write/objects.c src/write/objects.h \
	src/write/pack.c src/write/pack.h \
	src/write/pack_store.c src/write/pack_store.h \
	src/write/packer.c src/write/packer.h \
	src/write/pairing.c src/write/pairing.h \
	src/write/retired.c src/write/retired.h \
	src/write/row.c src/write/row.h \
	src/write/stored_row.c src/write/stored_row.h \
	src/write/table_mark.c \
	src/write/table_rows.c \
	src/write/table_tree.c \
	src/write/table_writer.c src/write/table_writer.h \
	src/write/unify.c src/write/unify.h \
	src/write/value_handles.c src/write/value_handles.h \
	src/write/writer.c src/write/writer.h \
	src/read/options.c src/read/options.h \
	src/read/reader.c src/read/reader.h \
	src/read/ahead/context.c src/read/ahead/context.h \
	src/read/ahead/fill.c src/read/ahead/fill.h \
	src/read/ahead/load.c src/read/ahead/load.h \
	src/read/ahead/lookahead.c src/read/ahead/lookahead.h \
	src/read/ahead/order.c src/read/ahead/order.h \
	src/read/ahead/plan.c src/read/ahead/plan.h \
	src/read/ahead/runs.c src/read/ahead/runs.h \
	src/read/ahead/stream.c src/read/ahead/stream.h \
	src/read/ahead/warm.c src/read/ahead/warm.h \
	src/read/blob/blob_reader.c src/read/blob/blob_reader.h \
	src/read/blob/gather.c src/read/blob/gather.h \
	src/read/blob/session.c src/read/blob/session.h \
	src/read/codec/attempt.c src/read/codec/attempt.h \
	src/read/codec/codec.c src/read/codec/codec.h \
	src/read/codec/codec_source.c src/read/codec/codec_source.h \
	src/read/codec/decoder.c src/read/codec/decoder.h \
	src/read/codec/library.c src/read/codec/library.h \
	src/read/codec/lz4.c \
	src/read/codec/lz77.h \
	src/read/codec/pack_layout.h \
	src/read/codec/pack_value.c src/read/codec/pack_value.h \
	src/read/codec/partial_crcs.c src/read/codec/partial_crcs.h \
	src/read/codec/snappy.c src/read/codec/snappy.h \
	src/read/codec/snappy_slice.c \
	src/read/codec/snappy_stream.c src/read/codec/snappy_stream.h \
	src/read/codec/sparse.c src/read/codec/sparse.h \
	src/read/codec/sqlite_address.c src/read/codec/sqlite_address.h \
	src/read/codec/sqlite_database.c src/read/codec/sqlite_database.h \
	src/read/codec/sqlite_value.c \
	src/read/codec/unit.c \
	src/read/codec/unit_budget.c src/read/codec/unit_budget.h \
	src/read/codec/unit_decoder.c src/read/codec/unit_decoder.h \
	src/read/codec/unit_pass.c src/read/codec/unit_pass.h \
	src/read/codec/varint.h \
	src/read/codec/zip_member.c src/read/codec/zip_member.h \
	src/read/object/input.c src/read/object/input.h \
	src/read/object/object_reader.c src/read/object/object_reader.h \
	src/read/object/window.c src/read/object/window.h \
	src/store/find.c src/store/find.h \
	src/store/store.c src/store/store.h \
	src/store/versions.c src/store/versions.h \
	src/store/aws/aws_keys.c src/store/aws/aws_keys.h \
	src/store/aws/aws_machine.c src/store/aws/aws_machine.h \
	src/store/aws/aws_process.c src/store/aws/aws_process.h \
	src/store/aws/aws_profile.c src/store/aws/aws_profile.h \
	src/store/aws/aws_roles.c src/store/aws/aws_roles.h \
	src/store/aws/issuer.c src/store/aws/issuer.h \
	src/store/aws/sigv4.c src/store/aws/sigv4.h \
	src/store/http/client.c src/store/http/client.h \
	src/store/http/credential_cache.c src/store/http/credential_cache.h \
	src/store/http/document.c src/store/http/document.h \
	src/store/http/exchange.c src/store/http/exchange.h \
	src/store/http/fetch.c src/store/http/fetch.h \
	src/store/http/net.c src/store/http/net.h \
	src/store/http/probe.c src/store/http/probe.h \
	src/store/http/redirect_cache.c src/store/http/redirect_cache.h \
	src/store/http/request.c src/store/http/request.h \
	src/store/http/response.c src/store/http/response.h \
	src/store/http/retry_policy.c src/store/http/retry_policy.h \
	src/store/http/route.c src/store/http/route.h \
	src/store/http/xml.c src/store/http/xml.h \
	src/store/http/xml_listing.c src/store/http/xml_listing.h \
	src/store/hub/hub.c src/store/hub/hub.h \
	src/store/local/fingerprint.c src/store/local/fingerprint.h \
	src/store/local/local.c src/store/local/local.h \
	src/store/local/open_files.c src/store/local/open_files.h \
	src/store/s3/put.h \
	src/store/s3/s3.c src/store/s3/s3.h \
	src/store/s3/s3_account.c src/store/s3/s3_account.h \
	src/store/s3/s3_call.c src/store/s3/s3_call.h \
	src/store/s3/s3_list.c \
	src/store/s3/s3_settings.h \
	src/store/s3/s3_write.c \
	src/store/uri/pattern.c src/store/uri/pattern.h \
	src/store/uri/presign.c src/store/uri/presign.h \
	src/store/uri/secrets.c src/store/uri/secrets.h \
	src/store/uri/trust.c src/store/uri/trust.h \
	src/store/uri/uri.c src/store/uri/uri.h \
	src/store/web/azure.c src/store/web/azure.h \
	src/store/web/logins.c src/store/web/logins.h \
	src/store/web/web.c src/store/web/web.h \
	catalog/db/arg_rows.c catalog/db/arg_rows.h \
	catalog/db/blob.c catalog/db/blob.h \
	catalog/db/bulk_insert.c catalog/db/bulk_insert.h \
	catalog/db/catalog.c catalog/db/catalog.h \
	catalog/db/catalog_pool.c \
	catalog/db/column_type.c catalog/db/column_type.h \
	catalog/db/connection.h \
	catalog/db/descriptor.c catalog/db/descriptor.h \
	catalog/db/digest.c catalog/db/digest.h \
	catalog/db/draft.c catalog/db/draft.h \
	catalog/db/format.c catalog/db/format.h \
	catalog/db/handle_tag.c catalog/db/handle_tag.h \
	catalog/db/history.c catalog/db/history.h \
	catalog/db/hold.c catalog/db/hold.h \
	catalog/db/lock_holder.c catalog/db/lock_holder.h \
	catalog/db/query.c catalog/db/query.h \
	catalog/db/records.c catalog/db/records.h \
	catalog/db/schema.c catalog/db/schema.h \
	catalog/db/sql_function.c catalog/db/sql_function.h \
	catalog/db/table.c catalog/db/table.h \
	catalog/db/upgrade.c catalog/db/upgrade.h \
	catalog/db/upgrade_edits.c \
	catalog/db/upgrade_rows.c \
	catalog/db/upgraded_copy.c \
	catalog/db/virtual_table.c catalog/db/virtual_table.h \
	catalog/provenance/blob_views.c catalog/provenance/blob_views.h \
	catalog/provenance/object_info.c catalog/provenance/object_info.h \
	catalog/provenance/ownership.c catalog/provenance/ownership.h \
	catalog/provenance/table_input.c catalog/provenance/table_input.h \
	catalog/publish/publication.c catalog/publish/publication.h \
	catalog/publish/redaction.c catalog/publish/redaction.h \
	catalog/publish/replica.c catalog/publish/replica.h \
	catalog/publish/snapshot.c catalog/publish/snapshot.h \
	catalog/sql/changes.c catalog/sql/changes.h \
	catalog/sql/fetch_call.c \
	catalog/sql/fetch_expression.c \
	catalog/sql/fetch_from.c \
	catalog/sql/fetch_functions.c catalog/sql/fetch_functions.h \
	catalog/sql/fetch_join.c \
	catalog/sql/fetch_order.c \
	catalog/sql/fetch_parser.c catalog/sql/fetch_parser.h \
	catalog/sql/fetch_rewrite.c catalog/sql/fetch_rewrite.h \
	catalog/sql/fetch_scope.c \
	catalog/sql/fetch_select.c \
	catalog/sql/functions.c catalog/sql/functions.h \
	catalog/sql/operand.c catalog/sql/operand.h \
	catalog/sql/tokens.c catalog/sql/tokens.h \
	catalog/sql/topk_rewrite.c catalog/sql/topk_rewrite.h \
	catalog/sql/user_sql.c catalog/sql/user_sql.h \
	catalog/tree/class_check.c catalog/tree/class_check.h \
	catalog/tree/entries.c catalog/tree/entries.h \
	catalog/tree/folder.c catalog/tree/folder.h \
	catalog/tree/layout.c catalog/tree/layout.h \
	catalog/tree/names.c catalog/tree/names.h \
	catalog/tree/stale_entries.c catalog/tree/stale_entries.h \
	catalog/tree/template.c catalog/tree/template.h \
	catalog/tree/tree.c catalog/tree/tree.h \
	catalog/tree/tree_changes.c \
	catalog/tree/tree_kind.h \
	catalog/tree/tree_numbered.c \
	catalog/tree/tree_spec.c catalog/tree/tree_spec.h \
	catalog/tree/tree_stored.c \
	catalog/tree/tree_top.c \
	catalog/tree/tree_walk.c \
	catalog/tree/tree_writer.c catalog/tree/tree_writer.h \
	catalog/upkeep/ledger.c catalog/upkeep/ledger.h \
	catalog/upkeep/storage.c catalog/upkeep/storage.h \
	catalog/vector/nearest.c catalog/vector/nearest.h \
	catalog/vector/sketch.c catalog/vector/sketch.h \
	catalog/vector/vector.c catalog/vector/vector.h \
	cache/ahead.c \
	cache/cache.c cache/cache.h \
	cache/directory.c cache/directory.h \
	cache/disk.c cache/disk.h \
	cache/disk_writer.c cache/disk_writer.h \
	cache/eviction.c cache/eviction.h \
	cache/filesystem.c cache/filesystem.h \
	cache/index.c cache/index.h \
	cache/lmdb_env.c cache/lmdb_env.h \
	cache/memory.c cache/memory.h \
	cache/private.h \
	cache/queue.c cache/queue.h \
	cache/segment.c cache/segment.h \
	cache/writeback.c cache/writeback.h \
	src/base/arrow.h \
	src/base/async.c src/base/async.h \
	src/base/checksum.h \
	src/base/environment.c src/base/environment.h \
	src/base/error.c src/base/error.h \
	src/base/io.c src/base/io.h \
	src/base/json.c src/base/json.h \
	src/base/lock.c src/base/lock.h \
	src/base/number.c src/base/number.h \
	src/base/object.c src/base/object.h \
	src/base/parallel.c src/base/parallel.h \
	src/base/pool.c src/base/pool.h \
	src/base/progress.h \
	src/base/shared.c src/base/shared.h \
	src/base/ticker.c src/base/ticker.h \
	src/base/units.h \
	src/base/uri_root.c src/base/uri_root.h

# The C files beside these embed them.
sql_files = catalog/db/schema.sql catalog/db/schema_1.sql catalog/db/scratch.sql \
	catalog/db/upgrade.sql catalog/upkeep/ledger.sql src/write/pairing.sql

## The manual

man_MANS = \
	man/rowfs.1 man/rowfs-add.1 man/rowfs-cat.1 man/rowfs-export.1 man/rowfs-folder.1 \
	man/rowfs-info.1 man/rowfs-mount.1 man/rowfs-plan.1 man/rowfs-refresh.1 man/rowfs-sql.1 \
	man/rowfs-stats.1 man/rowfs-unmount.1 man/rowfs-warm.1 man/rowfs-log.1 man/rowfs-changes.1 \
	man/rowfs-verify.1 man/rowfs-compact.1 man/rowfs-gc.1 man/rowfs-publish.1 man/rowfs-share.1 \
	man/rowfs-run.1 man/rowfs-scan.1 man/librowfs.3
man_parts = at-option format-option help-option merge-options mount-options \
	reader-options source-options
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

ENCODER_LIBS = -lbrotlienc -llz4 -lsnappy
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
bench_link_LDADD = $(LDADD) -lssl
bench_read_SOURCES = \
	contrib/bench/read/read.h contrib/bench/read/main.c contrib/bench/read/worker.c

## What the crash tests preload. It replaces libc's functions, so it is built with no sanitizer.

noinst_PROGRAMS += shim.so
shim_so_SOURCES = tests/shim/shim.c
shim_so_CFLAGS = -fPIC -Wall -Wextra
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

EXTRA_DIST += CHANGELOG.md CONTRIBUTING.md .ci .clang-format .clang-tidy docs pyproject.toml quickstart

# EXTRA_DIST would also take what has been built in the directories of these names.
dist-hook:
	tar -cC $(srcdir) --mode=u+w --exclude=__pycache__ --exclude='.*_cache' contrib tests | \
	    tar -xC $(distdir)
