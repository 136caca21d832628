/* scalar.c - decodes numbers, and writes dates, times, decimals and UUIDs as text. */
#include "import/columns/scalar.h"

#include "base/json.h"
#include "base/number.h"
#include "import/columns/bounds.h"
#include "read/codec/varint.h"

#include <math.h>
#include <time.h>

#define SECONDS_PER_DAY 86400
#define JULIAN_DAY_OF_1970 2440588

ColumnType scalar_column_type(const Type *type)
{
    if (type->logical == LOGICAL_NULL)
        return COLUMN_ANY;
    if (type->logical == LOGICAL_UNSIGNED)
        return type->physical == PHYSICAL_INT64 ? COLUMN_ANY : COLUMN_INTEGER;
    if (scalar_is_float(type) || type->physical == PHYSICAL_DOUBLE)
        return COLUMN_REAL;
    if (type->logical == LOGICAL_NONE && type->physical <= PHYSICAL_INT64)
        return COLUMN_INTEGER;
    return COLUMN_TEXT;
}

bool scalar_is_float(const Type *type)
{
    return type->physical == PHYSICAL_FLOAT || type->logical == LOGICAL_FLOAT16;
}

static float widen_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    int mantissa = exponent == 0 ? 2 * fraction : 1024 + fraction;
    float magnitude = (float)mantissa * (float)(1U << exponent) * 0x1p-25F;
    if (exponent == 31)
        magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -magnitude : magnitude;
}

static float read_float(const Type *type, const uint8_t *bytes)
{
    if (type->physical != PHYSICAL_FLOAT)
        return widen_half(little_endian(bytes, 2));
    uint32_t bits = little_endian(bytes, 4);
    float number = 0;
    memcpy(&number, &bits, sizeof number);
    return number;
}

void scalar_append_floats(GString *out, const Type *type, const uint8_t *bytes, size_t count)
{
    size_t start = out->len;
    float *floats = (float *)(g_string_set_size(out, start + count * sizeof(float))->str + start);
    for (size_t i = 0; i < count; i++)
        floats[i] = read_float(type, bytes + i * type->width);
}

