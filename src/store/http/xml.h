/* xml.h - reads the XML that services answer with. Threads: any thread may call. */
#pragma once

#include <glib.h>

/* Gets each element below the root as it closes, by a path such as "/Contents/Key". */
typedef void (*XmlVisitor)(void *data, const char *path, const char *text);

/* False if the document is damaged. */
bool xml_walk(const GString *xml, XmlVisitor visit, void *data);

/* The text of the first element of this name. NULL if there is none, or the document is damaged. */
char *xml_field(const GString *xml, const char *name);
