/* Outlines an .ort file, which is ONNX Runtime's own format: the same graph as FlatBuffers tables.
 * Debian has no C library for those. */
#pragma once

#include "graph/outline.h"

bool ort_file_matches(outline *o);
bool ort_file_outline(outline *o);
