/* control_server.h - the daemon's side of protocol.h. Threads: any thread may call. */
#pragma once

#include "mount/filesystem.h"
#include "mount/protocol.h"

ControlServer *control_server_new(Filesystem *fs);

/* Ends the jobs that are still at work. */
void control_server_free(ControlServer *server);

/* Turns a question to the entry `directory`, whatever its bytes, into the answer. */
void control_server_answer(ControlServer *server, uint64_t directory, ControlMessage *message);
