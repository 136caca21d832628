/* exchange.h - one try of a request: what is sent, and how the response reaches its handler.
 * Threads: the network thread. */
#pragma once

#include "store/http/request.h"

/* As Transfer.begin. False sets the request's error, unless it is held for its credentials. */
bool exchange_begin(Transfer *transfer);

/* Takes in a response that had no body. */
void exchange_end(Request *request, CURLcode result);

bool exchange_is_redirect(const Request *request);
