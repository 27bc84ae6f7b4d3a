/* Answers a client whose headers are not whole, and which therefore has no transaction. */
#pragma once

#include "server/http/connection.h"

/* Counts and logs the reply. The connection serves nothing after it. */
void refusal_send(connection *c, unsigned status, const error *why);

/* 414, with no lingering: once parameters have overflowed its memory, libmicrohttpd 0.9.75 neither
 * reads nor replies, and spins. */
void refusal_send_for_query(connection *c, const error *why);