static double read_double(const uint8_t *bytes)
{
    uint64_t bits = little_endian(bytes, 8);
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static int64_t read_signed(const uint8_t *bytes, size_t size)
{
    uint64_t bits = little_endian(bytes, size);
    return size == 4 ? (int32_t)bits : (int64_t)bits;
}

/* At least `width` digits. Unlike g_string_append_printf(), it allocates nothing. */
static void append_digits(GString *text, const char *before, uint64_t number, size_t width)
{
    char digits[20];
    size_t count = 0;
    for (; number > 0 || count < width; number /= 10)
        digits[sizeof digits - ++count] = (char)('0' + number % 10);
    if (*before)
        g_string_append(text, before);
    g_string_append_len(text, digits + sizeof digits - count, (gssize)count);
}

static uint64_t magnitude_of(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

/* Every time that the types can hold is within gmtime's range. */
static struct tm append_date(GString *text, time_t seconds)
{
    struct tm date;
    gmtime_r(&seconds, &date);
    int64_t year = date.tm_year + 1900;
    append_digits(text, year < 0 ? "-" : "", magnitude_of(year), 4);
    append_digits(text, "-", date.tm_mon + 1, 2);
    append_digits(text, "-", date.tm_mday, 2);
    return date;
}

static void append_clock(GString *text, const char *before, uint64_t seconds, uint64_t fraction,
                         uint32_t scale)
{
    append_digits(text, before, seconds / 3600, 2);
    append_digits(text, ":", seconds / 60 % 60, 2);
    append_digits(text, ":", seconds % 60, 2);
    append_digits(text, ".", fraction, scale);
}

static int64_t ticks_per_second(uint32_t scale)
{
    return scale == 3 ? 1000 : scale == 6 ? SECOND : NANOS_PER_SECOND;
}

static void append_time(GString *text, int64_t ticks, uint32_t scale)
{
    uint64_t magnitude = magnitude_of(ticks);
    uint64_t unit = ticks_per_second(scale);
    append_clock(text, ticks < 0 ? "-" : "", magnitude / unit, magnitude % unit, scale);
}

static void append_timestamp(GString *text, int64_t days, int64_t ticks, uint32_t scale)
{
    int64_t unit = ticks_per_second(scale);
    int64_t fraction = ticks % unit;
    struct tm date = append_date(text, days * SECONDS_PER_DAY + ticks / unit - (fraction < 0));
    append_clock(text, "T", date.tm_hour * 3600 + date.tm_min * 60 + date.tm_sec,
                 fraction < 0 ? fraction + unit : fraction, scale);
}

/* Divides a big-endian number in place, and returns the remainder. */
static unsigned divide_by_ten(uint8_t *number, size_t size)
{
    unsigned carry = 0;
    for (size_t i = 0; i < size; i++) {
        carry = carry << 8 | number[i];
        number[i] = carry / 10;
        carry %= 10;
    }
    return carry;
}

static void append_decimal(GString *text, const Type *type, const uint8_t *bytes, size_t size)
{
    /* Two's complement: big-endian in a byte array, little-endian in an integer. */
    uint8_t number[MAX_DECIMAL_SIZE];
    for (size_t i = 0; i < size; i++)
        number[i] = bytes[type->physical >= PHYSICAL_BYTE_ARRAY ? i : size - 1 - i];
    bool is_negative = size > 0 && number[0] >= 0x80;
    for (size_t i = size, carry = 1; is_negative && i-- > 0; carry >>= 8) {
        carry += (uint8_t)~number[i];
        number[i] = carry;
    }

    for (size_t first = 0, digits = 0;; digits++) {
        while (first < size && number[first] == 0)
            first++;
        if (first == size && digits > type->scale)
            break;
        if (digits > 0 && digits == type->scale)
            g_string_append_c(text, '.');
        g_string_append_c(text, '0' + divide_by_ten(number + first, size - first));
    }
    if (is_negative)
        g_string_append_c(text, '-');
    g_strreverse(text->str);
}

static void append_uuid(GString *text, const uint8_t *bytes)
{
    static const char hex[] = "0123456789abcdef";
    for (size_t i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            g_string_append_c(text, '-');
        g_string_append_c(text, hex[bytes[i] >> 4]);
        g_string_append_c(text, hex[bytes[i] & 15]);
    }
}

static void append_interval(GString *text, const uint8_t *bytes)
{
    uint64_t milliseconds = little_endian(bytes + 8, 4);
    append_digits(text, "P", little_endian(bytes, 4), 1);
    append_digits(text, "M", little_endian(bytes + 4, 4), 1);
    append_digits(text, "DT", milliseconds / 1000, 1);
    append_digits(text, ".", milliseconds % 1000, 3);
    g_string_append_c(text, 'S');
}

static Value physical_value(const Type *type, const uint8_t *bytes, size_t size)
{
    if (scalar_is_float(type))
        return value_real(read_float(type, bytes));
    if (type->physical == PHYSICAL_DOUBLE)
        return value_real(read_double(bytes));
    if (type->physical <= PHYSICAL_INT64)
        return value_integer(read_signed(bytes, size));
    return value_text((const char *)bytes, size);
}

Value scalar_decode(const Type *type, const uint8_t *bytes, size_t size, GString *buffer)
{
    g_string_truncate(buffer, 0);
    switch (type->logical) {
    case LOGICAL_NULL:
        return (Value){};
    case LOGICAL_UNSIGNED:
        if (little_endian(bytes, size) <= INT64_MAX)
            return value_integer((int64_t)little_endian(bytes, size));
        append_digits(buffer, "", little_endian(bytes, size), 1);
        break;
    case LOGICAL_DECIMAL:
        append_decimal(buffer, type, bytes, size);
        break;
    case LOGICAL_DATE:
        append_date(buffer, read_signed(bytes, size) * SECONDS_PER_DAY);
        break;
    case LOGICAL_TIME:
        append_time(buffer, read_signed(bytes, size), type->scale);
        break;
    case LOGICAL_TIMESTAMP:
        append_timestamp(buffer, 0, read_signed(bytes, size), type->scale);
        g_string_append(buffer, type->is_utc ? "Z" : "");
        break;
    case LOGICAL_INTERVAL:
        append_interval(buffer, bytes);
        break;
    case LOGICAL_UUID:
        append_uuid(buffer, bytes);
        break;
    default:
        if (type->physical != PHYSICAL_INT96)
            return physical_value(type, bytes, size);
        append_timestamp(buffer, read_signed(bytes + 8, 4) - JULIAN_DAY_OF_1970,
                         read_signed(bytes, 8), 9);
    }
    return value_text(buffer->str, buffer->len);
}

void scalar_append_text(GString *out, const Type *type, const Value *value)
{
    if (value->type == VALUE_NULL)
        g_string_append(out, "null");
    else if (value->type == VALUE_TEXT)
        g_string_append_len(out, value->bytes, (gssize)value->size);
    else if (value->type == VALUE_REAL)
        append_real(out, value->real);
    else if (type->physical == PHYSICAL_BOOLEAN)
        g_string_append(out, value->integer ? "true" : "false");
    else
        append_integer(out, value->integer);
}

void scalar_append_json(GString *json, const Type *type, const Value *value)
{
    /* An unsigned integer from 2^63 up is text in a table, but JSON has numbers of any size. */
    if (value->type == VALUE_TEXT && type->logical != LOGICAL_UNSIGNED)
        append_json_string(json, value->bytes, value->size);
    else
        scalar_append_text(json, type, value);
}
