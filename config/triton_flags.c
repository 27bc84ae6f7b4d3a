#include "config/triton_flags.h"

#include <strings.h>

#define USE_KEYS "inferd cannot restrict only some calls; --api-key-file restricts all"

static const triton_flag flags[] = {
    {"model-repository", .ours = ""},
    {"model-store", .ours = ""},
    {"http-port", .ours = "port"},
    {"http-address", .ours = "host"},
    {"http-max-input-size", .ours = "max-body"},
    {"exit-timeout-secs", .ours = "drain-timeout"},
    {"repository-poll-secs", .ours = "poll-interval"},
    {"log-verbose", .ours = "log-level"},

    {"http-restricted-api", .refusal = USE_KEYS},
    {"grpc-restricted-protocol", .refusal = USE_KEYS},
    {"grpc-use-ssl-mutual", .refusal = "inferd does not check clients' certificates"},

    {"disable-auto-complete-config", .value_is_optional = true},
    {.name = "allow-client-shm"},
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
    {.name = "cache-directory"},
    {.name = "cuda-memory-pool-byte-size"},
    {.name = "cuda-virtual-address-size"},
    {.name = "enable-peer-access"},
    {.name = "exit-on-error"},
    {.name = "grpc-address"},
    {.name = "grpc-header-forward-pattern"},
    {.name = "grpc-http2-max-ping-strikes"},
    {.name = "grpc-http2-max-pings-without-data"},
    {.name = "grpc-http2-min-recv-ping-interval-without-data"},
    {.name = "grpc-infer-allocation-pool-size"},
    {.name = "grpc-infer-response-compression-level"},
    {.name = "grpc-infer-thread-count"},
    {.name = "grpc-keepalive-permit-without-calls"},
    {.name = "grpc-keepalive-time"},
    {.name = "grpc-keepalive-timeout"},
    {.name = "grpc-max-connection-age"},
    {.name = "grpc-max-connection-age-grace"},
    {.name = "grpc-max-response-pool-size"},
    {.name = "grpc-port"},
    {.name = "grpc-root-cert"},
    {.name = "grpc-server-cert"},
    {.name = "grpc-server-key"},
    {.name = "grpc-use-ssl"},
    {.name = "host-policy"},
    {.name = "http-header-forward-pattern"},
    {.name = "http-thread-count"},
    {.name = "id"},
    {.name = "load-model"},
    {.name = "log-error"},
    {.name = "log-file"},
    {.name = "log-format"},
    {.name = "log-info"},
    {.name = "log-warning"},
    {.name = "metrics-address"},
    {.name = "metrics-config"},
    {.name = "metrics-interval-ms"},
    {.name = "metrics-port"},
    {.name = "min-supported-compute-capability"},
    {.name = "model-config-name"},
    {.name = "model-control-mode"},
    {.name = "model-load-gpu-limit"},
    {.name = "model-load-retry-count"},
    {.name = "model-load-thread-count"},
    {.name = "model-namespacing"},
    {.name = "pinned-memory-pool-byte-size"},
    {.name = "rate-limit"},
    {.name = "rate-limit-resource"},
    {.name = "repoagent-directory"},
    {.name = "response-cache-byte-size"},
    {.name = "reuse-grpc-port"},
    {.name = "reuse-http-port"},
    {.name = "sagemaker-port"},
    {.name = "sagemaker-safe-port-range"},
    {.name = "sagemaker-thread-count"},
    {.name = "strict-model-config"},
    {.name = "strict-readiness"},
    {.name = "trace-config"},
    {.name = "trace-count"},
    {.name = "trace-file"},
    {.name = "trace-level"},
    {.name = "trace-log-frequency"},
    {.name = "trace-rate"},
    {.name = "vertex-ai-default-model"},
    {.name = "vertex-ai-port"},
    {.name = "vertex-ai-thread-count"},
};

const triton_flag *triton_flag_find(bytes name) {
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (bytes_are(name, flags[i].name)) return &flags[i];
    return NULL;
}

const triton_flag *triton_flag_complete(bytes start) {
    const triton_flag *only = NULL;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (!bytes_start_with(bytes_of(flags[i].name), start)) continue;
        if (only) return NULL;
        only = &flags[i];
    }
    return only;
}

static bool is_any(const char *word, const char *a, const char *b, const char *c) {
    return strcasecmp(word, a) == 0 || strcasecmp(word, b) == 0 || strcasecmp(word, c) == 0;
}

bool triton_is_false(const char *word) {
    return is_any(word, "false", "off", "0");
}

bool triton_is_truth(const char *word) {
    return is_any(word, "true", "on", "1") || triton_is_false(word);
}

const char *triton_flag_translate(const char *ours, const char *value) {
    if (strcmp(ours, "log-level") == 0) return triton_is_false(value) ? "info" : "debug";
    if (strcmp(ours, "log-format") == 0 && is_any(value, "default", "ISO8601", "plain"))
        return "plain";
    /* Triton's HTTP library is told the kind of address so. */
    bool names_kind = strstr(value, "ipv4:") == value || strstr(value, "ipv6:") == value;
    bool is_for_http = strcmp(ours, "host") == 0 || strcmp(ours, "metrics-address") == 0;
    return names_kind && is_for_http ? value + strlen("ipv6:") : value;
}
