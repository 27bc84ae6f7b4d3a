/* Applies a node by the rule for its operator. One that has no rule loses the rows. */
#pragma once

#include "graph/coupling/step.h"

void operator_apply(step *s);
