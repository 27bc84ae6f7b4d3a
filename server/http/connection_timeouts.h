/* How long a connection with no transaction may stay as it is. libmicrohttpd's own timeout is of no
 * use for that, because every byte that trickles in starts it again. */
#pragma once

#include "server/http/connection.h"

#define CHECK_CONNECTIONS_EVERY (50 * MILLISECOND)

void connection_timeouts_check(connection_set *set);
