#include "catalog/tree/tree_writer.h"

#include "base/units.h"
#include "catalog/tree/entries.h"
#include "catalog/tree/leftovers.h"
#include "catalog/tree/names.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#define MAX_CACHED_DIRECTORIES 16384
#define SEEN_BYTES (128 * KIB)
#define MAX_WAITING 128

struct TreeWriter {
    Draft *draft;
    const TreeSpec *shape;
    GHashTable *directories; /* clean path to entry number */
    GHashTable *last_files;  /* directory to its last file, where a folder is made again */
    Leftovers *leftovers;    /* where any tree is */
    GString *path, *name;
    int64_t first_own; /* the directories from this number on hold only what this placer put */
    uint8_t *seen;     /* a bit for the hash of each name asked for in those */
    bool has_removed;  /* named files, which may have hidden others */
    uint64_t clashes;
    uint64_t renamed, replaced; /* for the user */

    BulkInsert *batch;
    uint64_t waiting[MAX_WAITING]; /* the hashes of the names that may still be in it */
    unsigned waiting_count;
};

TreeWriter *tree_writer_new(Draft *draft, const TreeSpec *shape)
{
    TreeWriter *placer = g_new0(TreeWriter, 1);
    placer->draft = draft;
    placer->shape = shape;
    placer->directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    placer->path = g_string_new(NULL);
    placer->name = g_string_new(NULL);
    placer->first_own = draft->last_entry; /* an entry's children come after it */
    placer->seen = g_malloc0(SEEN_BYTES);
    placer->batch = entries_new_batch(draft->catalog);
    return placer;
}

void tree_writer_free(TreeWriter *placer)
{
    g_hash_table_unref(placer->directories);
    g_clear_pointer(&placer->last_files, g_hash_table_unref);
    g_clear_pointer(&placer->leftovers, leftovers_free);
    g_string_free(placer->path, true);
    g_string_free(placer->name, true);
    g_free(placer->seen);
    bulk_insert_free(placer->batch);
    g_free(placer);
}

void tree_writer_forget(TreeWriter *placer)
{
    g_hash_table_remove_all(placer->directories);
}

bool tree_writer_flush(TreeWriter *placer, GError **error)
{
    placer->waiting_count = 0;
    return bulk_insert_flush(placer->batch, error);
}

bool tree_writer_remove_all(TreeWriter *placer, GError **error)
{
    g_assert(!placer->leftovers && placer->first_own == placer->draft->last_entry);
    if (placer->shape->query)
        placer->last_files = g_hash_table_new(NULL, NULL);
    placer->leftovers = leftovers_new(placer->draft, placer->shape);
    return entries_forget_origins(placer->draft->catalog, placer->shape, error);
}

bool tree_writer_remove_changed(TreeWriter *placer, GError **error)
{
    tree_writer_forget(placer);
    return tree_writer_flush(placer, error) &&
           entries_remove_changed(placer->draft->catalog, placer->shape, error);
}

bool tree_writer_remove_retiring(TreeWriter *placer, GError **error)
{
    tree_writer_forget(placer);
    placer->has_removed = true;
    return tree_writer_flush(placer, error) &&
           entries_remove_retiring(placer->draft->catalog, placer->shape, error);
}

bool tree_writer_remove_row(TreeWriter *placer, Placement *file, GError **error)
{
    Catalog *catalog = placer->draft->catalog;
    tree_writer_forget(placer);
    placer->has_removed = true;
    return tree_writer_flush(placer, error) &&
           entries_read_row(catalog, placer->shape, file, error) &&
           entries_remove_row(catalog, placer->shape, file->row, error);
}

static uint64_t hash_name(int64_t parent, const char *name)
{
    return XXH3_64bits_withSeed(name, strlen(name), (uint64_t)parent);
}

/* Under a new id, in the slot of its name. */
static bool insert(TreeWriter *placer, const Slot *slot, int64_t parent, const char *name,
                   const Placement *placement, GError **error)
{
    if ((slot->is_leftover && !entries_remove(placer->draft->catalog, slot->id, error)) ||
        (placer->waiting_count == MAX_WAITING && !tree_writer_flush(placer, error)))
        return false;
    placer->waiting[placer->waiting_count++] = hash_name(parent, name);
    return entries_insert(placer->batch, ++placer->draft->last_entry, placer->shape, parent, name,
                          placement, error);
}

static bool put_back(TreeWriter *placer, const Slot *slot, const Placement *placement,
                     GError **error)
{
    if (placer->leftovers)
        leftovers_put_back(placer->leftovers, slot->id);
    bool is_as_it_was = slot->is_leftover && slot->row == placement->row &&
                        slot->origin == placement->origin && slot->altered == placement->altered;
    return is_as_it_was || entries_restore(placer->draft->catalog, slot->id, placement, error);
}

