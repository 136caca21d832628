/* task.c - writes tasks as JSON, reads them back, and runs them. */
#include "ops/index/task.h"

#include "base/error.h"
#include "base/json.h"
#include "import/part/part.h"

/* Names need not be UTF-8, as JSON must. */
static json_t *escaped(const char *text)
{
    g_autofree char *ascii = text ? g_strescape(text, NULL) : NULL;
    return ascii ? json_string(ascii) : NULL;
}

static char *unescaped(const char *text)
{
    return text ? g_strcompress(text) : NULL;
}

static char *task_line(const Pending *pending, GError **error)
{
    g_autofree char *options = source_options_to_json(&pending->source->options, error);
    if (!options)
        return NULL;
    const Object *object = pending_object(pending);
    g_autoptr(json_t) json =
        json_pack("{ss so so so* so* sI sI sI sb ss}", "rowfs", PART_MAKER, "uri",
                  escaped(object->uri), "name", escaped(pending_name(pending)), "etag",
                  escaped(object->etag), "revision", escaped(object->revision), "size",
                  (json_int_t)object->size, "mtime", (json_int_t)object->mtime, "ctime",
                  (json_int_t)object->ctime, "confined", object->confined, "options", options);
    return json_dumps(json, JSON_COMPACT);
}

static Object *parse_object(json_t *json)
{
    const char *texts[3] = {NULL};
    json_int_t size, mtime, ctime;
    int confined;
    if (json_unpack(json, "{ss s?s s?s sI sI sI sb}", "uri", &texts[0], "etag", &texts[1],
                    "revision", &texts[2], "size", &size, "mtime", &mtime, "ctime", &ctime,
                    "confined", &confined) != 0 ||
        size < 0)
        return NULL;
    g_autofree char *uri = unescaped(texts[0]);
    g_autofree char *etag = unescaped(texts[1]);
    g_autofree char *revision = unescaped(texts[2]);
    return object_new(&(Object){.uri = uri,
                                .etag = etag,
                                .revision = revision,
                                .size = (uint64_t)size,
                                .mtime = mtime,
                                .ctime = ctime,
                                .confined = confined});
}

Source *task_parse(const char *line, GError **error)
{
    g_autoptr(json_t) json = json_loads(line, 0, NULL);
    const char *maker = json_string_value(json_object_get(json, "rowfs"));
    if (maker && !g_str_equal(maker, PART_MAKER)) {
        fail(error, ERROR_UNSUPPORTED, "is from rowfs %s, and this is %s; all must be the same",
             maker, PART_MAKER);
        return NULL;
    }

    const char *name = json_string_value(json_object_get(json, "name"));
    const char *options = json_string_value(json_object_get(json, "options"));
    g_autoptr(Object) object = maker && name && options ? parse_object(json) : NULL;
    g_autoptr(Source) source = object ? source_parse(object->uri, options) : NULL;
    if (source)
        source->format = format_named(source->options.format);
    if (!source || !source->format) {
        fail(error, ERROR_INVALID, "is not a task, as 'rowfs add --list-tasks' prints them");
        return NULL;
    }
    Listing listing = {object_array_new(), g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(listing.objects, g_steal_pointer(&object));
    g_ptr_array_add(listing.names, unescaped(name));
    source->listing = g_memdup2(&listing, sizeof listing);
    return g_steal_pointer(&source);
}

GPtrArray *tasks_list(const Indexer *indexer, const UpdateRequest *request, GError **error)
{
    g_autoptr(GPtrArray) updates = table_updates_find(indexer, request, &(bool){}, error);
    if (!updates)
        return NULL;
    const GArray *pending = ((const TableUpdate *)updates->pdata[0])->diff.pending;
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < pending->len; i++) {
        const Pending *at = &g_array_index(pending, Pending, i);
        if (!source_has_tasks(at->source))
            continue;
        char *line = task_line(at, error);
        if (!line)
            return NULL;
        g_ptr_array_add(lines, line);
    }
    return g_steal_pointer(&lines);
}

bool tasks_run(const Indexer *indexer, const GPtrArray *tasks, const char *directory,
               GError **error)
{
    /* This process's own, since another machine may be at the same task. */
    g_autofree char *scratch = g_build_filename(directory, ".scan-XXXXXX", NULL);
    if (g_mkdir_with_parents(directory, 0777) != 0 || !g_mkdtemp(scratch))
        return fail_errno(error, "%s", directory);
    g_autoptr(PartStore) store = part_store_open(scratch, "", error);

    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Pending));
    for (size_t i = 0; i < tasks->len; i++)
        g_array_append_val(pending, (Pending){tasks->pdata[i]});
    g_autoptr(GPtrArray) jobs = scan_jobs_new(pending);
    return store && scan_jobs_run(jobs, &(ScanRun){indexer, store, directory}, error);
}
