#include "import/scan/references.h"

#include "base/error.h"
#include "import/scan/ext.h"

#include <inttypes.h>
#include <string.h>

/* Past this many targets, all are forgotten: a source with so many objects seldom names one twice.
 */
#define MAX_TARGETS 131072

/* How many values of a batch are read to learn their extension. */
#define SAMPLE_SIZE 8

/* The object that a path or URI stands for. */
typedef struct {
    uint64_t line; /* the first that names it */
    Object *object;
    char *ext; /* of the object's name */
} Target;

struct Resolver {
    ResolverOptions options;
    GHashTable *targets; /* reference to Target */
    bool has_remote;     /* one of them was, or is, on a server */
};

static void target_free(void *data)
{
    Target *target = data;
    g_clear_pointer(&target->object, object_unref);
    g_free(target->ext);
    g_free(target);
}

Resolver *resolver_new(const ResolverOptions *options)
{
    Resolver *resolver = g_new(Resolver, 1);
    *resolver = (Resolver){
        .options = *options,
        .targets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, target_free),
    };
    return resolver;
}

void resolver_free(Resolver *resolver)
{
    g_hash_table_unref(resolver->targets);
    g_free(resolver);
}

bool resolver_wants_many(const Resolver *resolver)
{
    return resolver->has_remote || resolver->options.samples;
}

static bool name_line(const Resolver *resolver, uint64_t line, GError **error)
{
    g_prefix_error(error, "%s %" PRIu64 ": ", resolver->options.noun, line);
    return false;
}

/* Table formats call their files ".blob" whatever is in them. */
static char *ext_of_uri(const char *uri)
{
    size_t length = g_str_has_prefix(uri, "http") ? strcspn(uri, "?#") : strlen(uri);
    g_autofree char *name = g_strndup(uri, length);
    return g_str_has_suffix(name, ".blob") ? NULL : g_strdup(ext_from_name(name));
}

static bool stat_targets(const Resolver *resolver, GPtrArray *uris, GPtrArray *targets,
                         GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) objects = store_stat(resolver->options.store, resolver->options.referrer,
                                              (const char *const *)uris->pdata, uris->len, &cause);
    for (size_t i = 0; i < uris->len; i++) {
        Target *target = targets->pdata[i];
        const char *uri = uris->pdata[i];
        if (objects) {
            target->object = object_ref(objects->pdata[i]);
            target->ext = ext_of_uri(uri);
        } else if (g_str_has_prefix(cause->message, uri) && cause->message[strlen(uri)] == ':') {
            name_line(resolver, target->line, &cause);
            break;
        }
    }
    if (!objects)
        g_propagate_error(error, g_steal_pointer(&cause));
    return objects != NULL;
}

/* Gives each reference that is not null its Target in `found`. */
static bool find_targets(Resolver *resolver, const Reference *references, size_t count,
                         Target **found, GError **error)
{
    g_autoptr(GPtrArray) uris = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    if (g_hash_table_size(resolver->targets) > MAX_TARGETS)
        g_hash_table_remove_all(resolver->targets);

    for (size_t i = 0; i < count; i++) {
        const char *reference = references[i].uri;
        if (!reference || (found[i] = g_hash_table_lookup(resolver->targets, reference)))
            continue;
        const ResolverOptions *options = &resolver->options;
        char *uri = options->confining
                        ? scan_resolve_in_data_set(options->confining, reference, error)
                        : store_resolve(options->store, options->referrer, reference, error);
        if (!uri)
            return name_line(resolver, references[i].line, error);
        resolver->has_remote |= !uri_is_local(uri);
        found[i] = g_new0(Target, 1);
        found[i]->line = references[i].line;
        g_hash_table_insert(resolver->targets, g_strdup(reference), found[i]);
        g_ptr_array_add(uris, uri);
        g_ptr_array_add(unknown, found[i]);
    }
    return uris->len == 0 || stat_targets(resolver, uris, unknown, error);
}

static bool describe(Reference *reference, const Target *target, GError **error)
{
    Object *object = target->object;
    if (reference->offset > object->size)
        return fail(error, ERROR_INVALID,
                    "%s: offset %" PRIu64 " is past the end of its %" PRIu64 " bytes", object->uri,
                    reference->offset, object->size);
    uint64_t rest = object->size - reference->offset;
    uint64_t length = reference->length == TO_THE_END ? rest : reference->length;
    if (length > rest)
        return fail(error, ERROR_INVALID,
                    "%s: offset %" PRIu64 " and length %" PRIu64 " go past the end of its %" PRIu64
                    " bytes",
                    object->uri, reference->offset, length, object->size);

    reference->blob.descriptor = descriptor_of_range(object, reference->offset, length);
    if (length == object->size && target->ext)
        reference->blob.ext = target->ext;
    return true;
}

/* A value's first bytes. They come straight from the store, being too few to be worth caching. */
typedef struct {
    uint8_t bytes[EXT_SNIFF_BYTES];
    size_t count;
    Done done;
} Start;

static void start_write(void *data, const uint8_t *bytes, size_t count)
{
    Start *start = data;
    memcpy(start->bytes + start->count, bytes, count);
    start->count += count;
}

static void start_done(void *data, const GError *error)
{
    done_call(((Start *)data)->done, error);
}

static void start_read(Store *store, const Descriptor *value, Start *start)
{
    size_t length = MIN(sizeof start->bytes, value->length);
    if (!uri_is_local(value->object->uri)) {
        store_fetch(store, value->object, value->offset, length,
                    (Sink){start_write, {start_done, start}});
        return;
    }
    g_autoptr(GError) error = NULL;
    store_read_local(store, value->object, value->offset, length, start->bytes, &error);
    start->count = length;
    start_done(start, error);
}

/* The extension that an even sample of `blobs` agrees on, or NULL. */
static bool sample_ext(Store *store, const GPtrArray *blobs, const char **ext, GError **error)
{
    size_t count = MIN(SAMPLE_SIZE, blobs->len);
    Start starts[SAMPLE_SIZE];
    Latch latch = LATCH_INIT;
    for (size_t i = 0; i < count; i++) {
        const BlobValue *blob = blobs->pdata[i * (blobs->len - 1) / MAX(count - 1, 1)];
        starts[i] = (Start){.done = latch_add(&latch)};
        start_read(store, &blob->descriptor, &starts[i]);
    }
    if (!latch_wait(&latch, error))
        return false;

    for (size_t i = 0; i < count; i++) {
        const char *own = ext_from_bytes(starts[i].bytes, starts[i].count);
        *ext = i == 0 || g_strcmp0(own, *ext) == 0 ? own : NULL;
    }
    return true;
}

static bool fill_in_ext(Resolver *resolver, Reference *references, size_t count, GError **error)
{
    g_autoptr(GPtrArray) blobs = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (references[i].uri && !references[i].blob.ext &&
            references[i].blob.descriptor.length > 0)
            g_ptr_array_add(blobs, &references[i].blob);
    if (blobs->len == 0)
        return true;

    const char *ext = NULL;
    if (!sample_ext(resolver->options.store, blobs, &ext, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (references[i].uri && !references[i].blob.ext)
            references[i].blob.ext = ext;
    resolver->options.samples = ext != NULL;
    return true;
}

bool resolver_resolve(Resolver *resolver, Reference *references, size_t count, GError **error)
{
    g_autofree Target **targets = g_new0(Target *, count);
    if (!find_targets(resolver, references, count, targets, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (targets[i] && !describe(&references[i], targets[i], error))
            return name_line(resolver, references[i].line, error);
    return !resolver->options.samples || fill_in_ext(resolver, references, count, error);
}
