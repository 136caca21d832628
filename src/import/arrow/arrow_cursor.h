/* arrow_cursor.h - cursors on the arrays that arrow_schema_bind() has tied to their fields. They
 * need no other batch. A blob has no object, and a `head` that borrows all its bytes.
 * Threads: one at a time. */
#pragma once

#include "import/columns/cursor.h"

extern const CursorMethods arrow_cursors;
