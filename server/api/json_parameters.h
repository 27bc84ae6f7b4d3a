/* The protocol's "parameters", in JSON. For any thread.
 *
 *     for (bool fresh = json_open_object(r, "'parameters'"); json_next_parameter(r, &fresh, &p);)
 */
#pragma once

#include "base/json_read.h"
#include "server/protocol/parameter.h"

/* Takes any value that json_skip() would, since most parameters are for someone else. */
bool json_next_parameter(json_reader *r, bool *fresh, parameter *out);
