/* engine.h - runs a user's SQL on a catalog. Each statement that writes is a commit, unless it is
 * within BEGIN and COMMIT. One that fails changes nothing.
 * Threads: one at a time. */
#pragma once

#include "sql/insertion.h"
#include "sql/parameters.h"
#include "sql/rows.h"

typedef struct Engine Engine;

typedef struct {
    const char *path;
    const char *at; /* a commit or time to read, which rules out writing; or NULL */
    const ReaderOptions *reader;
    Reader *shared_reader; /* the caller's own, in place of the options for one */
    BlobDisplay display;
    bool is_interactive; /* a transaction goes on after a failed statement; else that may end it */

    /* Takes the rows of each query. */
    bool (*show)(void *data, Rows *rows, GError **error);
    void *data;
} EngineOptions;

/* Borrows what the options point to. The catalog is opened, or made, when a statement needs it. */
Engine *engine_new(const EngineOptions *options);

/* Undoes an open transaction. */
void engine_free(Engine *engine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Engine, engine_free)

/* For the next script, which borrows them. */
void engine_set_parameters(Engine *engine, Parameters parameters);

/* Runs the statements in order, up to the first that fails. */
bool engine_run(Engine *engine, const char *script, GError **error);

/* The same as a statement, for the rows of an Arrow stream. */
bool engine_insert(Engine *engine, const Insertion *insertion, GError **error);

bool engine_is_in_transaction(const Engine *engine);

/* Call it after the last statement. It fails if a transaction is still open. */
bool engine_finish(const Engine *engine, GError **error);
