/* splits.h - the split that a file's path suggests, such as train or test, where no card says.
 * Threads: any thread may call. */
#pragma once

#include <glib.h>

/* A word by which Hugging Face knows a split. */
typedef struct {
    const char *word, *split;
    /* False for a word such as "dev", which also names ordinary directories, and which some data
     * sets use for a split of its own. */
    bool is_certain;
} SplitWord;

/* Ends with a NULL word. Of each split's words, the certain ones come first. */
extern const SplitWord SPLIT_WORDS[];

typedef unsigned SplitWordSet;

static inline SplitWordSet split_word_bit(const SplitWord *word)
{
    return word ? 1U << (word - SPLIT_WORDS) : 0;
}

/* The split that `word` stands for in a data set whose paths have the words `seen`: "dev" is the
 * validation split only if no other word is. */
const char *split_of_word(const SplitWord *word, SplitWordSet seen);

/* The word that names the split of an object, or NULL. `name` is its path below the source's fixed
 * directory. For a loose file only directories count. */
const SplitWord *split_word_in_path(const char *uri, const char *name, bool is_loose_file);

/* NAME, for data/NAME-00000-of-00002.parquet; else NULL. */
char *split_of_numbered_shard(const char *uri);

/* The different texts in `names`, in order, as a list for a message. */
char *join_choices(const GPtrArray *names);

/* ERROR_USAGE for a --split that is not among `names`. Returns false. */
bool fail_no_split(const char *split, const GPtrArray *names, GError **error);
