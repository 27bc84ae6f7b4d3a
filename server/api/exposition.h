/* Writes Prometheus' text format. Open a family, then write its samples:
 *
 *     expose_family(&e, "inferd_queue_length", "gauge", "Requests that wait.");
 *     expose_label(&e, "model", m->name);
 *     expose_count(&e, m->waiting_count);
 */
#pragma once

#include "server/models/model.h"

typedef struct exposition {
    buffer *out;
    const char *family;
    buffer labels; /* of the next sample */
} exposition;

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

void expose_family(exposition *e, const char *name, const char *type, const char *help);
void expose_label(exposition *e, const char *name, const char *value);
/* The labels `model` and `version`. */
void expose_model(exposition *e, const model *m);

/* Each uses up the labels. A histogram's bounds and sum are divided by `unit`. */
void expose_count(exposition *e, uint64_t value);
void expose_number(exposition *e, double value);
void expose_histogram(exposition *e, const histogram *h, const uint64_t *bounds, uint64_t unit);
