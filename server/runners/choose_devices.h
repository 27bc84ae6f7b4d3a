/* Turns --device into devices that are proved to work, or into the reason why there are none. */
#pragma once

#include "server/runners/device_set.h"

/* Runs the loop. A `thorough` choice probes every provider in full, for the doctor. */
bool devices_choose(device_set *s, bool thorough, error *err);

/* Logs what was chosen, and why. */
void devices_announce(device_set *s);
