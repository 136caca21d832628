/* data_set.h - tells whether a file that an object refers to lies in that object's data set.
 *
 * The data set is the directory that the user gave as the source, or that in which a given file or
 * pattern starts. On the Hugging Face Hub, and in its cache on disk, it is the whole repository.
 * Threads: one at a time. */
#pragma once

#include "store/store.h"

typedef struct DataSet DataSet;

/* That of the object `uri`, whose path below its source's fixed directory is `name`. */
DataSet *data_set_new(Store *store, const char *uri, const char *name);

void data_set_free(DataSet *set);

/* For messages. */
const char *data_set_directory(const DataSet *set);

/* NULL if a resolved URI lies in the data set, or --allow covers it. Else where it really lies,
 * after any symbolic links. */
char *data_set_find_outside(DataSet *set, const char *uri);

/* Remembers the directory of a local file, if data_set_find_outside() finds it outside. */
void data_set_track(DataSet *set, const char *path);

/* The remembered directories in order; or, where they are many, a few that hold them all. */
GPtrArray *data_set_outside_directories(const DataSet *set);

/* The directory, with no final slash, below which the object `uri` has the path `name`. */
char *fixed_directory(const char *uri, const char *name);

/* For an hf:// URI, the length of its start up to the end of the repository's name. */
size_t hub_repository_length(const char *uri);
