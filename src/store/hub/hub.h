/* hub.h - the Hugging Face Hub: hf://[datasets/|spaces/|models/]OWNER/NAME[@REVISION]/PATH.
 *
 * An object's URI keeps the branch that the user named, and its ETag is the hash of its content, so
 * a file that a commit leaves alone stays the same object. Its `revision` is the commit that it was
 * found in, where it can still be read when the branch has moved. */
#pragma once

#include "store/http/request.h"

Service *hub_new(Client *client);
void hub_free(Service *service);
