/* The catalog and its writer, with no objects behind the descriptors. */
#include "base/error.h"
#include "base/units.h"
#include "catalog/db/query.h"
#include "catalog/sql/functions.h"
#include "catalog/tree/tree.h"
#include "write/writer.h"

#include <glib/gstdio.h>
#include <string.h>

typedef struct {
    char *directory, *path;
    Object *data;
    Writer *writer;
    TableWriter *table;
    int64_t source;
    Catalog *catalog; /* as of the last commit */
} Fixture;

static const Column columns[] = {
    {.name = "label", .type = COLUMN_TEXT},
    {.name = "image", .type = COLUMN_BLOB},
    {.name = "frames", .type = COLUMN_BLOB_LIST},
};

static GError *error;

#define OK(call)                  \
    do {                          \
        bool done = (call);       \
        g_assert_no_error(error); \
        g_assert_true(done);      \
    } while (0)

static void set_up(Fixture *f, const void *)
{
    f->directory = g_dir_make_tmp("rowfs-XXXXXX", NULL);
    f->path = g_build_filename(f->directory, "c.rowfs", NULL);
    f->data =
        object_new(&(Object){"https://example.com/data", "\"1\"", "r1", GIB, 5, .confined = true});
}

static void tear_down(Fixture *f, const void *)
{
    g_clear_pointer(&f->writer, writer_free);
    g_clear_pointer(&f->catalog, catalog_close);
    g_unlink(f->path);
    g_assert_cmpint(g_rmdir(f->directory), ==, 0); /* so no log was left */
    object_unref(f->data);
    g_free(f->path);
    g_free(f->directory);
}

static void retire(void *table, const TableInput *input)
{
    OK(table_writer_retire_input(table, input->id, &error));
}

/* Starts a commit that replaces all the rows of table t. */
static void begin(Fixture *f, TableSettings settings)
{
    OK(f->writer = writer_begin(f->path, "test", &error));
    OK(f->table = writer_table(f->writer, "t", &settings, &error));
    OK(table_writer_add_source(f->table, "/list", "", &f->source, &error));
    OK(source_visit_inputs(writer_catalog(f->writer), f->source, retire, f->table, &error));

    g_autoptr(Object) list = object_new(&(Object){.uri = "/list"});
    InputSpec input = {f->source, list, columns, G_N_ELEMENTS(columns)};
    OK(table_writer_begin_input(f->table, &input, &error));
}

static BlobValue blob_at(Fixture *f, uint64_t offset, const char *key)
{
    return (BlobValue){descriptor_of_range(f->data, offset, 10), ".jpg", key};
}

static void put_with(Fixture *f, const char *label, uint64_t offset, Row row)
{
    BlobValue image = blob_at(f, offset, NULL);
    row.values = (Value[]){value_text(label, strlen(label)), value_blobs(&image, 1)};
    row.count = 2;
    OK(table_writer_put_row(f->table, &row, &error));
}

static void put(Fixture *f, const char *label, uint64_t offset)
{
    put_with(f, label, offset, (Row){});
}

static WriteSummary commit(Fixture *f)
{
    WriteSummary summary;
    OK(writer_commit(f->writer, &summary, &error));
    g_clear_pointer(&f->writer, writer_free);
    g_clear_pointer(&f->catalog, catalog_close);
    OK(f->catalog = catalog_open(f->path, &error));
    return summary;
}

static Entry entry_at(Catalog *catalog, const char *path)
{
    Entry entry;
    OK(tree_resolve(catalog, TREE_ROOT, path, &entry, &error));
    return entry;
}

static uint64_t offset_at(Catalog *catalog, const char *path)
{
    g_auto(Blob) blob = {};
    OK(tree_blob(catalog, entry_at(catalog, path).id, &blob, &error));
    return blob.descriptor.offset;
}

static bool append_name(void *names, const char *name, const Entry *)
{
    g_string_append_printf(names, "%s ", name);
    return true;
}

static void assert_listing(Catalog *catalog, const char *path, const char *expected)
{
    g_autoptr(GString) names = g_string_new(NULL);
    OK(tree_list(catalog, entry_at(catalog, path).id, 0, append_name, names, &error));
    g_assert_cmpstr(g_strchomp(names->str), ==, expected);
}

