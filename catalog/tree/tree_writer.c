/* Gives each file a free name, and keeps the entries that have not changed. */
#include "catalog/tree/tree_writer.h"

#include "base/units.h"
#include "catalog/tree/entries.h"
#include "catalog/tree/names.h"
#include "catalog/tree/stale_entries.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#define MAX_CACHED_DIRECTORIES 16384
#define SEEN_BYTES (128 * KIB)
#define MAX_WAITING 128

struct TreeWriter {
    Draft *draft;
    const TreeSpec *spec;
    GHashTable *directories; /* maps a clean path to its entry's number */
    GHashTable *last_files; /* maps each directory to its last file, while a folder is made again */
    StaleEntries *stale;    /* set while a whole tree is made again */
    GString *path, *name;
    int64_t first_own; /* the directories from this number on hold only what this writer put */
    uint8_t *seen;     /* a bit for the hash of each name asked for in those */
    bool has_removed;  /* named files, which may have hidden others */
    uint64_t clashes;
    uint64_t renamed, replaced; /* for the user */

    BulkInsert *batch;
    uint64_t waiting[MAX_WAITING]; /* the hashes of the names that may still be in it */
    unsigned waiting_count;
};

TreeWriter *tree_writer_new(Draft *draft, const TreeSpec *spec)
{
    TreeWriter *writer = g_new0(TreeWriter, 1);
    writer->draft = draft;
    writer->spec = spec;
    writer->directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    writer->path = g_string_new(NULL);
    writer->name = g_string_new(NULL);
    writer->first_own = draft->last_entry; /* an entry's children come after it */
    writer->seen = g_malloc0(SEEN_BYTES);
    writer->batch = entries_new_batch(draft->catalog);
    return writer;
}

void tree_writer_free(TreeWriter *writer)
{
    g_hash_table_unref(writer->directories);
    g_clear_pointer(&writer->last_files, g_hash_table_unref);
    g_clear_pointer(&writer->stale, stale_entries_free);
    g_string_free(writer->path, true);
    g_string_free(writer->name, true);
    g_free(writer->seen);
    bulk_insert_free(writer->batch);
    g_free(writer);
}

void tree_writer_forget(TreeWriter *writer)
{
    g_hash_table_remove_all(writer->directories);
}

bool tree_writer_flush(TreeWriter *writer, GError **error)
{
    writer->waiting_count = 0;
    return bulk_insert_flush(writer->batch, error);
}

bool tree_writer_remove_all(TreeWriter *writer, GError **error)
{
    g_assert(!writer->stale && writer->first_own == writer->draft->last_entry);
    if (writer->spec->query)
        writer->last_files = g_hash_table_new(NULL, NULL);
    writer->stale = stale_entries_new(writer->draft, writer->spec);
    return entries_forget_named(writer->draft->catalog, writer->spec, error);
}

bool tree_writer_remove_changed(TreeWriter *writer, GError **error)
{
    tree_writer_forget(writer);
    return tree_writer_flush(writer, error) &&
           entries_remove_changed(writer->draft->catalog, writer->spec, error);
}

bool tree_writer_remove_retiring(TreeWriter *writer, GError **error)
{
    tree_writer_forget(writer);
    writer->has_removed = true;
    return tree_writer_flush(writer, error) &&
           entries_remove_retiring(writer->draft->catalog, writer->spec, error);
}

bool tree_writer_remove_row(TreeWriter *writer, NewEntry *file, GError **error)
{
    Catalog *catalog = writer->draft->catalog;
    tree_writer_forget(writer);
    writer->has_removed = true;
    return tree_writer_flush(writer, error) &&
           entries_read_row(catalog, writer->spec, file, error) &&
           entries_remove_row(catalog, writer->spec, file->row, error);
}

static uint64_t hash_name(int64_t parent, const char *name)
{
    return XXH3_64bits_withSeed(name, strlen(name), (uint64_t)parent);
}

/* Adds an entry with a new id. `prior` is the one that had the name before. */
static bool insert(TreeWriter *writer, const PriorEntry *prior, int64_t parent, const char *name,
                   const NewEntry *entry, GError **error)
{
    if ((prior->is_stale && !entries_remove(writer->draft->catalog, prior->id, error)) ||
        (writer->waiting_count == MAX_WAITING && !tree_writer_flush(writer, error)))
        return false;
    writer->waiting[writer->waiting_count++] = hash_name(parent, name);
    return entries_insert(writer->batch, ++writer->draft->last_entry, writer->spec, parent, name,
                          entry, error);
}

static bool put_back(TreeWriter *writer, const PriorEntry *prior, const NewEntry *entry,
                     GError **error)
{
    if (writer->stale)
        stale_entries_put_back(writer->stale, prior->id);
    bool is_as_it_was = prior->is_stale && prior->row == entry->row &&
                        prior->first_input == entry->first_input &&
                        prior->altered == entry->altered;
    return is_as_it_was || entries_restore(writer->draft->catalog, prior->id, entry, error);
}

