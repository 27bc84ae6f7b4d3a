/* What a runner tells the front about devices. Only runners touch drivers. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* In the order in which `--device auto` tries them. */
typedef enum provider_id {
    PROVIDER_CUDA,
    PROVIDER_WEBGPU,
    PROVIDER_OPENVINO,
    PROVIDER_CPU,
    PROVIDER_COUNT,
} provider_id;

extern const char *const provider_names[PROVIDER_COUNT];
bool provider_find(bytes name, provider_id *out);

enum { MAX_ORDINAL = 63 };

typedef struct hardware {
    uint64_t ordinal;
    char description[128], uuid[48];
    bool is_gpu;    /* as against a processor, or software that imitates a GPU */
    bool exclusive; /* it admits one process at a time */
    uint64_t lanes; /* how many runs at once keep it busy */
} hardware;

typedef enum finding_level {
    FINDING_OK,
    FINDING_NOTE,
    FINDING_PROBLEM,
    FINDING_LEVELS
} finding_level;

/* One fact about a provider. A problem makes it unusable. */
typedef struct finding {
    finding_level level;
    const char *topic, *text;
    const char *looked, *cure; /* either may be empty */
} finding;

typedef enum gauge {
    GAUGE_BUSY_PERCENT,
    GAUGE_USED_BYTES,
    GAUGE_TOTAL_BYTES,
    GAUGE_MILLIWATTS,
    GAUGE_COUNT,
} gauge;

#define GAUGE_UNKNOWN UINT64_MAX

/* A model's nodes, and how many of them fell back from its device to the CPU. */
typedef struct node_count {
    uint64_t nodes, cpu_nodes;
    uint64_t convolutions; /* on the device */
} node_count;

/* The ways to run a model. Each builds on the one before, and falls back to it. */
typedef enum run_path {
    PATH_PLAIN,    /* ONNX Runtime allocates and copies for each run */
    PATH_BOUND,    /* through buffers that last on the device */
    PATH_CAPTURED, /* and by replaying the kernels that one run launched */
    PATH_COUNT,
} run_path;

extern const char *const path_names[PATH_COUNT];

typedef struct run_times {
    uint64_t input, run, output;
} run_times;
