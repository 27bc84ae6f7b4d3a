/* Buffers on the device for one set of input shapes, which last from run to run, and the graph that
 * may be captured on them. A replay reads no arguments, so a graph is tied to these buffers and
 * shapes for its session's life. A binding is its session's thread's, and must go before it. */
#pragma once

#include "engine/example.h"

typedef struct binding binding;

/* Takes its shapes from an example that has been run, and has every output. */
binding *binding_create(const engine *e, session *s, const example *like, error *err);
/* Accepts NULL. */
void binding_destroy(binding *b);

bool binding_fits(const binding *b, const feed *f);
/* The type, shape and size of an output, by its index in the signature. */
const tensor *binding_output(const binding *b, size_t index);
/* Fails, naming one, unless every tensor is on the device. A replay would pass the others by. */
bool binding_check_capturable(const binding *b, error *err);

/* Runs on these inputs with the device to itself, and records what is launched. ERR_UNAVAILABLE if
 * the device stayed busy; after any other failure, the session must not be used for graphs. */
bool binding_capture(binding *b, const feed *f, error *err);
bool binding_has_graph(const binding *b);

/* Writes the wanted outputs where `outputs` point, and adds the time that it takes to `times`. */
bool binding_run(binding *b, run_path path, const feed *f, const tensor *outputs, run_times *times,
                 error *err);
