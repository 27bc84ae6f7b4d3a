/* Cross-origin requests from browsers, which --cors allows. */
#pragma once

#include "server/http/exchange.h"

/* `allowed` is the option: NULL, "*", or origins with commas between. */
void cors_add_headers(const char *allowed, const exchange *x, reply *r);
bool cors_allows(const char *allowed, const char *origin);
bool cors_is_preflight(const char *allowed, const exchange *x);
