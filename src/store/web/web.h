/* web.h - plain HTTP(S) servers, and Azure Blob Storage, which is one with listings. */
#pragma once

#include "store/http/request.h"

Service *web_new(Client *client);
void web_free(Service *service);
