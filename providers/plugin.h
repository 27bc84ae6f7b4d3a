/* Providers that come as a library of their own, through ONNX Runtime's plugin interface. */
#pragma once

#include "providers/provider.h"

typedef struct plugin {
    const char *name; /* its package is onnxruntime-ep-NAME */
    const char *file;
    const char *runtime_name;
} plugin;

/* For a probe: whether it is installed; then, whether it registers. Both report a failure. */
bool plugin_probe_file(const plugin *p, const backend *b, report *r);
bool plugin_probe_load(const plugin *p, backend *b, report *r);

/* The registered plugin's devices, from 0; NULL past the last. */
const OrtEpDevice *plugin_device(const plugin *p, const backend *b, size_t ordinal);

/* A provider's own functions, or the heart of them. */
bool plugin_open(const plugin *p, backend *b, error *err);
void plugin_close(backend *b);
bool plugin_attach(const backend *b, OrtSessionOptions *session, pair_list *options, error *err);
bool plugin_still_usable(const backend *b, error *err);
