/* --allowed-hosts, which keeps a web page from pointing its own name at the server's address (DNS
 * rebinding). For any thread. */
#pragma once

#include "config/options.h"

/* `host` is what the request names. It may be empty although `was_sent`, if there were several. */
bool allowed_hosts_check(const options *o, bytes host, bool was_sent, bool is_probe, error *err);
