/* handle_tag.h - tells a blob's handle from a user's text that reads the same.
 *
 * In the SQL that rowfs runs for users, each handle starts with a tag: random text that is drawn
 * once for the process, and that no query of a table can observe. So a value is a handle if and
 * only if it has the tag. Nothing that is stored or shown has it. Threads: any. */
#pragma once

#include <glib.h>

/* What stands between the tag and a number. */
#define TAGGED_BLOB "rowfs:"    /* the id of a stored blob, as in a stored handle */
#define TAGGED_TEXT "text:"     /* the id of the blob of a text that is too long for its row */
#define TAGGED_TEMPORARY "new:" /* see operand_to_handle() */

/* It has only letters and digits. */
const char *handle_tag(void);

/* The number in a tagged handle of that kind. False for any other text, and for NULL. */
bool handle_tag_parse(const char *text, const char *kind, int64_t *number);

/* The same for either kind that names a stored blob. */
bool handle_tag_parse_id(const char *text, int64_t *id);

static inline bool handle_tag_is_text(const char *text)
{
    return handle_tag_parse(text, TAGGED_TEXT, &(int64_t){});
}

/* Whether the text is one tagged handle. Takes NULL too. */
bool handle_tag_starts(const char *text);

/* Whether the text is or contains one, as the JSON of a list does. Takes NULL too. */
bool handle_tag_occurs(const char *text);

void handle_tag_remove(GString *text);
