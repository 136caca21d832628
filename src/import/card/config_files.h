/* config_files.h - finds the files of one config of a Hugging Face data set, by the rules of the
 * `datasets` library. Threads: any thread may call. */
#pragma once

#include "import/card/card.h"

/* The config of that name, or the default one if `name` is NULL. An error lists the configs. */
Config *config_choose(const GPtrArray *configs, const char *name, GError **error);

/* Gives a config with no `data_files` the rules that the names in its directory suggest. */
void config_infer_rules(Config *config, const Listing *listing);

/* Enters in `splits` the URI of each listed file that a rule matches, with the name of its split,
 * which the table then owns. `only` is the one split to look for, or NULL for all. */
bool config_find_files(const Config *config, const char *only, const Listing *listing,
                       GHashTable *splits, GError **error);

/* The rules of the split `only`, or of all, each as a text that says which files have which split.
 */
GStrv config_describe_rules(const Config *config, const char *only);
