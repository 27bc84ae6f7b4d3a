/* Reads the graph of an .onnx or .ort file. It blocks on the disk, and may be called from any
 * thread. */
#pragma once

#include "base/error.h"
#include "graph/region.h"
#include "graph/schema.h"

/* What protobuf allows. */
#define ONNX_MOST_BYTES ((size_t)INT32_MAX)

/* The model has a graph, and each node comes after those whose outputs it uses. A tensor or an
 * attribute has its values only if they take at most OUTLINE_MOST_VALUE_BYTES.
 *
 * A file that is damaged, or is no model, is ERR_UNSUPPORTED; a graph past the limits on memory is
 * ERR_TOO_LARGE. Neither error names the file. */
onnx_model *onnx_read(const char *path, error *err);
/* The same, but the model has only its tensors' `external_data` and what leads to that, so the
 * number of its nodes does not count against the limits. It may have no graph. */
onnx_model *onnx_read_external_data(const char *path, error *err);
/* Accepts NULL. */
void onnx_free(onnx_model *model);

/* Reads all of an .onnx file, with the fields that onnx.proto does not list and with the weights
 * that lie in it. The model lasts as long as `memory`, and is not for onnx_free(). */
onnx_model *onnx_read_whole(const char *path, region *memory, error *err);

/* Visits each message of a type, until a visit yields false. It goes by the schema, so no place
 * where one can lie is forgotten. */
bool onnx_visit(ProtobufCMessage *root, const ProtobufCMessageDescriptor *type,
                bool (*visit)(ProtobufCMessage *message, void *context), void *context);