static void assert_query(Catalog *catalog, const char *sql, const char *expected)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    g_assert_cmpint(sqlite3_prepare_v2(catalog_db(catalog), sql, -1, &statement, NULL), ==, 0);
    g_assert_cmpint(sqlite3_step(statement), ==, SQLITE_ROW);
    g_assert_cmpstr((const char *)sqlite3_column_text(statement, 0), ==, expected);
}

/* The offsets of the files below t, fetched `step` at a time. */
static void assert_walk(Fixture *f, TreeOrder order, size_t step, const char *expected)
{
    uint64_t root = entry_at(f->catalog, "t").id;
    uint64_t cursor = root;
    g_autoptr(GArray) blobs = blob_array_new();
    for (size_t asked = 0; blobs->len == asked; asked += step)
        OK(tree_walk(f->catalog, root, order, &cursor, step, blobs, &error));

    g_autoptr(GString) offsets = g_string_new(NULL);
    for (guint i = 0; i < blobs->len; i++)
        g_string_append_printf(offsets, "%d ",
                               (int)g_array_index(blobs, Blob, i).descriptor.offset);
    g_assert_cmpstr(g_strchomp(offsets->str), ==, expected);
}

static void descriptors_round_trip(Fixture *f, const void *)
{
    g_autoptr(GBytes) head = g_bytes_new_static("ab\0", 3);
    BlobValue value = {{100, head, f->data, 7, 50, CODEC_ZSTD, 400, 20, head}};
    begin(f, (TableSettings){.ext = "bin"});
    Value values[] = {{0}, value_blobs(&value, 1)};
    OK(table_writer_put_row(f->table, &(Row){values, 2}, &error));
    commit(f);

    g_auto(Blob) blob = {};
    OK(blob_get(f->catalog, entry_at(f->catalog, "t/0.bin").blob, &blob, &error));
    g_assert_true(descriptor_equal(&blob.descriptor, &value.descriptor));
    g_assert_true(blob.descriptor.object->confined);
    g_assert_cmpstr(blob.descriptor.object->revision, ==, "r1");
    g_assert_cmpint(blob.descriptor.object->mtime, ==, 5);
}

static void each_path_has_its_own_id(Fixture *f, const void *)
{
    begin(f, (TableSettings){});
    put(f, "a", 7);
    commit(f);

    const char *paths[] = {"t/0.jpg", "t/0", ".rowfs/rows/t/0", ".rowfs/rows/t/0.image"};
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        Entry again, entry = entry_at(f->catalog, paths[i]);
        g_assert_true(g_hash_table_add(ids, GSIZE_TO_POINTER(entry.id)));
        g_assert_cmpuint(offset_at(f->catalog, paths[i]), ==, 7);
        OK(tree_get(f->catalog, entry.id, &again, &error));
        g_assert_cmpuint(again.parent, ==, entry.parent);
    }
    assert_listing(f->catalog, "", "t");
    assert_listing(f->catalog, "t", "0.jpg");

    const char *missing[] = {"00", "0.", "0.png", "+0", "1", "99999999999999999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(missing); i++) {
        Entry entry;
        OK(tree_lookup(f->catalog, entry_at(f->catalog, "t").id, missing[i], &entry, &error));
        g_assert_cmpuint(entry.id, ==, 0);
    }
}

static void list_keys_that_clash_lose_no_blob(Fixture *f, const void *)
{
    BlobValue frames[] = {blob_at(f, 1, "a/b"), blob_at(f, 2, "a_b"), blob_at(f, 3, "\"\n")};
    begin(f, (TableSettings){});
    Value values[] = {{0}, {0}, value_blobs(frames, 3)};
    OK(table_writer_put_row(f->table, &(Row){values, 3}, &error));
    OK(writer_set_folder(f->writer, "f", "SELECT frames FROM t", (char *[]){"x{ext}", NULL}, NULL,
                         &error));
    commit(f);

    assert_listing(f->catalog, "t", "0.frames.a_b.jpg 0.frames.a_b~3.jpg 0.frames.\"\n.jpg");
    assert_listing(f->catalog, "f", "x.a_b.jpg x.a_b~0.jpg x.\"\n.jpg");
    g_assert_cmpuint(offset_at(f->catalog, "f/x.a_b~0.jpg"), ==, 2);
    assert_query(f->catalog, "SELECT group_concat(key) FROM t, json_each(frames)", "a/b,a_b,\"\n");
}

