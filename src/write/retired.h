/* retired.h - the rows of inputs that have changed or gone, each waiting to be put again. This is
 * how a row keeps its id across a refresh. Threads: one at a time. */
#pragma once

#include "catalog/db/query.h"

typedef struct {
    Catalog *catalog;
    int64_t table;
    bool any;     /* whether an input has been retired */
    bool pending; /* inputs wait for retired_collect() */
    bool has_key; /* the rows are known by the values of a column */
    uint64_t rows;
} Retired;

typedef struct {
    int64_t version; /* 0: there is none */
    int64_t id;
    int64_t first_input;
} RetiredRow;

bool retired_add_input(Retired *retired, int64_t input, GError **error);

/* Gathers the rows of the pending inputs, in one scan of the table. They are known by the column
 * `key`, or where that is 0 by the identity that they were stored with. */
bool retired_collect(Retired *retired, int64_t key, GError **error);

/* The input that first read the retired object with this stored URI, else 0. */
bool retired_find_first_input(Retired *retired, const char *uri, int64_t *first_input,
                              GError **error);

/* The same, for the new input that then carries it on. */
bool retired_take_first_input(Retired *retired, const char *uri, int64_t *first_input,
                              GError **error);

/* Takes out the row with this identity from the same object or, if rows `may_move`, from any. */
bool retired_take(Retired *retired, const Arg *identity, int64_t first_input, bool may_move,
                  RetiredRow *row, GError **error);

/* The id and version of each row that is left. */
Query retired_query_rest(Retired *retired);
