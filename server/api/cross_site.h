/* Keeps a web page from using its visitor's browser against the server: by sending it orders from
 * another origin, or by pointing its own name at the server's address (DNS rebinding). */
#pragma once

#include "config/options.h"
#include "server/api/router.h"
#include "server/http/exchange.h"

/* `r` is NULL if there is no such route. */
bool cross_site_check(const options *o, const exchange *x, const route *r, error *err);
