/* The options of every command. One table yields the flag, the INFERD_ variable, the key in the
 * config file, --help and the reference page. Flag beats environment beats file. */
#pragma once

#include <stdio.h>

#include "base/log.h"
#include "config/device_choice.h"
#include "config/setting.h"

typedef enum command_bit {
    FOR_SERVE = 1,
    FOR_INSPECT = 2,
    FOR_DOCTOR = 4,
    FOR_CUTOUT = 8,
    FOR_PULL = 16,
    FOR_RUN = 32,
    FOR_HEALTH = 64,
    FOR_OPTIMIZE = 128,
    FOR_MODELS = FOR_SERVE | FOR_INSPECT,
    FOR_FILES = FOR_CUTOUT | FOR_RUN,
    FOR_PHOTOS = FOR_SERVE | FOR_FILES,
    FOR_ALL = 0xff,
    FOR_RUNNERS = FOR_ALL & ~(FOR_PULL | FOR_HEALTH),
} command_bit;

typedef enum batching_mode { BATCHING_AUTO, BATCHING_ON, BATCHING_OFF } batching_mode;
#define BATCHING_CHOICES "auto|on|off"

typedef enum capture_mode { CAPTURE_AUTO, CAPTURE_ON, CAPTURE_OFF } capture_mode;
#define CAPTURE_CHOICES "auto|on|off"

typedef enum control_mode {
    CONTROL_AUTO,
    CONTROL_POLL,
    CONTROL_NONE,
    CONTROL_EXPLICIT,
    CONTROL_ON_DEMAND
} control_mode;

enum { MAX_INSTANCES = 256, MAX_BATCH = 4096 };

/* What libmicrohttpd keeps for each connection. It reads half of that at a time, so less makes
 * large bodies slow; and clears all of it after every request, so more makes small ones slow. */
#define CONNECTION_MEMORY (128 * KIB)

#define NO_PORT UINT64_MAX

typedef struct options {
    char *config, *host, *device, *runtime, *plugin_path, *op_libraries;
    char *repository, *catalogue, *snapshot_dir, *load_models;
    control_mode control;
    uint64_t poll_interval, idle_unload, metrics_port;
    bool strict_readiness, exit_on_error, triton_metrics, allow_http, allow_metrics;
    char *id, *metrics_address, *model_config_name;
    device_choice device_choice; /* `device`, parsed */
    pair_list provider_options;
    uint64_t memory_limit, pinned_memory;
    bool device_buffers;
    capture_mode capture;
    uint64_t grpc_port; /* or NO_PORT */
    char *grpc_address, *grpc_server_cert, *grpc_server_key;
    bool allow_grpc, grpc_use_ssl;
    uint64_t port, threads;
    uint64_t timeout, drain_delay, drain_timeout;
    uint64_t max_body, max_pixels, max_output, queue_limit, queue_bytes, image_memory;
    uint64_t max_sequences, sequence_bytes;
    uint64_t io_threads, max_connections, idle_timeout, client_timeout;
    char *api_key_file, *tls_cert, *tls_key;
    bool access_log, live, allow_client_shm;
    char *otlp_endpoint, *trace_config;
    uint64_t instances, max_batch;
    batching_mode batching;
    log_level log_level;
    log_format log_format;
    bool json, add_missing;
    char *default_model, *cors, *allowed_hosts;
    struct {
        char *model, *output;
        bool overwrite;
        /* As they were typed; photo_options.h reads them. */
        char *format, *quality, *background, *padding, *threshold, *size, *fill, *top, *iou,
            *classes;
        bool crop, refine, normalize, masks, columns;
    } files;
    struct {
        char *precision, *samples;
        number_list floor, min_speedup;
        bool profile;
    } optimize;

    bool as_triton;       /* it was started as tritonserver */
    buffer ignored_flags; /* Triton's */
    bool wants_help, wants_version;
    const char **paths; /* the arguments that are not options */
    size_t path_count;
} options;

extern const setting option_table[];

/* `args` ends with NULL. Free `out` whether this succeeds or not. */
bool options_parse(command_bit command, char **args, options *out, error *err);
/* The same for `serve`, when it is started as tritonserver. */
bool options_parse_as_triton(char **args, options *out, error *err);
/* How much freed memory each arena may keep, since fresh pages cost several times more. */
static inline size_t options_kept_memory(const options *o) {
    return MAX(o->queue_bytes / 4, 32 * MIB);
}

void options_free(options *o);
/* `path` must outlive the options. */
void options_add_path(options *o, const char *path);

/* Call it once the log is configured. */
void options_warn(const options *o);

/* option_variable("max-body").text is "INFERD_MAX_BODY". */
typedef struct variable_name {
    char text[64];
} variable_name;
variable_name option_variable(const char *option);

/* What stands for its value in --help: "FILE", "a|b|c", or for a switch "". */
const char *option_argument(const setting *s);

void options_print_help(FILE *out, command_bit command);
void options_print_markdown(FILE *out);
