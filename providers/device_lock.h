/* Which of a runner's threads may use its device at once. On WebGPU that is one. On CUDA it is all,
 * except during a capture, which an allocation, a copy or a wait on any other thread would spoil.
 * None of these nest. */
#pragma once

#include "providers/provider.h"

/* Around a run, a copy or an allocation. */
void device_enter(const backend *b);
void device_leave(const backend *b);

/* Around creating or releasing a session. */
void device_enter_to_load(const backend *b);
void device_leave_load(const backend *b);

/* Around a capture. Gives up with ERR_UNAVAILABLE if the others take too long to leave. */
bool device_enter_alone(const backend *b, error *err);
void device_leave_alone(const backend *b);
