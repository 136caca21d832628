/* A catalog from anyone. The input is a series of edits to the sample: to its values, which SQLite
 * then stores soundly, or to the bytes of its file. Reading and writing must work or fail. */
#include "fuzz.h"

#include "catalog/db/history.h"
#include "catalog/db/query.h"
#include "catalog/db/table.h"
#include "catalog/provenance/object_info.h"
#include "catalog/sql/functions.h"
#include "catalog/sql/user_sql.h"
#include "catalog/tree/names.h"
#include "catalog/tree/tree.h"
#include "catalog/upkeep/storage.h"
#include "sql/engine.h"

#define MAX_EDITS 16

/* Far more than the sample has: a walk that gets here goes round in circles. */
#define MAX_ENTRIES 5000

typedef enum {
    EDIT_NULL,
    EDIT_SMALL,
    EDIT_LARGE,
    EDIT_ADD,
    EDIT_TEXT,
    EDIT_BLOB,
    EDIT_DELETE,
    EDIT_BYTE,
    EDIT_COUNT,
} Edit;

typedef struct {
    char *table, *name;
} TableColumn;

typedef struct {
    uint64_t offset;
    uint8_t byte;
} Poke;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)

static Bytes sample;
static GArray *fields; /* of TableColumn: every column that the sample stores */

static sqlite3 *open_copy(void)
{
    sqlite3 *db = NULL;
    sqlite3_open(":memory:", &db);
    sqlite3_int64 size = (sqlite3_int64)sample.left;
    sqlite3_deserialize(db, "main", memcpy(sqlite3_malloc64(size), sample.next, size), size, size,
                        SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE);
    return db;
}

static int note_field(void *, int, char **values, char **)
{
    g_array_append_vals(fields, &(TableColumn){g_strdup(values[0]), g_strdup(values[1])}, 1);
    return SQLITE_OK;
}

static void load_sample(void)
{
    g_assert_true(g_file_get_contents(SAMPLE_CATALOG, (char **)&sample.next, &sample.left, NULL));
    fields = g_array_new(false, false, sizeof(TableColumn));
    g_autoptr(sqlite3) db = open_copy();
    sqlite3_exec(db,
                 "SELECT s.name, c.name FROM sqlite_schema s, pragma_table_info(s.name) c "
                 "WHERE s.type = 'table' ORDER BY 1, c.cid",
                 note_field, NULL, NULL);
    g_assert_cmpuint(fields->len, >, 0);
}

static void bind_value(sqlite3_stmt *statement, Edit edit, Bytes *input)
{
    if (edit == EDIT_SMALL || edit == EDIT_ADD) {
        sqlite3_bind_int(statement, 1, (int8_t)take_number(input, 1));
    } else if (edit == EDIT_LARGE) {
        sqlite3_bind_int64(statement, 1, (int64_t)take_number(input, 8));
    } else if (edit == EDIT_TEXT || edit == EDIT_BLOB) {
        Bytes value = take_bytes(input, take_number(input, 2));
        if (edit == EDIT_TEXT)
            sqlite3_bind_text(statement, 1, (const char *)value.next, (int)value.left, NULL);
        else
            sqlite3_bind_blob(statement, 1, value.next, (int)value.left, NULL);
    }
}

/* Edits one row of a field, or with a last number of 128 or more all rows from that one on. */
static void edit_value(sqlite3 *db, Edit edit, Bytes *input)
{
    const TableColumn *field =
        &g_array_index(fields, TableColumn, take_number(input, 1) % fields->len);
    unsigned row = take_number(input, 1);
    g_autoptr(GString) sql = g_string_new(NULL);
    if (edit == EDIT_DELETE)
        append_sql(sql, "DELETE FROM \"%w\"", field->table);
    else
        append_sql(sql, "UPDATE \"%w\" SET \"%w\" = iif(%d, \"%w\" + ?1, ?1)", field->table,
                   field->name, edit == EDIT_ADD, field->name);
    append_sql(sql, " LIMIT %d OFFSET %u %% max(1, (SELECT count(*) FROM \"%w\"))",
               row < 128 ? 1 : -1, row % 128, field->table);

    g_autoptr(sqlite3_stmt) statement = NULL;
    g_assert_cmpint(sqlite3_prepare_v2(db, sql->str, -1, &statement, NULL), ==, SQLITE_OK);
    bind_value(statement, edit, input);
    sqlite3_step(statement);
}

static Object *write_edited(Bytes input)
{
    g_autoptr(sqlite3) db = open_copy();
    Poke pokes[MAX_EDITS];
    size_t poke_count = 0;
    for (int i = 0; i < MAX_EDITS && input.left > 0; i++) {
        Edit edit = take_number(&input, 1) % EDIT_COUNT;
        if (edit != EDIT_BYTE) {
            edit_value(db, edit, &input);
            continue;
        }
        pokes[poke_count].offset = take_number(&input, 3);
        pokes[poke_count++].byte = take_number(&input, 1);
    }
    sqlite3_int64 size = 0;
    uint8_t *file = sqlite3_serialize(db, "main", &size, SQLITE_SERIALIZE_NOCOPY);
    for (size_t i = 0; i < poke_count; i++)
        file[pokes[i].offset % size] = pokes[i].byte;
    return sandbox_write("edited.rowfs", (Bytes){file, size});
}

