/* An HTTP server's part on one I/O thread: libmicrohttpd with no thread of its own, driven by that
 * thread's loop, and the connections that were handed to it. For that thread. */
#pragma once

#include "server/http/plan.h"

typedef struct site site;

/* Borrows `plan`. */
site *site_open(const httpd_plan *plan, error *err);
/* Takes over the descriptor. */
void site_add(site *s, client_socket *client);
void site_evict(client_socket *client, const error *why);

/* Stopping, in this order. From the first on, each connection ends after its next reply. */
void site_drain(site *s);
/* Whether it is idle, and no open connection looks about to send a request. */
bool site_is_drained(const site *s);
/* Has each open request refused. */
void site_abort(site *s);
void site_cut_connections(site *s);
/* Whether each request has had its reply. */
bool site_is_idle(const site *s);
/* It must be idle, and its connections cut. */
void site_close(site *s);
