/* features.h - what Hugging Face's `datasets` library says about a schema's fields. */
#pragma once

#include "import/columns/field.h"

/* Gives each class label its names, from the schema's `huggingface` metadata. False if that is not
 * JSON. */
bool features_name_classes(Field *root, const char *metadata, size_t size);