/* Every name is asked for before it is taken. So in a new tree, most need no query. */
static bool find(TreeWriter *placer, int64_t parent, const char *name, const char *link, Slot *slot,
                 GError **error)
{
    uint64_t hash = hash_name(parent, name);
    if (parent >= placer->first_own) {
        uint8_t *byte = &placer->seen[hash / CHAR_BIT % SEEN_BYTES];
        uint8_t bit = 1U << hash % CHAR_BIT;
        if (!(*byte & bit)) {
            *byte |= bit;
            *slot = (Slot){};
            return true;
        }
    }
    for (unsigned i = 0; i < placer->waiting_count; i++)
        if (placer->waiting[i] == hash && !tree_writer_flush(placer, error))
            return false;
    if (!entries_find(placer->draft->catalog, parent, name, link, slot, error))
        return false;
    if (slot->live && placer->leftovers && leftovers_have(placer->leftovers, slot->id)) {
        slot->live = false;
        slot->just_removed = slot->is_leftover = true;
    }
    return true;
}

/* Finds or makes the directory `wanted`, or where a file has that name, `wanted~1` and so on. */
static bool enter(TreeWriter *placer, const char *wanted, int64_t *directory, GError **error)
{
    Slot slot;
    GString *name = g_string_assign(placer->name, wanted);
    unsigned attempt = 0;
    while (true) {
        if (!find(placer, *directory, name->str, NULL, &slot, error))
            return false;
        if (!slot.live || S_ISDIR(slot.mode))
            break;
        char tag[16];
        g_snprintf(tag, sizeof tag, "~%u", ++attempt);
        name_add_tag(g_string_assign(name, wanted), tag);
    }

    Placement made = {.mode = MODE_DIRECTORY, .mtime = placer->draft->time};
    int64_t parent = *directory;
    *directory = slot.id;
    if (slot.live)
        return true;
    placer->renamed += attempt > 0;
    if (slot.just_removed && S_ISDIR(slot.mode))
        return put_back(placer, &slot, &made, error);
    *directory = placer->draft->last_entry + 1;
    return insert(placer, &slot, parent, name->str, &made, error);
}

/* `path` is clean, and is changed only for the time of the call. */
static bool find_directory(TreeWriter *placer, char *path, int64_t *directory, GError **error)
{
    *directory = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(placer->directories, path));
    if (*directory)
        return true;

    *directory = placer->shape->top;
    char *slash = strrchr(path, '/');
    if (slash) {
        *slash = '\0';
        bool found = find_directory(placer, path, directory, error);
        *slash = '/';
        if (!found)
            return false;
    }
    if (!enter(placer, slash ? slash + 1 : path, directory, error))
        return false;
    if (g_hash_table_size(placer->directories) == MAX_CACHED_DIRECTORIES)
        tree_writer_forget(placer);
    g_hash_table_insert(placer->directories, g_strdup(path), GSIZE_TO_POINTER(*directory));
    return true;
}

/* A folder lists in its query's order, so a file that has come to follow a newer one is new too. */
static bool keeps_order(TreeWriter *placer, int64_t parent, int64_t id)
{
    if (!placer->last_files)
        return true;
    void *key = GSIZE_TO_POINTER(parent);
    if ((size_t)id < GPOINTER_TO_SIZE(g_hash_table_lookup(placer->last_files, key)))
        return false;
    g_hash_table_insert(placer->last_files, key, GSIZE_TO_POINTER(id));
    return true;
}

/* A new value is later than the one it replaces, or tools that compare times would miss it. */
static int64_t choose_mtime(TreeWriter *placer, const Placement *file, const Slot *slot, bool same)
{
    if (file->origin) {
        bool stale = S_ISREG(file->mode) && S_ISREG(slot->mode) && file->mtime <= slot->mtime;
        if (!stale)
            return file->mtime;
        return same ? slot->mtime
                    : MIN(slot->mtime, INT64_MAX - NANOS_PER_SECOND) + NANOS_PER_SECOND;
    }
    if (!slot->id)
        return placer->draft->time;
    return same ? slot->mtime : draft_time_after(placer->draft, slot->mtime);
}

/* Takes a name that is free. */
static bool occupy(TreeWriter *placer, int64_t parent, const char *name, Placement file,
                   const Slot *slot, GError **error)
{
    Catalog *catalog = placer->draft->catalog;
    bool is_text = S_ISREG(file.mode) && !file.blob;
    bool same = slot->id && slot->same_link && slot->blob == file.blob;
    if (is_text && !entries_has_text(catalog, slot, &file, &same, error))
        return false;

    /* Only a table's files are found by their rows. A folder's may be places, which shift. */
    if (placer->shape->query)
        file.row = 0;
    file.mtime = choose_mtime(placer, &file, slot, same);
    if (same && slot->just_removed && slot->mode == file.mode && slot->mtime == file.mtime &&
        keeps_order(placer, parent, slot->id))
        return put_back(placer, slot, &file, error);

    if (is_text) {
        file.blob = ++placer->draft->last_text;
        if (!entries_insert_text(catalog, &file, error))
            return false;
    }
    keeps_order(placer, parent, placer->draft->last_entry + 1);
    return insert(placer, slot, parent, name, &file, error);
}

