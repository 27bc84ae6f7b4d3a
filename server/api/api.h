/* The HTTP API, ready to be given to a listener. */
#pragma once

#include "server/api/call.h"
#include "server/http/httpd.h"

/* Open the credentials too, before asking for a plan. */
void api_init(api *a, request_core *core, const options *o);
httpd_plan api_plan(api *a, const options *o);
/* For --metrics-port. */
httpd_plan api_metrics_plan(api *a, const options *o);