static void numbered_files_walk_in_both_orders(Fixture *f, const void *)
{
    const int64_t ids[] = {2, 0, 10, 1, 100, 19, 9, 20, 1000000, 101};
    begin(f, (TableSettings){});
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
        put_with(f, "", (uint64_t)ids[i], (Row){.has_id = true, .id = ids[i]});
    commit(f);

    for (size_t step = 1; step < 12; step++) {
        assert_walk(f, TREE_BY_ID, step, "2 0 10 1 100 19 9 20 1000000 101");
        assert_walk(f, TREE_BY_NAME, step, "0 1 10 100 1000000 101 19 2 20 9");
    }
}

static void nested_files_walk_in_both_orders(Fixture *f, const void *)
{
    const char *paths[] = {"b/z", "a", "b/c/d", "c/e", "b/a"};
    begin(f, (TableSettings){});
    OK(table_writer_put_node(f->table, &(Node){"b/empty", S_IFDIR}, &error));
    OK(table_writer_put_node(f->table, &(Node){"b/link", S_IFLNK, 0, "../a"}, &error));
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        put_with(f, "", i, (Row){.file = &(Node){paths[i], S_IFREG}});
    commit(f);

    for (size_t step = 1; step < 7; step++) {
        assert_walk(f, TREE_BY_ID, step, "0 2 4 1 3");
        assert_walk(f, TREE_BY_NAME, step, "1 4 2 0 3");
    }
    g_assert_cmpuint(offset_at(f->catalog, "t/b/link"), ==, 1);
    Entry entry;
    g_assert_false(tree_resolve(f->catalog, entry_at(f->catalog, "t/b").id, "link", &entry, NULL));
}

static void refresh_keeps_what_is_unchanged(Fixture *f, const void *templates)
{
    begin(f, (TableSettings){.key = "label", .paths = templates});
    put(f, "same", 0);
    put(f, "changed", 1);
    put(f, "gone", 2);
    commit(f);
    Entry same = entry_at(f->catalog, "t/0.jpg");
    Entry changed = entry_at(f->catalog, "t/1.jpg");

    begin(f, (TableSettings){});
    put(f, "new", 3);
    put(f, "changed", 4);
    put(f, "same", 0);
    WriteSummary summary = commit(f);

    g_assert_true(summary.inserted == 1 && summary.updated == 1 && summary.deleted == 1);
    assert_listing(f->catalog, "t", "0.jpg 3.jpg 1.jpg");
    g_assert_cmpuint(entry_at(f->catalog, "t/0.jpg").id, ==, same.id);
    Entry now = entry_at(f->catalog, "t/1.jpg");
    g_assert_cmpuint(now.id, !=, changed.id);
    g_assert_cmpint(now.mtime / NANOS_PER_SECOND, >, changed.mtime / NANOS_PER_SECOND);

    g_autoptr(Table) table = table_get(f->catalog, "t", &error);
    const Column *image = &g_array_index(table->columns, Column, 1);
    g_assert_true(table->row_count == 3 && image->blob_count == 3 && image->blob_bytes == 30);
    g_autoptr(GArray) blobs = blob_array_new();
    OK(blob_list(f->catalog, image->id, same.blob, 10, blobs, &error));
    g_assert_cmpuint(blobs->len, ==, 2);
}

static void readers_stay_at_their_commit(Fixture *f, const void *)
{
    begin(f, (TableSettings){});
    put(f, "old", 1);
    commit(f);
    g_autoptr(CatalogPool) pool = catalog_pool_open(f->path, NULL, &error);
    g_autoptr(PooledCatalog) first = catalog_pool_take(pool, &error);

    begin(f, (TableSettings){.paths = (char *[]){"{label}", NULL}});
    put(f, "new", 2);
    put(f, "newer", 3);
    g_assert_cmpuint(offset_at(first, "t/0.jpg"), ==, 1);
    commit(f);

    g_autoptr(PooledCatalog) second = catalog_pool_take(pool, &error);
    assert_listing(second, "t", "0.jpg");
    g_assert_cmpuint(offset_at(second, "t/0.jpg"), ==, 1);
    assert_query(second, "SELECT group_concat(label) FROM t", "old");
    g_autoptr(Table) table = table_get(second, "t", &error);
    g_assert_cmpuint(table->row_count, ==, 1);
    assert_listing(f->catalog, "t", "new newer");
}

