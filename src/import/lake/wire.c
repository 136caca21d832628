#include "import/lake/wire.h"

#include "base/error.h"

#include <errno.h>
#include <sys/socket.h>

typedef struct {
    uint64_t head, body;
} Sizes;

void message_clear(Message *message)
{
    g_clear_pointer(&message->head, json_decref);
    g_clear_pointer(&message->body, g_free);
}

static void send_parts(int channel, const struct msghdr *parts)
{
    while (sendmsg(channel, parts, MSG_NOSIGNAL) < 0 && errno == EINTR)
        continue;
}

void wire_send(int channel, const json_t *head)
{
    g_autofree char *text = json_dumps(head, JSON_COMPACT);
    Sizes sizes = {strlen(text), 0};
    struct iovec parts[] = {{&sizes, sizeof sizes}, {text, sizes.head}};
    send_parts(channel, &(struct msghdr){.msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts)});
}

void wire_send_channel(int control, uint64_t number, int channel)
{
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof channel)] = {};
    struct msghdr parts = {
        .msg_iov = &(struct iovec){&number, sizeof number},
        .msg_iovlen = 1,
        .msg_control = rights,
        .msg_controllen = sizeof rights,
    };
    struct cmsghdr *header = CMSG_FIRSTHDR(&parts);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof channel), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &channel, sizeof channel);
    send_parts(control, &parts);
}

static bool receive_all(int channel, void *out, size_t count, GError **error)
{
    for (size_t done = 0; done < count;) {
        ssize_t received = recv(channel, (char *)out + done, count - done, MSG_WAITALL);
        if (received == 0 || (received < 0 && errno != EINTR))
            return fail(error, ERROR_UNAVAILABLE, "ended without an answer");
        done += MAX(received, 0);
    }
    return true;
}

bool wire_receive(int channel, Message *message, GError **error)
{
    Sizes sizes;
    if (!receive_all(channel, &sizes, sizeof sizes, error))
        return false;
    g_autofree char *text = g_try_malloc(sizes.head);
    message->body = g_try_malloc(MAX(sizes.body, 1));
    if (!text || !message->body)
        return fail(error, ERROR_UNSUPPORTED, "the connector's answer does not fit in memory");
    if (!receive_all(channel, text, sizes.head, error) ||
        !receive_all(channel, message->body, sizes.body, error))
        return false;

    json_error_t cause;
    message->head = json_loadb(text, sizes.head, 0, &cause);
    if (!message->head)
        return fail(error, ERROR_INVALID, "the connector's answer is no JSON: %s", cause.text);
    const char *refusal = json_string_value(json_object_get(message->head, "error"));
    return !refusal || fail(error, ERROR_FAILED, "%s", refusal);
}

/* All the memory of a tree of Arrow's structures. Its root owns it. */
typedef struct {
    GPtrArray *blocks;
    const uint8_t *body;
} Arena;

static void *arena_take(const Arena *arena, void *block)
{
    g_ptr_array_add(arena->blocks, block);
    return block;
}

static Arena arena_of(Message *message)
{
    Arena arena = {g_ptr_array_new_with_free_func(g_free)};
    arena.body = arena_take(&arena, g_steal_pointer(&message->body));
    return arena;
}

static const void *pointer_at(const Arena *arena, const json_t *offset)
{
    return json_is_integer(offset) ? arena->body + json_integer_value(offset) : NULL;
}

static int64_t integer_of(const json_t *node, const char *name)
{
    return json_integer_value(json_object_get(node, name));
}

static const char *string_of(const Arena *arena, const json_t *node, const char *name)
{
    return arena_take(arena, g_strdup(json_string_value(json_object_get(node, name))));
}

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
    if (schema->private_data)
        g_ptr_array_unref(schema->private_data);
}

static struct ArrowSchema *schema_of(const Arena *arena, const json_t *node)
{
    if (!json_is_object(node))
        return NULL;
    const json_t *children = json_object_get(node, "children");
    size_t count = json_array_size(children);
    struct ArrowSchema *schema = arena_take(arena, g_new(struct ArrowSchema, 1));
    *schema = (struct ArrowSchema){
        .format = string_of(arena, node, "format"),
        .name = string_of(arena, node, "name"),
        .metadata = pointer_at(arena, json_object_get(node, "metadata")),
        .flags = integer_of(node, "flags"),
        .n_children = (int64_t)count,
        .children = arena_take(arena, g_new(struct ArrowSchema *, count)),
        .dictionary = schema_of(arena, json_object_get(node, "dictionary")),
        .release = release_schema,
    };
    for (size_t i = 0; i < count; i++)
        schema->children[i] = schema_of(arena, json_array_get(children, i));
    return schema;
}

void message_to_schema(Message *message, struct ArrowSchema *schema)
{
    Arena arena = arena_of(message);
    *schema = *schema_of(&arena, json_object_get(message->head, "schema"));
    schema->private_data = arena.blocks;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
    if (array->private_data)
        g_ptr_array_unref(array->private_data);
}

static struct ArrowArray *array_of(const Arena *arena, const json_t *node)
{
    if (!json_is_object(node))
        return NULL;
    const json_t *buffers = json_object_get(node, "buffers");
    const json_t *children = json_object_get(node, "children");
    struct ArrowArray *array = arena_take(arena, g_new(struct ArrowArray, 1));
    *array = (struct ArrowArray){
        .length = integer_of(node, "length"),
        .null_count = integer_of(node, "null_count"),
        .n_buffers = (int64_t)json_array_size(buffers),
        .n_children = (int64_t)json_array_size(children),
        .buffers = arena_take(arena, g_new(const void *, json_array_size(buffers))),
        .children = arena_take(arena, g_new(struct ArrowArray *, json_array_size(children))),
        .dictionary = array_of(arena, json_object_get(node, "dictionary")),
        .release = release_array,
    };
    for (int64_t i = 0; i < array->n_buffers; i++)
        array->buffers[i] = pointer_at(arena, json_array_get(buffers, i));
    for (int64_t i = 0; i < array->n_children; i++)
        array->children[i] = array_of(arena, json_array_get(children, i));
    return array;
}

void message_to_batch(Message *message, struct ArrowArray *batch)
{
    Arena arena = arena_of(message);
    *batch = *array_of(&arena, json_object_get(message->head, "batch"));
    batch->private_data = arena.blocks;
}
