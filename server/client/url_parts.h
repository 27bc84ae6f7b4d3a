/* The parts of a URL that say where a request goes. */
#pragma once

#include "base/buffer.h"

bool url_is_web(const char *url);
/* The host and port, without any password. */
bytes url_host(const char *url);
/* Whether the scheme, host and port are spelt alike. */
bool url_same_origin(const char *a, const char *b);
