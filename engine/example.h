/* Inputs, and the answer that a plain run gave to them, kept on the heap to compare others with. */
#pragma once

#include "base/sample.h"
#include "engine/session.h"

typedef struct example {
    feed feed;
    tensor *inputs;
    tensor *answer; /* one for each of the feed's outputs, or NULL until it has been run */
} example;

example *example_copy(const feed *f);
/* Has the required inputs, with these shapes in their order, and wants every output. */
example *example_make_up(const signature *s, const shape *shapes, sample how, error *err);
/* Accepts NULL. */
void example_destroy(example *x);

/* Both give it its answer: by a plain run, or as a copy. */
bool example_run(example *x, const engine *e, session *s, error *err);
void example_set_answer(example *x, const tensor *outputs);

/* Whether these outputs are its answer to the bit. If not, names the first that is not. */
bool example_check_bits(const example *x, const signature *s, const tensor *outputs, error *err);
/* Whether these outputs are its answer, but for a GPU's rounding. If not, names the first that is
 * not. */
bool example_check(const example *x, const signature *s, const tensor *outputs, error *err);
