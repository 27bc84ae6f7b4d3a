/* Puts a reply on the wire. Each function takes over what the reply holds. For an I/O thread. */
#pragma once

#include "server/http/connection.h"
#include "server/http/reply.h"

enum MHD_Result response_queue(connection *c, reply *r, const char *request_id);
void response_discard(reply *r);

/* Writes a small reply straight to the socket, and closes that direction. The library sends nothing
 * while a body is arriving, and if it refuses one at the start, it resets the connection under a
 * client that is still sending, which then never reads why. */
void response_interject(connection *c, reply *r, const char *request_id);
