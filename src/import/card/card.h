/* card.h - the `configs` of a Hugging Face data set's card, which say which files make which
 * split. The card is the YAML at the top of README.md, or .huggingface.yaml.
 * Threads: any thread may call. */
#pragma once

#include "read/reader.h"
#include "store/store.h"

typedef struct {
    char *split;
    char *pattern; /* a path or glob below the config's directory */
} SplitRule;

typedef struct {
    char *name;
    char *directory;  /* `data_dir`; may be NULL */
    GPtrArray *rules; /* of SplitRule; empty if the config has no `data_files` */
    bool is_default;  /* the card marks it so, or calls it "default" */
} Config;

/* An array of Config, from the card at the top of a listed directory. It is empty if there is no
 * card, or if the card has no `configs`. */
GPtrArray *card_read_configs(Reader *reader, const Listing *listing, GError **error);

/* Appends a SplitRule with copies of these strings to the config's. */
void config_add_rule(Config *config, const char *split, const char *pattern);