/* Finds the entry that last had a name. Each name is looked up here before it is used, so in a new
 * directory one whose hash has not been seen needs no query. */
static bool find(TreeWriter *writer, int64_t parent, const char *name, const char *link,
                 PriorEntry *prior, GError **error)
{
    uint64_t hash = hash_name(parent, name);
    if (parent >= writer->first_own) {
        uint8_t *byte = &writer->seen[hash / CHAR_BIT % SEEN_BYTES];
        uint8_t bit = 1U << hash % CHAR_BIT;
        if (!(*byte & bit)) {
            *byte |= bit;
            *prior = (PriorEntry){};
            return true;
        }
    }
    for (unsigned i = 0; i < writer->waiting_count; i++)
        if (writer->waiting[i] == hash && !tree_writer_flush(writer, error))
            return false;
    if (!entries_find(writer->draft->catalog, parent, name, link, prior, error))
        return false;
    if (prior->live && writer->stale && stale_entries_have(writer->stale, prior->id)) {
        prior->live = false;
        prior->just_removed = prior->is_stale = true;
    }
    return true;
}

/* Finds or makes the directory `wanted`, or where a file has that name, `wanted~1` and so on. */
static bool enter(TreeWriter *writer, const char *wanted, int64_t *directory, GError **error)
{
    PriorEntry prior;
    GString *name = g_string_assign(writer->name, wanted);
    unsigned attempt = 0;
    while (true) {
        if (!find(writer, *directory, name->str, NULL, &prior, error))
            return false;
        if (!prior.live || S_ISDIR(prior.mode))
            break;
        char tag[16];
        g_snprintf(tag, sizeof tag, "~%u", ++attempt);
        name_add_tag(g_string_assign(name, wanted), tag);
    }

    NewEntry made = {.mode = MODE_DIRECTORY, .mtime = writer->draft->time};
    int64_t parent = *directory;
    *directory = prior.id;
    if (prior.live)
        return true;
    writer->renamed += attempt > 0;
    if (prior.just_removed && S_ISDIR(prior.mode))
        return put_back(writer, &prior, &made, error);
    *directory = writer->draft->last_entry + 1;
    return insert(writer, &prior, parent, name->str, &made, error);
}

/* `path` is clean, and is changed only for the time of the call. */
static bool find_directory(TreeWriter *writer, char *path, int64_t *directory, GError **error)
{
    *directory = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(writer->directories, path));
    if (*directory)
        return true;

    *directory = writer->spec->top;
    char *slash = strrchr(path, '/');
    if (slash) {
        *slash = '\0';
        bool found = find_directory(writer, path, directory, error);
        *slash = '/';
        if (!found)
            return false;
    }
    if (!enter(writer, slash ? slash + 1 : path, directory, error))
        return false;
    if (g_hash_table_size(writer->directories) == MAX_CACHED_DIRECTORIES)
        tree_writer_forget(writer);
    g_hash_table_insert(writer->directories, g_strdup(path), GSIZE_TO_POINTER(*directory));
    return true;
}

/* A folder lists in its query's order, so a file that has come to follow a newer one is new too. */
static bool keeps_order(TreeWriter *writer, int64_t parent, int64_t id)
{
    if (!writer->last_files)
        return true;
    void *key = GSIZE_TO_POINTER(parent);
    if ((size_t)id < GPOINTER_TO_SIZE(g_hash_table_lookup(writer->last_files, key)))
        return false;
    g_hash_table_insert(writer->last_files, key, GSIZE_TO_POINTER(id));
    return true;
}

/* A new value is later than the one it replaces, or tools that compare times would miss it. */
static int64_t choose_mtime(TreeWriter *writer, const NewEntry *file, const PriorEntry *prior,
                            bool same)
{
    if (file->first_input) {
        bool stale = S_ISREG(file->mode) && S_ISREG(prior->mode) && file->mtime <= prior->mtime;
        if (!stale)
            return file->mtime;
        return same ? prior->mtime
                    : MIN(prior->mtime, INT64_MAX - NANOS_PER_SECOND) + NANOS_PER_SECOND;
    }
    if (!prior->id)
        return writer->draft->time;
    return same ? prior->mtime : draft_time_after(writer->draft, prior->mtime);
}

/* Takes a name that is free. */
static bool occupy(TreeWriter *writer, int64_t parent, const char *name, NewEntry file,
                   const PriorEntry *prior, GError **error)
{
    Catalog *catalog = writer->draft->catalog;
    bool is_text = S_ISREG(file.mode) && !file.blob;
    bool same = prior->id && prior->same_link && prior->blob == file.blob;
    if (is_text && !entries_has_text(catalog, prior, &file, &same, error))
        return false;

    /* Only a table's files are found by their rows. A folder's may be places, which shift. */
    if (writer->spec->query)
        file.row = 0;
    file.mtime = choose_mtime(writer, &file, prior, same);
    if (same && prior->just_removed && prior->mode == file.mode && prior->mtime == file.mtime &&
        keeps_order(writer, parent, prior->id))
        return put_back(writer, prior, &file, error);

    if (is_text) {
        file.blob = ++writer->draft->last_text;
        if (!entries_insert_text(catalog, &file, error))
            return false;
    }
    keeps_order(writer, parent, writer->draft->last_entry + 1);
    return insert(writer, prior, parent, name, &file, error);
}

