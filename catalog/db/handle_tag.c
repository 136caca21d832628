/* Draws the tag that marks handles, and finds it in text. */
#include "catalog/db/handle_tag.h"

#include <pthread.h>
#include <string.h>

#define TAG_LENGTH 25

static char tag[TAG_LENGTH + 1];

static void draw_tag(void)
{
    g_autoptr(GRand) random = g_rand_new();
    g_snprintf(tag, sizeof tag, "h%08x%08x%08x", g_rand_int(random), g_rand_int(random),
               g_rand_int(random));
}

const char *handle_tag(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, draw_tag);
    return tag;
}

bool handle_tag_starts(const char *text)
{
    return text && strncmp(text, handle_tag(), TAG_LENGTH) == 0;
}

bool handle_tag_parse(const char *text, const char *kind, int64_t *number)
{
    if (!handle_tag_starts(text) || !g_str_has_prefix(text + TAG_LENGTH, kind))
        return false;
    *number = g_ascii_strtoll(text + TAG_LENGTH + strlen(kind), NULL, 10);
    return *number > 0;
}

bool handle_tag_parse_id(const char *text, int64_t *id)
{
    return handle_tag_parse(text, TAGGED_BLOB, id) || handle_tag_parse(text, TAGGED_TEXT, id);
}

bool handle_tag_occurs(const char *text)
{
    return text && strstr(text, handle_tag());
}

void handle_tag_remove(GString *text)
{
    g_string_replace(text, handle_tag(), "", 0);
}
