#include "ops/index/task.h"

#include "base/error.h"
#include "base/json.h"
#include "import/part/part.h"

/* Parts pass only between builds that agree on this. */
#define MAKER PACKAGE_VERSION "-" G_STRINGIFY(PART_VERSION) "-" G_STRINGIFY(G_BYTE_ORDER)

bool source_has_tasks(const Source *source)
{
    return source->format != &format_files && !source->lake;
}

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

char *task_line(const Pending *pending, GError **error)
{
    g_autofree char *options = source_options_to_json(&pending->source->options, error);
    if (!options)
        return NULL;
    const Object *object = pending_object(pending);
    g_autoptr(json_t) json =
        json_pack("{ss so so so* so* sI sI sb ss}", "rowfs", MAKER, "uri", escaped(object->uri),
                  "name", escaped(pending_name(pending)), "etag", escaped(object->etag), "revision",
                  escaped(object->revision), "size", (json_int_t)object->size, "mtime",
                  (json_int_t)object->mtime, "confined", object->confined, "options", options);
    return json_dumps(json, JSON_COMPACT);
}

static Object *parse_object(json_t *json)
{
    const char *texts[3] = {NULL};
    json_int_t size;
    json_int_t mtime;
    int confined;
    if (json_unpack(json, "{ss s?s s?s sI sI sb}", "uri", &texts[0], "etag", &texts[1], "revision",
                    &texts[2], "size", &size, "mtime", &mtime, "confined", &confined) != 0 ||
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
                                .confined = confined});
}

Task *task_parse(const char *line, GError **error)
{
    g_autoptr(json_t) json = json_loads(line, 0, NULL);
    const char *maker = json_string_value(json_object_get(json, "rowfs"));
    if (maker && !g_str_equal(maker, MAKER)) {
        fail(error, ERROR_UNSUPPORTED, "is from rowfs %s, and this is %s; all must be the same",
             maker, MAKER);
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
    Task task = {g_steal_pointer(&source), g_steal_pointer(&object), unescaped(name),
                 g_strdup(line)};
    return g_memdup2(&task, sizeof task);
}

void task_free(Task *task)
{
    source_free(task->source);
    object_unref(task->object);
    g_free(task->name);
    g_free(task->line);
    g_free(task);
}

static GPtrArray *lines_of(const GArray *pending, GError **error)
{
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

GPtrArray *tasks_list(const Indexer *indexer, const char *catalog, const char *table,
                      char *const *sources, const SourceOptions *options, GError **error)
{
    Store *store = reader_store(indexer->reader);
    g_autoptr(GPtrArray) listed = sources_resolve(store, sources, options, error);

    /* A commit is begun and given up, so that what it would refuse is refused before any scan. */
    g_autoptr(Writer) writer = listed ? writer_begin(catalog, "add", error) : NULL;
    TableSettings settings = {options->key, options->paths, options->ext};
    if (!writer || !writer_table(writer, table, &settings, error) ||
        !sources_list(indexer, catalog, listed, error) || !sources_are_present(listed, error))
        return NULL;

    g_auto(Diff) diff = {};
    g_autoptr(Table) known = table_get(writer_catalog(writer), table, error);
    if (!known ||
        !diff_sources(store, writer_catalog(writer), known->id, listed, DIFF_ADD, &diff, error))
        return NULL;
    return lines_of(diff.pending, error);
}
