/* page_header.c - reads the Thrift struct that stands before each page. */
#include "import/parquet/page_header.h"

#include "import/parquet/thrift.h"

/* A dictionary page's header starts as this one does. */
static void read_version_1(Thrift *value, PageHeader *header, bool has_levels)
{
    for (Thrift field = thrift_struct(value); thrift_next(&field);) {
        if (field.id == 1)
            header->count = thrift_size(&field);
        else if (field.id == 2)
            header->encoding = thrift_size(&field);
        else if (field.id == 3 && has_levels)
            header->definition.encoding = thrift_size(&field);
        else if (field.id == 4 && has_levels)
            header->repetition.encoding = thrift_size(&field);
    }
}

static void read_version_2(Thrift *value, PageHeader *header)
{
    for (Thrift field = thrift_struct(value); thrift_next(&field);) {
        if (field.id == 1)
            header->count = thrift_size(&field);
        else if (field.id == 4)
            header->encoding = thrift_size(&field);
        else if (field.id == 5)
            header->definition.size = thrift_size(&field);
        else if (field.id == 6)
            header->repetition.size = thrift_size(&field);
        else if (field.id == 7)
            header->is_compressed = thrift_bool(&field);
    }
}

PageHeader header_read(PageStream *stream)
{
    PageHeader header = {
        .repetition.encoding = ENCODING_RLE,
        .definition.encoding = ENCODING_RLE,
        .is_compressed = true,
    };
    bool has_size = false;
    for (Thrift field = thrift_open(stream); thrift_next(&field);) {
        if (field.id == 1) {
            header.type = thrift_size(&field);
        } else if (field.id == 2) {
            header.decoded = thrift_size(&field);
        } else if (field.id == 3) {
            header.stored = thrift_size(&field);
            has_size = true;
        } else if (field.id == 4) {
            header.crc = (uint32_t)thrift_integer(&field);
            header.has_crc = true;
        } else if (field.id == 5 || field.id == 7) {
            read_version_1(&field, &header, field.id == 5);
        } else if (field.id == 8) {
            read_version_2(&field, &header);
        }
    }
    if (!has_size || (uint64_t)header.repetition.size + header.definition.size > header.decoded)
        page_stream_fail(stream, "its header is malformed");
    page_stream_require(stream, header.stored);
    return header;
}
