/* huggingface.h - what the `datasets` library says about a file's columns. */
#pragma once

#include "import/parquet/schema_tree.h"

/* Gives each class label its names, from the footer's `huggingface` entry. False if that is not
 * JSON. */
bool huggingface_name_classes(Schema *schema, const char *metadata);

/* Whether a field is a file as `datasets` stores one: a struct with its `bytes` and its `path`. */
bool huggingface_is_file(const Field *field, const Field **bytes, const Field **path);
