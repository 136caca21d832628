/* An input may name any file or host, so the linker sends the store's ways to them here. */
#include "fuzz.h"

#include "base/error.h"
#include "base/io.h"
#include "base/pool.h"
#include "base/units.h"
#include "store/http/net.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

/* A few bytes of Parquet can rightly stand for billions of rows. A full disk ends those early. */
#define MAX_FILE_SIZE (2 * MIB)

#define MAX_READ (64 * KIB)

static char *sandbox_directory;
static Pool *network;
static Reader *reader;

uint64_t take_number(Bytes *input, size_t size)
{
    Bytes taken = take_bytes(input, size);
    uint64_t number = 0;
    for (size_t i = 0; i < taken.left; i++)
        number |= (uint64_t)taken.next[i] << 8 * i;
    return number;
}

Bytes take_bytes(Bytes *input, size_t size)
{
    Bytes taken = {input->next, MIN(size, input->left)};
    *input = (Bytes){input->next + taken.left, input->left - taken.left};
    return taken;
}

static bool is_outside(const Object *object)
{
    return !g_str_has_prefix(object->uri, sandbox_directory) || strstr(object->uri, "..");
}

typedef struct {
    uint64_t length;
    Sink sink;
} Fetch;

static void send_zeros(void *data)
{
    static const uint8_t zeros[16 * KIB];
    g_autofree Fetch *fetch = data;
    for (uint64_t sent = 0; sent < fetch->length; sent += sizeof zeros)
        fetch->sink.write(fetch->sink.done.data, zeros, MIN(fetch->length - sent, sizeof zeros));
    done_call(fetch->sink.done, NULL);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
typeof(store_fetch) __wrap_store_fetch;
typeof(store_read_local) __wrap_store_read_local, __real_store_read_local;
typeof(store_stat) __wrap_store_stat;
typeof(net_submit) __wrap_net_submit;

void __wrap_store_fetch(Store *, Object *object, uint64_t offset, uint64_t length, Sink sink)
{
    g_assert_true(length > 0 && offset < object->size && length <= object->size - offset);
    pool_push(network, send_zeros, g_memdup2(&(Fetch){length, sink}, sizeof(Fetch)));
}

bool __wrap_store_read_local(Store *store, Object *object, uint64_t offset, size_t length,
                             void *out, GError **error)
{
    return is_outside(object) ? fail(error, ERROR_DENIED, "%s: is out of bounds", object->uri)
                              : __real_store_read_local(store, object, offset, length, out, error);
}

GPtrArray *__wrap_store_stat(Store *, const char *, const char *const *uris, size_t count,
                             GError **)
{
    GPtrArray *objects = object_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(objects, object_new(&(Object){.uri = uris[i], .size = KIB}));
    return objects;
}

/* Should the store gain another way, no request leaves all the same. */
void __wrap_net_submit(Net *, Transfer *)
{
    g_error("a fuzz target tried to send a request");
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void ignore(const char *, GLogLevelFlags, const char *, void *)
{
}

static void sandbox_enter(void)
{
    g_autofree char *directory = g_get_current_dir();
    sandbox_directory = g_strconcat(directory, "/", NULL);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    g_log_set_handler(G_LOG_DOMAIN, G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_WARNING, ignore, NULL);
    signal(SIGXFSZ, SIG_IGN);
    g_assert_no_errno(setrlimit(RLIMIT_FSIZE, &(struct rlimit){MAX_FILE_SIZE, MAX_FILE_SIZE}));

    /* With no disk cache, no input sees what an earlier one left. */
    network = pool_new("network", 1);
    reader = reader_new(&(ReaderOptions){.cache.directory = "/dev/null/cache"});
}

Target *target_start(const char *name)
{
    static const struct {
        const char *name;
        Target *run;
    } targets[] = {
        {"catalog", fuzz_catalog},   {"control", fuzz_control}, {"manifest", fuzz_manifest},
        {"parquet", fuzz_parquet},   {"snappy", fuzz_snappy},   {"tar", fuzz_tar},
        {"template", fuzz_template}, {"zip", fuzz_zip},
    };
    sandbox_enter();
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        if (g_strcmp0(name, targets[i].name) == 0)
            return targets[i].run;
    g_error("there is no fuzz target %s", name);
}

Reader *sandbox_reader(void)
{
    return reader;
}

Object *sandbox_write(const char *name, Bytes content)
{
    static unsigned version;
    g_autofree char *path = g_strconcat(sandbox_directory, name, NULL);
    g_autofree char *etag = g_strdup_printf("\"%u\"", version++);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    g_assert_true(write_all(fd, content.next, content.left));
    return object_new(&(Object){.uri = path, .etag = etag, .size = content.left});
}

bool read_twice(const Descriptor *value, GError **error)
{
    g_assert_true(descriptor_is_valid(value));

    /* SQLite opens such a value's database itself. */
    if (value->codec == CODEC_SQLITE && is_outside(value->object))
        return true;

    size_t length = MIN(value->length, MAX_READ);
    size_t offset = length / 3;
    size_t count = length / 2;
    g_autofree uint8_t *whole = g_malloc(length + 1);
    g_autofree uint8_t *part = g_malloc(count + 1);
    if (!reader_read(reader, &(Read){value, .length = length, .out = whole}, error) ||
        !reader_read(reader, &(Read){value, .offset = offset, .length = count, .out = part}, error))
        return false;
    g_assert_cmpmem(part, count, whole + offset, count);
    return true;
}
