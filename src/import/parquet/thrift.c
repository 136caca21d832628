/* thrift.c - reads and skips the values of Thrift's compact protocol. */
#include "import/parquet/thrift.h"

#define MAX_DEPTH 32

enum {
    TYPE_STOP,
    TYPE_TRUE,
    TYPE_FALSE,
    TYPE_BYTE,
    TYPE_I16,
    TYPE_I32,
    TYPE_I64,
    TYPE_DOUBLE,
    TYPE_BINARY,
    TYPE_LIST,
    TYPE_SET,
    TYPE_MAP,
    TYPE_STRUCT,
    TYPE_UUID,
};

/* Claims a value whose type must lie in a range. */
static bool claim(Thrift *value, uint8_t first, uint8_t last)
{
    value->unread = false;
    return (value->type >= first && value->type <= last) ||
           page_stream_fail(value->stream, "a Thrift field has the wrong type");
}

static Thrift enter(const Thrift *value)
{
    if (value->depth >= MAX_DEPTH)
        page_stream_fail(value->stream, "Thrift fields are nested too deeply");
    return (Thrift){.stream = value->stream, .depth = value->depth + 1};
}

Thrift thrift_open(PageStream *stream)
{
    return (Thrift){.stream = stream};
}

Thrift thrift_struct(Thrift *value)
{
    claim(value, TYPE_STRUCT, TYPE_STRUCT);
    return enter(value);
}

/* Only a field holds a boolean in its type; an element has a byte of its own. */
static uint8_t element_type(uint8_t type)
{
    return type == TYPE_TRUE || type == TYPE_FALSE ? TYPE_BYTE : type;
}

Thrift thrift_list(Thrift *value)
{
    claim(value, TYPE_LIST, TYPE_SET);
    Thrift list = enter(value);
    uint8_t header = page_stream_byte(list.stream);
    list.in_list = true;
    list.type = element_type(header & 15);
    list.left = header >> 4 == 15 ? page_stream_varint(list.stream) : header >> 4;
    page_stream_require(list.stream, list.left);
    return list;
}

static void skip(Thrift *value);

static void skip_all(Thrift inner)
{
    while (thrift_next(&inner))
        skip(&inner);
}

static void skip_map(const Thrift *value)
{
    Thrift entry = enter(value);
    uint64_t count = page_stream_varint(entry.stream);
    uint8_t types = count > 0 ? page_stream_byte(entry.stream) : 0;
    for (; count > 0 && page_stream_require(entry.stream, count); count--) {
        entry.type = element_type(types >> 4);
        skip(&entry);
        entry.type = element_type(types & 15);
        skip(&entry);
    }
}

static void skip(Thrift *value)
{
    value->unread = false;
    switch (value->type) {
    case TYPE_TRUE:
    case TYPE_FALSE:
        break;
    case TYPE_DOUBLE:
        page_stream_skip(value->stream, 8);
        break;
    case TYPE_UUID:
        page_stream_skip(value->stream, 16);
        break;
    case TYPE_BINARY:
        page_stream_skip(value->stream, page_stream_varint(value->stream));
        break;
    case TYPE_LIST:
    case TYPE_SET:
        skip_all(thrift_list(value));
        break;
    case TYPE_MAP:
        skip_map(value);
        break;
    case TYPE_STRUCT:
        skip_all(thrift_struct(value));
        break;
    default:
        thrift_integer(value);
    }
}

bool thrift_next(Thrift *value)
{
    if (value->unread)
        skip(value);
    if (value->in_list) {
        if (value->left == 0)
            return false;
        value->left--;
    } else {
        uint8_t header = page_stream_byte(value->stream);
        if (header == TYPE_STOP)
            return false;
        value->type = header & 15;
        value->id =
            (int16_t)(header >> 4 ? value->id + (header >> 4) : page_stream_zigzag(value->stream));
    }
    value->unread = true;
    return page_stream_check(value->stream, NULL);
}

bool thrift_bool(Thrift *value)
{
    return claim(value, TYPE_TRUE, TYPE_FALSE) && value->type == TYPE_TRUE;
}

int64_t thrift_integer(Thrift *value)
{
    if (!claim(value, TYPE_BYTE, TYPE_I64))
        return 0;
    return value->type == TYPE_BYTE ? (int8_t)page_stream_byte(value->stream)
                                    : page_stream_zigzag(value->stream);
}

static uint64_t integer_up_to(Thrift *value, int64_t limit)
{
    int64_t number = thrift_integer(value);
    if (number >= 0 && number <= limit)
        return number;
    page_stream_fail(value->stream, "a size or count is out of range");
    return 0;
}

uint64_t thrift_count(Thrift *value)
{
    return integer_up_to(value, INT64_MAX);
}

uint32_t thrift_size(Thrift *value)
{
    return integer_up_to(value, INT32_MAX);
}

char *thrift_string(Thrift *value, size_t limit)
{
    claim(value, TYPE_BINARY, TYPE_BINARY);
    uint64_t size = page_stream_varint(value->stream);
    if (size > limit || !page_stream_require(value->stream, size)) {
        page_stream_skip(value->stream, size);
        return NULL;
    }
    g_autofree char *bytes = g_malloc(size + 1);
    page_stream_read(value->stream, size, bytes);
    return g_utf8_make_valid(bytes, (gssize)size);
}
