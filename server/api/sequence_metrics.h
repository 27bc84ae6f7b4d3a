/* The series of the models that keep sequences. */
#pragma once

#include "server/api/exposition.h"
#include "server/models/registry.h"

void expose_sequences(exposition *e, const registry *reg);
