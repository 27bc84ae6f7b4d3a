/* The HTTP server: a listener, and a site on each I/O thread. For the main thread. */
#pragma once

#include "server/http/exchange.h"
#include "server/http/plan.h"

typedef struct httpd httpd;

/* Takes over `listener`. */
httpd *httpd_open(int listener, const httpd_plan *plan, error *err);

/* Takes no more connections, and ends each open one after its next reply. */
void httpd_stop_accepting(httpd *h);
/* Whether every request has been answered, and no open connection looks about to send one. */
bool httpd_is_drained(httpd *h);
/* Aborts what is left, and runs the loop briefly to let those replies out. Accepts NULL. */
void httpd_close(httpd *h);
