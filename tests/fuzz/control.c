/* The control channel of a mount of the sample catalog. The input is a series of questions, with
 * reads between them for the plans to follow. */
#include "fuzz.h"

#include "catalog/tree/tree.h"
#include "mount/control_server.h"

#define MAX_STEPS 32

/* In place of an operation: read a file. */
#define STEP_READ 0xff

static CatalogPool *catalogs;
static GArray *entries; /* of uint64_t: all that the sample has */

static bool note_entry(void *, const char *, const Entry *entry)
{
    g_array_append_vals(entries, &entry->id, 1);
    return true;
}

static void open_sample(void)
{
    catalogs = catalog_pool_open(SAMPLE_CATALOG, NULL, NULL);
    g_assert_nonnull(catalogs);
    entries = g_array_new(false, false, sizeof(uint64_t));
    g_array_append_vals(entries, (uint64_t[]){TREE_ROOT, TREE_HIDDEN}, 2);
    g_autoptr(PooledCatalog) catalog = catalog_pool_take(catalogs, NULL);
    for (guint i = 0; i < entries->len; i++)
        tree_list(catalog, g_array_index(entries, uint64_t, i), 0, note_entry, NULL, NULL);
}

/* Ids are sparse, so a small number stands for one that exists. */
static uint64_t entry_for(uint64_t number)
{
    return number < entries->len ? g_array_index(entries, uint64_t, number) : number;
}

static void read_file(Filesystem *fs, uint64_t entry)
{
    g_auto(Blob) blob = {};
    g_autoptr(PooledCatalog) catalog = catalog_pool_take(catalogs, NULL);
    uint8_t start[4096];
    if (tree_blob(catalog, entry, &blob, NULL))
        blob_reader_read(fs->blobs,
                         &(BlobRead){&blob, 0, MIN(blob.descriptor.length, sizeof start), start},
                         NULL);
}

/* The body starts with the part of a plan's name that matters, and goes on after the name. */
static void fill(ControlMessage *message, Bytes body)
{
    bool is_plan =
        message->operation == CONTROL_PLAN_BEGIN || message->operation == CONTROL_PLAN_APPEND;
    char *start = message->plan.name;
    if (is_plan) {
        memset(start, (int)take_number(&body, 1), CONTROL_NAME_SIZE);
        start += CONTROL_NAME_SIZE;
    }
    memcpy(start, body.next, MIN(body.left, (uintptr_t)(message + 1) - (uintptr_t)start));
    for (size_t i = 0; message->operation == CONTROL_WARM_START && i < body.left / 8; i++)
        if (i < CONTROL_MAX_ENTRIES)
            message->warm.entries[i] = entry_for(message->warm.entries[i]);
}

void fuzz_control(Bytes input)
{
    if (!catalogs)
        open_sample();
    PooledCatalog *catalog = catalog_pool_take(catalogs, NULL);
    g_autoptr(BlobReader) blobs =
        blob_reader_new(sandbox_reader(), catalogs, catalog, GUESSING_DEFAULT, NULL);
    catalog_pool_return(catalog);
    Filesystem fs = {.reader = sandbox_reader(),
                     .catalogs = catalogs,
                     .blobs = blobs,
                     .mutex = PTHREAD_MUTEX_INITIALIZER};
    ControlServer *server = control_server_new(&fs);

    for (int step = 0; step < MAX_STEPS && input.left > 0; step++) {
        ControlMessage message = {.operation = take_number(&input, 1)};
        uint64_t entry = entry_for(take_number(&input, 1));
        if (message.operation == STEP_READ) {
            read_file(&fs, entry);
            continue;
        }
        fill(&message, take_bytes(&input, take_number(&input, 2)));
        control_server_answer(server, entry, &message);
        if (message.failed)
            g_assert_nonnull(memchr(message.failure.message + 1, '\0', CONTROL_TEXT_SIZE - 1));
    }
    control_server_free(server);
}
