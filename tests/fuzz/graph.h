/* Models with no runner behind them. */
#pragma once

#include "server/models/model.h"

/* Adds a line at a time: "in NAME DATATYPE DIM...", "out" likewise, or "meta KEY VALUE". An input
 * that is given as "optional" may be left out, and one with no dimensions takes any. */
void graph_read(bytes text, signature *out);

/* Does with `m->signature` and `m->settings` what the front does once a runner has loaded a model,
 * and checks how the model is then described. False if the two do not agree. */
bool graph_learn(model *m);
/* The same for a pipeline, which has no signature yet. */
bool graph_declare(model *m);
void graph_free(model *m);
