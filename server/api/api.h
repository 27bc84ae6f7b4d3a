/* The routes, and what they share. */
#pragma once

#include "server/api/gate.h"
#include "server/budget.h"
#include "server/http/httpd.h"
#include "server/models/fleet.h"
#include "server/page/examination.h"

typedef struct api {
    fleet *fleet;
    budget requests; /* bodies and inputs */
    budget pixels;   /* decoded photos */
    gate gate;
    bool draining;
    uint64_t responses[STATUS_LIMIT];
    examination examination;
} api;

void api_init(api *a, fleet *f, const options *o);
httpd_plan api_plan(api *a, const options *o);
/* For --metrics-port. */
httpd_plan api_metrics_plan(api *a, const options *o);
