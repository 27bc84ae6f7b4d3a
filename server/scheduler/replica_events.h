/* Passes what a runner says of an instance to the part of the scheduler that it concerns. */
#pragma once

#include "server/runners/instance.h"

extern const instance_events replica_events;