typedef struct {
    Entry entry;
    char name[NAME_MAX + 1];
} Named;

static bool note_entry(void *found, const char *name, const Entry *entry)
{
    g_assert_true(name_is_valid(name));
    g_assert_true(S_ISREG(entry->mode) || S_ISDIR(entry->mode) || S_ISLNK(entry->mode));
    g_assert_cmpuint(entry->mode & (S_ISUID | S_ISGID | S_ISVTX), ==, 0);
    g_assert_cmpuint(((GArray *)found)->len, <, MAX_ENTRIES);
    Named named = {*entry};
    g_strlcpy(named.name, name, sizeof named.name);
    g_array_append_val(found, named);
    return true;
}

static void use_entry(Catalog *catalog, const Named *named)
{
    const Entry *entry = &named->entry;
    tree_resolve(catalog, entry->parent, named->name, &(Entry){}, NULL);
    tree_get(catalog, entry->id, &(Entry){}, NULL);
    if (S_ISLNK(entry->mode))
        g_free(tree_readlink(catalog, entry->id, NULL));

    g_auto(Blob) blob = {};
    g_auto(BlobOwner) owner = {};
    if (!S_ISREG(entry->mode) || !tree_blob(catalog, entry->id, &blob, NULL))
        return;
    g_assert_nonnull(blob_kind(catalog, &blob));
    blob_owner(catalog, blob.id, &owner, NULL);
    read_twice(&blob.descriptor, NULL);
}

static void list_all(Catalog *catalog)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(Named));
    tree_list(catalog, TREE_ROOT, 0, note_entry, found, NULL);
    tree_list(catalog, TREE_HIDDEN, 0, note_entry, found, NULL);
    for (guint i = 0; i < found->len; i++) {
        Named named = g_array_index(found, Named, i);
        use_entry(catalog, &named);
        if (S_ISDIR(named.entry.mode))
            tree_list(catalog, named.entry.id, 0, note_entry, found, NULL);
    }
}

static void walk(Catalog *catalog, TreeOrder order)
{
    g_autoptr(GArray) blobs = blob_array_new();
    uint64_t cursor = TREE_ROOT;
    for (size_t goal = 8;
         tree_walk(catalog, TREE_ROOT, order, &cursor, 8, blobs, NULL) && blobs->len == goal;
         goal += 8)
        g_assert_cmpuint(goal, <, MAX_ENTRIES);
}

static void run_query(Catalog *catalog, const char *sql)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (!user_sql_prepare(catalog, catalog_db(catalog), sql, &statement, NULL, NULL))
        return;
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        user_sql_vector_width(catalog, statement, i, &(uint32_t){}, NULL);
    for (int rows = 0; sqlite3_step(statement) == SQLITE_ROW; rows++)
        g_assert_cmpint(rows, <, MAX_ENTRIES);
}

static void ignore_change(void *, uint64_t, const char *, uint64_t)
{
}

static void check_uri(void *, const char *uri, uint64_t)
{
    g_assert_nonnull(uri);
}

/* Whether it is found to be sound. */
static bool read_all(const char *path)
{
    g_autoptr(Catalog) catalog = catalog_open(path, NULL);
    if (!catalog)
        return false;

    list_all(catalog);
    walk(catalog, TREE_BY_ID);
    walk(catalog, TREE_BY_NAME);
    run_query(catalog, history_log_sql);
    run_query(catalog, "SELECT *, blob_uri(image), blob_kind(image) FROM pictures");
    run_query(catalog, "SELECT *, blob_target(seen), vector_distance(place, '[1, 2]') FROM notes");
    run_query(catalog, "SELECT * FROM zipped JOIN table_changes('notes', 1) USING (_rowid)");
    catalog_each_object(catalog, check_uri, NULL, NULL);
    bool is_sound = upkeep_check(catalog, true, NULL);

    int64_t newest = catalog_commit(catalog);
    catalog_pin(catalog, 2);
    tree_changes(catalog, newest, ignore_change, NULL, NULL);
    return is_sound;
}

/* No statement stores bytes, which an edited table could send to a bucket. */
static bool write_to(const char *path, unsigned choice)
{
    static const char *const scripts[] = {
        "UPDATE pictures SET label = 2 - label; DELETE FROM pictures WHERE _rowid = 0",
        "UPDATE zipped SET path = 'd/x/' || path; DELETE FROM remote WHERE _rowid = 1",
        "INSERT INTO notes SELECT path, image, data, '[1, 2]' FROM pictures",
        "BEGIN; ALTER TABLE notes ADD more BLOB; DROP TABLE live; CREATE TABLE t (n INT); COMMIT",
    };
    g_autoptr(Engine) engine =
        engine_new(&(EngineOptions){.path = path, .shared_reader = sandbox_reader()});
    return engine_run(engine, scripts[choice % G_N_ELEMENTS(scripts)], NULL);
}

void fuzz_catalog(Bytes input)
{
    if (!fields)
        load_sample();
    unsigned choice = take_number(&input, 1);
    g_autoptr(Object) file = write_edited(input);
    bool works = read_all(file->uri);
    if (choice > 0)
        works &= write_to(file->uri, choice) && read_all(file->uri);
    g_assert_true(works || input.left > 0);
}