/* Makes another name for a file whose own is taken. The row's id is nearly always enough. On a
 * second try a counter is added. */
static void tag_name(TreeWriter *writer, const char *wanted, int64_t row, bool again)
{
    char tag[48];
    if (again)
        g_snprintf(tag, sizeof tag, "~%" PRId64 "-%" PRIu64, row, ++writer->clashes);
    else
        g_snprintf(tag, sizeof tag, "~%" PRId64, row);
    name_add_tag(g_string_assign(writer->name, wanted), tag);
}

/* A directory that has been emptied gives up its name. */
static bool find_for_file(TreeWriter *writer, int64_t parent, const char *name, const char *link,
                          PriorEntry *prior, GError **error)
{
    if (!find(writer, parent, name, link, prior, error))
        return false;
    return !prior->live || !S_ISDIR(prior->mode) ||
           (tree_writer_flush(writer, error) &&
            entries_prune(writer->draft->catalog, prior->id, error) &&
            find(writer, parent, name, link, prior, error));
}

static bool put_in(TreeWriter *writer, int64_t parent, const char *wanted, NewEntry file,
                   GError **error)
{
    Catalog *catalog = writer->draft->catalog;
    const char *name = wanted;
    PriorEntry prior;
    while (true) {
        if (!find_for_file(writer, parent, name, file.link, &prior, error))
            return false;
        if (!prior.live)
            break;

        if (file.first_input && prior.first_input && !file.altered && !prior.altered) {
            writer->replaced++;
            if (prior.first_input > file.first_input)
                return entries_insert_hidden(catalog, writer->spec, parent, name, &file, error);
            if (!entries_hide(catalog, &prior, error))
                return false;
        } else {
            tag_name(writer, wanted, file.row, name != wanted);
            name = writer->name->str;
            file.altered = true;
        }
    }
    writer->renamed += file.altered;
    return occupy(writer, parent, name, file, &prior, error);
}

bool tree_writer_put(TreeWriter *writer, const NewEntry *entry, GError **error)
{
    /* Moved nearer the top, a link could come to lead out of the tree. */
    if (entry->link && strlen(entry->path) >= MAX_DIRECTORY_PATH)
        return fail(error, ERROR_UNSUPPORTED, "%.60s...: a symbolic link's path is over %d bytes",
                    entry->path, MAX_DIRECTORY_PATH - 1);

    NewEntry clean = *entry;
    clean.mode = mode_made_safe(clean.mode);
    clean.altered |= name_clean_path(clean.path, writer->path);
    char *path = writer->path->str;
    int64_t directory = writer->spec->top;

    if (S_ISDIR(clean.mode)) {
        writer->renamed += clean.altered;
        return !path[0] ||
               (find_directory(writer, path, &directory, error) &&
                tree_writer_flush(writer, error) &&
                entries_keep_directory(writer->draft->catalog, directory, &clean, error));
    }
    clean.altered |= !path[0];
    char *slash = strrchr(path, '/');
    if (!slash)
        return put_in(writer, directory, path[0] ? path : "_", clean, error);
    *slash = '\0';
    return find_directory(writer, path, &directory, error) &&
           put_in(writer, directory, slash + 1, clean, error);
}

static bool unhide(TreeWriter *writer, GError **error)
{
    Catalog *catalog = writer->draft->catalog;
    g_auto(Query) query = entries_query_uncovered(catalog, writer->spec);
    while (query_next(&query)) {
        NewEntry file = {
            .mode = (mode_t)query_int(&query, 3),
            .size = (uint64_t)query_int(&query, 4),
            .mtime = query_int(&query, 5),
            .blob = query_int(&query, 6),
            .row = query_int(&query, 7),
            .first_input = query_int(&query, 8),
            .link = query_text(&query, 9),
        };
        if (!query_run(catalog, "DELETE FROM rowfs_hidden WHERE id = ?2",
                       ARGS(arg_int(query_int(&query, 0))), error) ||
            !put_in(writer, query_int(&query, 1), query_text(&query, 2), file, error))
            return false;
    }
    return query_ok(&query, error) && tree_writer_flush(writer, error);
}

bool tree_writer_finish(TreeWriter *writer, GError **error)
{
    if (!tree_writer_flush(writer, error) ||
        (writer->stale && !stale_entries_remove(writer->stale, error)))
        return false;
    const char *name = writer->spec->name;
    if (writer->replaced)
        g_message("%s: %" PRIu64 " %s replaced by a later one of the same name", name,
                  writer->replaced, writer->replaced == 1 ? "file was" : "files were");
    if (writer->has_removed &&
        (!entries_prune(writer->draft->catalog, 0, error) || !unhide(writer, error)))
        return false;
    names_report_changed(name, writer->renamed);
    return true;
}
