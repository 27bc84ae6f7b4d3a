/* The routes, and what they share. */
#pragma once

#include "server/access/credentials.h"
#include "server/http/httpd.h"
#include "server/inference/ledger.h"
#include "server/models/registry.h"
#include "server/runners/doctor_run.h"

typedef struct api {
    registry *registry;
    budget requests; /* bodies and inputs */
    budget pixels;   /* decoded photos */
    credentials credentials;
    bool draining;
    uint64_t responses[STATUS_LIMIT];
    doctor_run doctor_run;
} api;

void api_init(api *a, registry *reg, const options *o);
httpd_plan api_plan(api *a, const options *o);
/* For --metrics-port. */
httpd_plan api_metrics_plan(api *a, const options *o);
