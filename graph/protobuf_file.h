/* Outlines an .onnx file: copies the fields that onnx.proto lists, and hops over the others and
 * over weights. protobuf-c cannot, since it wants the whole file in memory and copies it all. */
#pragma once

#include "graph/outline.h"

bool protobuf_file_outline(outline *o);
