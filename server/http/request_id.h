/* What ties a request to the logs of its client and of the proxies on its way. */
#pragma once

#include "base/trace_ids.h"

/* Whether a client's X-Request-Id is fit to be echoed and logged. */
bool request_id_is_sane(bytes id);