static void a_folder_follows_in_query_order(Fixture *f, const void *)
{
    begin(f, (TableSettings){.key = "label"});
    put(f, "a", 0);
    put(f, "c", 1);
    OK(writer_set_folder(f->writer, "f", "SELECT * FROM t ORDER BY label",
                         (char *[]){"{label}", "label=text/{label}", NULL}, NULL, &error));
    commit(f);
    Entry file = entry_at(f->catalog, "f/a");
    Entry text = entry_at(f->catalog, "f/text/a");
    Entry moved = entry_at(f->catalog, "f/c");

    begin(f, (TableSettings){});
    put(f, "c", 1);
    put(f, "a", 0);
    put(f, "b", 2);
    commit(f);

    assert_listing(f->catalog, "f/text", "a b c");
    g_assert_cmpuint(entry_at(f->catalog, "f/a").id, ==, file.id);
    g_assert_cmpuint(entry_at(f->catalog, "f/text/a").id, ==, text.id);
    g_assert_cmpint(entry_at(f->catalog, "f/c").mtime, ==, moved.mtime);
}

static void a_second_writer_gives_up(Fixture *f, const void *)
{
    for (int has_commit = 0; has_commit < 2; has_commit++) {
        begin(f, (TableSettings){});
        g_autoptr(GError) failure = NULL;
        g_assert_null(writer_begin(f->path, "test", &failure));
        g_assert_true(error_is(failure, ERROR_UNAVAILABLE));
        commit(f);
    }
}

static void no_commit_leaves_no_trace(Fixture *f, const void *)
{
    begin(f, (TableSettings){});
    g_clear_pointer(&f->writer, writer_free);
    g_assert_false(g_file_test(f->path, G_FILE_TEST_EXISTS));

    begin(f, (TableSettings){});
    put(f, "kept", 0);
    commit(f);
    begin(f, (TableSettings){});
    put(f, "dropped", 1);
    g_clear_pointer(&f->writer, writer_free);

    OK(f->writer = writer_begin(f->path, "test", &error));
    OK(writer_table(f->writer, "t", &(TableSettings){}, &error));
    g_assert_cmpint(commit(f).commit, ==, 0);
    assert_query(f->catalog, "SELECT group_concat(label) FROM t", "kept");
}

static void add(const char *name, void (*test)(Fixture *, const void *), const void *data)
{
    g_autofree char *path = g_strconcat("/catalog/", name, NULL);
    g_test_add(path, Fixture, data, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    static const char *const numbered[] = {"{_rowid}{ext}", NULL};
    g_setenv("ROWFS_LOCK_TIMEOUT", "0", true);
    g_test_init(&argc, &argv, NULL);
    add("descriptors-round-trip", descriptors_round_trip, NULL);
    add("each-path-has-its-own-id", each_path_has_its_own_id, NULL);
    add("list-keys-that-clash-lose-no-blob", list_keys_that_clash_lose_no_blob, NULL);
    add("numbered-files-walk-in-both-orders", numbered_files_walk_in_both_orders, NULL);
    add("nested-files-walk-in-both-orders", nested_files_walk_in_both_orders, NULL);
    add("refresh-keeps-unchanged-numbered-files", refresh_keeps_what_is_unchanged, NULL);
    add("refresh-keeps-unchanged-templated-files", refresh_keeps_what_is_unchanged, numbered);
    add("readers-stay-at-their-commit", readers_stay_at_their_commit, NULL);
    add("a-folder-follows-in-query-order", a_folder_follows_in_query_order, NULL);
    add("a-second-writer-gives-up", a_second_writer_gives_up, NULL);
    add("no-commit-leaves-no-trace", no_commit_leaves_no_trace, NULL);
    return g_test_run();
}
