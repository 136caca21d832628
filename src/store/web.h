/* web.h - plain HTTP(S) servers. */
#pragma once

#include "store/request.h"

/* It holds nothing to free. */
Service web_service(Client *client);
