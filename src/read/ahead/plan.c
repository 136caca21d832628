#include "read/ahead/plan.h"

#include "base/error.h"
#include "base/io.h"
#include "base/shared.h"
#include "base/units.h"
#include "catalog/tree/tree.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>

/* How many paths are looked up ahead of the window. Readers may be that far apart, or get that
 * many files from the kernel's cache without a request to the daemon, and the plan still finds
 * them. */
#define HORIZON 16384
#define LINES_AT_ONCE 128
#define BYTES_AT_ONCE (32 * KIB)

typedef struct {
    char *name;
    uint64_t root;
    int spool;
    _Atomic uint64_t size; /* of the spool's whole lines */
    _Atomic uint64_t paths, unknown, passed;

    /* The follower's own. */
    uint64_t looked_up; /* bytes of the spool */
    Stream *stream;
} Plan;

struct Plans {
    const ReadContext *context;
    unsigned rows;
    Done changed;
    GPtrArray *followed; /* the follower's copy of `current` */

    pthread_mutex_t mutex; /* guards `current` and appends; innermost */
    GPtrArray *current;    /* of Plan, oldest first */
};

static void plan_clear(void *data)
{
    Plan *plan = data;
    stream_free(plan->stream);
    close(plan->spool);
    g_free(plan->name);
}

static void *plan_ref(const void *plan, void *)
{
    return shared_ref((void *)plan);
}

static void plan_unref(void *plan)
{
    shared_unref(plan, plan_clear);
}

Plans *plans_new(const ReadContext *context, unsigned rows, Done changed)
{
    Plans *plans = g_new(Plans, 1);
    *plans = (Plans){
        .context = context,
        .rows = rows,
        .changed = changed,
        .followed = g_ptr_array_new(),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .current = g_ptr_array_new_with_free_func(plan_unref),
    };
    return plans;
}

void plans_free(Plans *plans)
{
    g_ptr_array_unref(plans->followed);
    g_ptr_array_unref(plans->current);
    g_free(plans);
}

static Plan *find(const Plans *plans, const char *name)
{
    for (unsigned i = 0; i < plans->current->len; i++) {
        Plan *plan = plans->current->pdata[i];
        if (g_str_equal(plan->name, name))
            return plan;
    }
    return NULL;
}

bool plans_begin(Plans *plans, const char *name, uint64_t root, GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "rowfs-plan-XXXXXX", NULL);
    int spool = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (spool < 0)
        return fail_errno(error, "%s", path);
    unlink(path);

    Plan *plan = shared_new(sizeof(Plan));
    *plan = (Plan){g_strdup(name), root, spool,
                   .stream = stream_new(plans->context, plans->rows, false)};

    g_autoptr(Lock) held = lock(&plans->mutex);
    g_ptr_array_remove(plans->current, find(plans, name));
    if (plans->current->len == MAX_PLANS)
        g_ptr_array_remove_index(plans->current, 0);
    g_ptr_array_add(plans->current, plan);
    return true;
}

static bool append(Plans *plans, const char *name, const char *lines, size_t size, GError **error)
{
    g_autoptr(Lock) held = lock(&plans->mutex);
    Plan *plan = find(plans, name);
    if (!plan)
        return fail(error, ERROR_NOT_FOUND, "plan %s: has given way to newer ones", name);
    if (lseek(plan->spool, (off_t)plan->size, SEEK_SET) < 0 || !write_all(plan->spool, lines, size))
        return fail_errno(error, "plan %s: cannot keep it in %s", name, g_get_tmp_dir());

    for (const char *at = lines; (at = memchr(at, '\n', lines + size - at)); at++)
        plan->paths++;
    plan->size += size;
    return true;
}

bool plans_append(Plans *plans, const char *name, const char *lines, size_t size, GError **error)
{
    if (!append(plans, name, lines, size, error))
        return false;
    done_call(plans->changed, NULL);
    return true;
}

PlanStats plans_stats(Plans *plans)
{
    PlanStats stats = {};
    g_autoptr(Lock) held = lock(&plans->mutex);
    for (unsigned i = 0; i < plans->current->len; i++) {
        const Plan *plan = plans->current->pdata[i];
        stats.paths += plan->paths;
        stats.passed += plan->passed;
        stats.unknown += plan->unknown;
    }
    return stats;
}

bool plans_are_open(Plans *plans)
{
    PlanStats stats = plans_stats(plans);
    return stats.passed + stats.unknown < stats.paths;
}

bool plans_notice(Plans *plans, const ReadEvent *event)
{
    bool expected = false;
    for (unsigned i = 0; i < plans->followed->len; i++) {
        Plan *plan = plans->followed->pdata[i];
        if (stream_notice(plan->stream, event)) {
            stream_run_ahead(plan->stream);
            plan->passed = stream_position(plan->stream);
            expected = true;
        }
    }
    return expected;
}

/* Cuts `<TAB>number` off the end of a line. */
static bool take_number(char *line, uint64_t *number)
{
    char *tab = strrchr(line, '\t');
    if (!tab || !g_ascii_string_to_unsigned(tab + 1, 10, 0, INT64_MAX, number, NULL))
        return false;
    *tab = '\0';
    return true;
}

static bool look_up(Plan *plan, Catalog *catalog, const char *line)
{
    g_autofree char *path = g_strdup(line);
    uint64_t offset = 0;
    uint64_t length = INT64_MAX;
    bool has_range = take_number(path, &length) && take_number(path, &offset);

    Entry entry;
    g_auto(Blob) blob = {};
    if (!tree_resolve(catalog, plan->root, has_range ? path : line, &entry, NULL) ||
        !S_ISREG(entry.mode) || !tree_blob(catalog, entry.id, &blob, NULL))
        return false;

    uint64_t end = blob.descriptor.length;
    if (has_range)
        end = MIN(end, round_up_to_page(MIN(offset + length, end)));
    offset = MIN(offset / PAGE * PAGE, end);
    stream_append(plan->stream, &blob, offset, end - offset);
    return true;
}

static bool advance(Plan *plan, Catalog *catalog)
{
    char text[BYTES_AT_ONCE];
    size_t size = MIN(sizeof text, plan->size - plan->looked_up);
    if (size == 0 || stream_unfetched(plan->stream) >= HORIZON ||
        !read_at(plan->spool, plan->looked_up, size, text))
        return false;

    char *line = text;
    char *end;
    for (int i = 0; i < LINES_AT_ONCE && (end = memchr(line, '\n', text + size - line)); i++) {
        *end = '\0';
        plan->unknown += !look_up(plan, catalog, line);
        line = end + 1;
    }
    plan->looked_up += line > text ? (size_t)(line - text) : size;
    stream_run_ahead(plan->stream);
    return true;
}

bool plans_advance(Plans *plans, Catalog *catalog)
{
    g_autoptr(GPtrArray) before = plans->followed;
    lock(&plans->mutex);
    plans->followed = g_ptr_array_copy(plans->current, plan_ref, NULL);
    unlock(&plans->mutex);

    bool advanced = false;
    for (unsigned i = 0; i < plans->followed->len; i++)
        advanced |= advance(plans->followed->pdata[i], catalog);
    return advanced;
}
