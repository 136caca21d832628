#include "import/scan/ext.h"

#include <glib.h>
#include <string.h>

#define LONGEST_EXT (sizeof ".safetensors" - 1)

static bool is_among(const char *word, const char *const *words)
{
    while (*words && g_ascii_strcasecmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

/* The extension that stops at `end`. It needs a letter: "scan.2024" and "v1.2" have none. */
static const char *ext_before(const char *name, const char *end)
{
    bool has_letter = false;
    const char *start = end;
    while (start > name && g_ascii_isalnum(start[-1]))
        has_letter |= g_ascii_isalpha(*--start);
    if (!has_letter || start - name < 2 || start[-1] != '.' || start[-2] == '/')
        return NULL;
    return (size_t)(end - start) < LONGEST_EXT ? start - 1 : NULL;
}

/* fsspec's "zip://a.flac::https://host/all.zip" ends in the name of the archive. */
static bool is_chained_url(const char *name)
{
    const char *scheme_end = strstr(name, "://");
    return scheme_end && scheme_end[3] != '[' && strstr(scheme_end, "::");
}

const char *ext_from_name(const char *name)
{
    static const char *const compressors[] = {".gz", ".bz2", ".xz", ".zst", ".lz4", NULL};

    const char *ext = is_chained_url(name) ? NULL : ext_before(name, name + strlen(name));
    const char *inner = ext && is_among(ext, compressors) ? ext_before(name, ext) : NULL;
    return inner ? inner : ext;
}

static const struct {
    const char *type, *ext;
} mime_types[] = {
    {"image/jpeg", ".jpg"},        {"image/jpg", ".jpg"},         {"image/png", ".png"},
    {"image/webp", ".webp"},       {"image/gif", ".gif"},         {"image/bmp", ".bmp"},
    {"image/tiff", ".tiff"},       {"image/avif", ".avif"},       {"image/heic", ".heic"},
    {"image/jxl", ".jxl"},         {"image/jp2", ".jp2"},         {"image/svg+xml", ".svg"},
    {"video/mp4", ".mp4"},         {"video/webm", ".webm"},       {"video/quicktime", ".mov"},
    {"video/x-matroska", ".mkv"},  {"video/x-msvideo", ".avi"},   {"video/mpeg", ".mpg"},
    {"audio/wav", ".wav"},         {"audio/wave", ".wav"},        {"audio/x-wav", ".wav"},
    {"audio/mpeg", ".mp3"},        {"audio/mp4", ".m4a"},         {"audio/aac", ".aac"},
    {"audio/flac", ".flac"},       {"audio/x-flac", ".flac"},     {"audio/ogg", ".ogg"},
    {"audio/opus", ".opus"},       {"text/plain", ".txt"},        {"text/html", ".html"},
    {"text/csv", ".csv"},          {"text/markdown", ".md"},      {"text/xml", ".xml"},
    {"application/xml", ".xml"},   {"application/json", ".json"}, {"application/pdf", ".pdf"},
    {"application/zip", ".zip"},   {"application/gzip", ".gz"},   {"application/dicom", ".dcm"},
    {"model/gltf-binary", ".glb"},
};

const char *ext_from_mime(const char *type)
{
    size_t length = strcspn(type, "; ");
    for (size_t i = 0; i < G_N_ELEMENTS(mime_types); i++)
        if (g_ascii_strncasecmp(type, mime_types[i].type, length) == 0 &&
            mime_types[i].type[length] == '\0')
            return mime_types[i].ext;
    return NULL;
}

/* In a pattern '?' is any byte, and '_' a zero byte. The first match wins. None is so short that
 * random bytes would often have it. */
static const struct {
    const char *pattern, *ext;
} signatures[] = {
    {"\xff\xd8\xff", ".jpg"},
    {"\x89PNG\r\n\x1a\n", ".png"},
    {"RIFF????WEBP", ".webp"},
    {"RIFF????WAVE", ".wav"},
    {"RIFF????AVI ", ".avi"},
    {"GIF8?a", ".gif"},
    {"BM????____???_?___", ".bmp"},
    {"II*_", ".tiff"},
    {"MM_*", ".tiff"},
    {"___\x0cJXL ", ".jxl"},
    {"___\x0cjP  ", ".jp2"},
    {"v/1\x01", ".exr"},
    {"????ftypavi", ".avif"},
    {"????ftyphei", ".heic"},
    {"????ftypmif1", ".heif"},
    {"????ftypM4A ", ".m4a"},
    {"????ftypqt  ", ".mov"},
    {"????ftyp", ".mp4"},
    {"\x1a\x45\xdf\xa3", ".mkv"},
    {"fLaC", ".flac"},
    {"OggS????????????????????????OpusHead", ".opus"},
    {"OggS", ".ogg"},
    {"ID3?_", ".mp3"},
    {"\xff\xfb??____", ".mp3"},
    {"\xff\xf3??____", ".mp3"},
    {"%PDF-", ".pdf"},
    {"\x93NUMPY", ".npy"},
    {"\x89HDF\r\n\x1a\n", ".h5"},
    {"glTF\x02___", ".glb"},
    {"PK\x03\x04", ".zip"},
    {"\x1f\x8b\x08", ".gz"},
    {"\x28\xb5\x2f\xfd", ".zst"},
};

static bool matches(const char *pattern, const uint8_t *start, size_t count)
{
    for (size_t i = 0; pattern[i]; i++) {
        uint8_t wanted = pattern[i] == '_' ? 0 : (uint8_t)pattern[i];
        if (i == count || (pattern[i] != '?' && start[i] != wanted))
            return false;
    }
    return true;
}

const char *ext_from_bytes(const uint8_t *start, size_t count)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        if (!matches(signatures[i].pattern, start, count))
            continue;
        /* WebM is Matroska with another document type, which has no fixed offset. */
        bool is_webm = g_str_equal(signatures[i].ext, ".mkv") &&
                       memmem(start, MIN(count, EXT_SNIFF_BYTES), "webm", 4);
        return is_webm ? ".webm" : signatures[i].ext;
    }
    return NULL;
}
