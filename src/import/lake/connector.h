/* connector.h - a running rowfs-lance, rowfs-paimon or rowfs-hudi.
 * Threads: any thread may ask for a fragment, and receive on the channel that it got. */
#pragma once

#include "import/lake/wire.h"

typedef struct Connector Connector;

/* Finds the connector of `format` on PATH, and sends it `request`. The caller clears `answer`, also
 * after a failure. */
Connector *connector_start(const char *format, const json_t *request, Message *answer,
                           GError **error);

/* Waits for it to end. */
void connector_free(Connector *connector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Connector, connector_free)

/* The channel on which a fragment's rows will come, for the caller to close; -1 on failure. */
int connector_ask(Connector *connector, uint64_t fragment, GError **error);

/* As wire_receive(), but if the connector has gone, the error has the end of its output. */
bool connector_receive(Connector *connector, int channel, Message *message, GError **error);
