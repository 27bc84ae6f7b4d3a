/* Reads a loaded model's signature. */
#pragma once

#include "base/signature.h"
#include "providers/runtime.h"

/* Fails on an input or output that the protocol cannot carry. Free `out` either way. */
bool describe_session(const runtime *rt, const OrtSession *session, signature *out, error *err);
