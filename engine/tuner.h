/* Gives a shape the best path that can be proved right for it. A bound output may be left
 * unwritten, and a graph may replay an old answer, both without an error. So each is compared with
 * plain runs: first on made-up inputs that change every input and every output, and then, for a
 * graph, on the first real ones. It is its worker's thread's. */
#pragma once

#include "engine/executor.h"

typedef struct tuner {
    const engine *engine;
    executor *executor;
    size_t varied; /* as in a sample: the integer inputs that the model takes other values for */
} tuner;

tuner tuner_of(const engine *e, executor *x);

/* Answers the rest of a MSG_TUNE with a MSG_TUNED. False if it is garbled. */
bool tuner_tune(tuner *t, message *order, buffer *reply);

/* Whether the next replay of this shape's graph must be checked. */
bool tuner_wants_audit(const tuner *t, const tuned_shape *tuned);
/* Checks the outputs of that replay. */
bool tuner_audit(tuner *t, tuned_shape *tuned, const feed *f, const tensor *outputs, error *err);
