/* Where an ensemble's tensors meet its steps' models: whether they fit, and how a shape passes from
 * one to the next. For any thread. */
#pragma once

#include "config/model_info.h"

/* An input or an output, of a step's model or of the ensemble itself. */
typedef struct ensemble_port {
    const model_info *model;
    const tensor_spec *spec;
} ensemble_port;

/* `steps` has the model of each step. An error names the step. */
bool ensemble_check_ports(const model_info *ensemble, const model_info *const *steps, error *err);

/* Makes a shape that `from` gave fit `to`. Where only one of them has a batch axis, that may take
 * an axis of 1 more or less. False, with the shape as it was, if nothing fits. */
bool ensemble_adapt_shape(shape *s, ensemble_port from, ensemble_port to);
