#include "config/triton_flags.h"

#include <strings.h>

static const triton_flag flags[] = {
    {"model-repository", .ours = ""},
    {"model-store", .ours = ""},
    {"http-port", .ours = "port"},
    {"http-address", .ours = "host"},
    {"http-max-input-size", .ours = "max-body"},
    {"exit-timeout-secs", .ours = "drain-timeout"},
    {"repository-poll-secs", .ours = "poll-interval"},
    {"log-verbose", .ours = "log-level"},

    {.name = "allow-cpu-metrics"},
    {.name = "allow-gpu-metrics"},
    {.name = "allow-grpc"},
    {.name = "allow-http"},
    {.name = "allow-metrics"},
    {.name = "allow-sagemaker"},
    {.name = "allow-vertex-ai"},
    {.name = "backend-config"},
    {.name = "backend-directory"},
    {.name = "buffer-manager-thread-count"},
    {.name = "cache-config"},
    {.name = "cuda-memory-pool-byte-size"},
    {"disable-auto-complete-config", .value_is_optional = true},
    {.name = "grpc-address"},
    {.name = "grpc-port"},
    {.name = "http-thread-count"},
    {.name = "id"},
    {.name = "log-error"},
    {.name = "log-file"},
    {.name = "log-info"},
    {.name = "log-warning"},
    {.name = "metrics-address"},
    {.name = "metrics-config"},
    {.name = "metrics-interval-ms"},
    {.name = "min-supported-compute-capability"},
    {.name = "model-load-thread-count"},
    {.name = "pinned-memory-pool-byte-size"},
    {.name = "rate-limit"},
    {.name = "reuse-http-port"},
    {.name = "strict-model-config"},
};

const triton_flag *triton_flag_find(bytes name) {
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (bytes_are(name, flags[i].name)) return &flags[i];
    return NULL;
}

const char *triton_flag_translate(const char *ours, const char *value) {
    if (strcmp(ours, "log-level") != 0) return value;
    return strcmp(value, "0") == 0 || strcasecmp(value, "false") == 0 ? "info" : "debug";
}
