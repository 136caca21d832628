/* element.h - one entry of the footer's flat schema, with its old and new annotations merged. */
#pragma once

#include "import/parquet/schema_tree.h"

typedef enum {
    REPETITION_REQUIRED,
    REPETITION_OPTIONAL,
    REPETITION_REPEATED,
} Repetition;

typedef struct {
    char *name; /* the caller frees it */
    Repetition repetition;
    uint32_t child_count;
    bool has_type;
    Type type; /* an annotation that does not suit the physical type is dropped */
} Element;

/* A malformed element fails the stream. */
Element element_read(Thrift *value);
