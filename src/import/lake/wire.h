/* wire.h - the messages between rowfs and a connector. lakes/wire.py is the other side.
 * Threads: one at a time for each channel.
 *
 *     message = head_size:u64 body_size:u64 head:JSON body
 *
 * A connector's standard input is a socket, on which it gets one request and gives one answer: the
 * table's version, its fragments (as `units`) and the outside URIs that it needs (as `places`).
 * From then on rowfs sends only a fragment's number, with a new socket for
 * that fragment. There come a `schema`, each `batch`, and at last the `notes`. The first two spell
 * out the structures of Arrow's C data interface, with offsets into the body for pointers. Any
 * answer may instead be an `error`. A connector is a program that the user installed, so its
 * buffers are taken on trust. */
#pragma once

#include "base/arrow.h"
#include "base/json.h"

/* Must change with the messages, or with what their fields mean. */
#define WIRE_PROTOCOL 1

typedef struct {
    json_t *head;
    uint8_t *body;
} Message;

void message_clear(Message *message);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Message, message_clear)

/* These two do nothing if the connector has gone, which shows when its answer is read. */
void wire_send(int channel, const json_t *head);
void wire_send_channel(int control, uint64_t number, int channel);

/* ERROR_UNAVAILABLE: the connector has gone. ERROR_FAILED: it sent an `error`. The caller clears
 * `message`, also after a failure. */
bool wire_receive(int channel, Message *message, GError **error);

/* These take the message's body. */
void message_to_schema(Message *message, struct ArrowSchema *schema);
void message_to_batch(Message *message, struct ArrowArray *batch);
