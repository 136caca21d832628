/* exchange.h - one try of a request: what is sent, and how the response reaches its handler.
 * Threads: the network thread. */
#pragma once

#include "store/http/request.h"

/* Implements Transfer.begin. If it fails, the request has an error or waits for credentials. */
bool exchange_begin(Transfer *transfer);

/* Call it after each try. It reads the status of a response that had no body. */
void exchange_end(Request *request, CURLcode result);

bool exchange_is_redirect(const Request *request);
