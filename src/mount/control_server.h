/* control_server.h - the daemon's side of protocol.h. Threads: any thread may call. */
#pragma once

#include "mount/filesystem.h"
#include "mount/protocol.h"

ControlServer *control_server_new(Filesystem *fs);

/* Also cancels the warming jobs that are still running. */
void control_server_free(ControlServer *server);

/* Handles a message that was sent to the entry `directory`, and overwrites it with the reply. The
 * message may hold any bytes. */
void control_server_answer(ControlServer *server, uint64_t directory, ControlMessage *message);
