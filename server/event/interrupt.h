/* Lets blocking code notice SIGINT and SIGTERM, which arrive through the loop. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

/* Waits for `duration`, which may be 0. Fails with ERR_CANCELLED as soon as a signal has come. */
bool wait_unless_stopped(uint64_t duration, error *err);