/* The row's number is nearly always enough; the count makes sure, without trying each in turn. */
static void tag_name(TreeWriter *placer, const char *wanted, int64_t row, bool again)
{
    char tag[48];
    if (again)
        g_snprintf(tag, sizeof tag, "~%" PRId64 "-%" PRIu64, row, ++placer->clashes);
    else
        g_snprintf(tag, sizeof tag, "~%" PRId64, row);
    name_add_tag(g_string_assign(placer->name, wanted), tag);
}

/* A directory that has been emptied gives up its name. */
static bool find_for_file(TreeWriter *placer, int64_t parent, const char *name, const char *link,
                          Slot *slot, GError **error)
{
    if (!find(placer, parent, name, link, slot, error))
        return false;
    return !slot->live || !S_ISDIR(slot->mode) ||
           (tree_writer_flush(placer, error) &&
            entries_prune(placer->draft->catalog, slot->id, error) &&
            find(placer, parent, name, link, slot, error));
}

static bool put_in(TreeWriter *placer, int64_t parent, const char *wanted, Placement file,
                   GError **error)
{
    Catalog *catalog = placer->draft->catalog;
    const char *name = wanted;
    Slot slot;
    while (true) {
        if (!find_for_file(placer, parent, name, file.link, &slot, error))
            return false;
        if (!slot.live)
            break;

        if (file.origin && slot.origin && !file.altered && !slot.altered) {
            placer->replaced++;
            if (slot.origin > file.origin)
                return entries_insert_hidden(catalog, placer->shape, parent, name, &file, error);
            if (!entries_hide(catalog, &slot, error))
                return false;
        } else {
            tag_name(placer, wanted, file.row, name != wanted);
            name = placer->name->str;
            file.altered = true;
        }
    }
    placer->renamed += file.altered;
    return occupy(placer, parent, name, file, &slot, error);
}

bool tree_writer_put(TreeWriter *placer, const Placement *placement, GError **error)
{
    /* Moved nearer the top, a link could come to lead out of the tree. */
    if (placement->link && strlen(placement->path) >= MAX_DIRECTORY_PATH)
        return fail(error, ERROR_UNSUPPORTED, "%.60s...: a symbolic link's path is over %d bytes",
                    placement->path, MAX_DIRECTORY_PATH - 1);

    Placement clean = *placement;
    clean.mode = mode_made_safe(clean.mode);
    clean.altered |= name_clean_path(clean.path, placer->path);
    char *path = placer->path->str;
    int64_t directory = placer->shape->top;

    if (S_ISDIR(clean.mode)) {
        placer->renamed += clean.altered;
        return !path[0] ||
               (find_directory(placer, path, &directory, error) &&
                tree_writer_flush(placer, error) &&
                entries_keep_directory(placer->draft->catalog, directory, &clean, error));
    }
    clean.altered |= !path[0];
    char *slash = strrchr(path, '/');
    if (!slash)
        return put_in(placer, directory, path[0] ? path : "_", clean, error);
    *slash = '\0';
    return find_directory(placer, path, &directory, error) &&
           put_in(placer, directory, slash + 1, clean, error);
}

static bool unhide(TreeWriter *placer, GError **error)
{
    Catalog *catalog = placer->draft->catalog;
    g_auto(Query) query = entries_query_uncovered(catalog, placer->shape);
    while (query_next(&query)) {
        Placement file = {
            .mode = (mode_t)query_int(&query, 3),
            .size = (uint64_t)query_int(&query, 4),
            .mtime = query_int(&query, 5),
            .blob = query_int(&query, 6),
            .row = query_int(&query, 7),
            .origin = query_int(&query, 8),
            .link = query_text(&query, 9),
        };
        if (!query_run(catalog, "DELETE FROM rowfs_hidden WHERE id = ?2",
                       ARGS(arg_int(query_int(&query, 0))), error) ||
            !put_in(placer, query_int(&query, 1), query_text(&query, 2), file, error))
            return false;
    }
    return query_ok(&query, error) && tree_writer_flush(placer, error);
}

bool tree_writer_finish(TreeWriter *placer, GError **error)
{
    if (!tree_writer_flush(placer, error) ||
        (placer->leftovers && !leftovers_remove(placer->leftovers, error)))
        return false;
    const char *name = placer->shape->name;
    if (placer->replaced)
        g_message("%s: %" PRIu64 " %s replaced by a later one of the same name", name,
                  placer->replaced, placer->replaced == 1 ? "file was" : "files were");
    if (placer->has_removed &&
        (!entries_prune(placer->draft->catalog, 0, error) || !unhide(placer, error)))
        return false;
    names_report_changed(name, placer->renamed);
    return true;
}
