#include "base/clock.h"
#include "config/options.h"

#define AT(field) offsetof(options, field)

/* clang-format off */
const setting option_table[] = {
    {"host", SETTING_TEXT, AT(host), "127.0.0.1", .argument = "ADDRESS", .commands = FOR_MODELS,
     .help = "Address to listen on; 0.0.0.0 or :: takes every interface."},
    {"port", SETTING_COUNT, AT(port), "8000", .max = 65535, .commands = FOR_MODELS,
     .help = "Port to listen on; 0 takes a free one, which the log names."},
    {"repository", SETTING_TEXT, AT(repository), .argument = "FOLDER",
     .commands = FOR_SERVE | FOR_PULL,
     .help = "Where pulled models go, and what is served with no PATH and no ./models. By default, "
             "inferd/models in $XDG_DATA_HOME or ~/.local/share."},
    {"catalogue", SETTING_TEXT, AT(catalogue), .argument = "FILE", .commands = FOR_PULL,
     .help = "A JSON file of models to pull by name, besides the built-in ones."},
    {"device", SETTING_TEXT, AT(device), "auto", .argument = "NAME", .commands = FOR_RUNNERS,
     .help = "Where models run. auto takes every usable GPU, else the CPU. cpu, cuda, cuda:0,1, "
             "webgpu and openvino are strict."},
    {"runtime", SETTING_TEXT, AT(runtime), .argument = "FILE", .commands = FOR_RUNNERS,
     .help = "The ONNX Runtime library, 1.24 or later. By default, the one found at build time."},
    {"plugin-path", SETTING_TEXT, AT(plugin_path), .argument = "FOLDERS", .commands = FOR_RUNNERS,
     .help = "Where to look for plugin providers, before the runtime's folder; separated by "
             "colons."},
    {"provider-options", SETTING_PAIRS, AT(provider_options), .argument = "KEY=VALUE,...",
     .commands = FOR_RUNNERS,
     .help = "Options for the execution provider; a prefix such as cuda. ties a key to one."},
    {"memory-limit", SETTING_SIZE, AT(memory_limit), .min = MIB, .commands = FOR_RUNNERS,
     .help = "Most memory that ONNX Runtime may take in a runner, or on CUDA in a session. By "
             "default, 80% of the machine's or container's, and all of a GPU's."},
    {"pinned-memory", SETTING_SIZE, AT(pinned_memory), "0", .commands = FOR_RUNNERS,
     .help = "How much of each tensor arena to page-lock for faster copies to CUDA. Not yet run on "
             "hardware."},
    {"threads", SETTING_COUNT, AT(threads), .min = 1, .max = 1024, .commands = FOR_RUNNERS,
     .help = "CPU threads that all models share. By default, what the cgroup quota and the "
             "affinity mask allow."},
    {"instances", SETTING_COUNT, AT(instances), NULL, 1, MAX_INSTANCES, .commands = FOR_SERVE,
     .help = "Sessions of each model on each device, and so how many of its runs can overlap. By "
             "default, 2 on CUDA and 1 elsewhere."},
    {"batching", SETTING_CHOICE, AT(batching), "auto", .choices = BATCHING_CHOICES,
     .commands = FOR_MODELS,
     .help = "Whether waiting requests are merged; auto does so for models where that is proved "
             "right and faster."},
    {"max-batch", SETTING_COUNT, AT(max_batch), "64", 1, MAX_BATCH, .commands = FOR_SERVE,
     .help = "Most rows that are merged into one run."},
    {"timeout", SETTING_SECONDS, AT(timeout), "120", MILLISECOND, .commands = FOR_SERVE,
     .help = "Deadline of a whole request, after which it gets 504."},
    {"max-body", SETTING_SIZE, AT(max_body), "256MiB", 1, .commands = FOR_SERVE,
     .help = "Largest request body, before and after decompression."},
    {"max-pixels", SETTING_SIZE, AT(max_pixels), "256M", 1, .commands = FOR_SERVE,
     .help = "Most pixels in an image."},
    {"max-output", SETTING_SIZE, AT(max_output), "1GiB", 1, .commands = FOR_SERVE,
     .help = "Most bytes of tensors that one run may return."},
    {"queue-limit", SETTING_COUNT, AT(queue_limit), "1024", 1, .commands = FOR_SERVE,
     .help = "Requests that may wait for one model; more get 503."},
    {"queue-bytes", SETTING_SIZE, AT(queue_bytes), "1GiB", 1, .commands = FOR_SERVE,
     .help = "Bytes that the bodies and inputs of all unanswered requests may hold; more get 503."},
    {"image-memory", SETTING_SIZE, AT(image_memory), "1GiB", 1, .commands = FOR_SERVE,
     .help = "Bytes that all decoded photos may hold, at 8 a pixel; more wait their turn."},
    {"drain-delay", SETTING_SECONDS, AT(drain_delay), "0", .commands = FOR_SERVE,
     .help = "How long to go on serving, unready, after SIGTERM or SIGINT."},
    {"drain-timeout", SETTING_SECONDS, AT(drain_timeout), "30", .commands = FOR_SERVE,
     .help = "How long accepted requests then get to finish, after which they get 503."},
    {"log-level", SETTING_CHOICE, AT(log_level), "info", .choices = "debug|info|warning|error",
     .commands = FOR_ALL,
     .help = "Least level that is logged; debug adds ONNX Runtime's own messages."},
    {"log-format", SETTING_CHOICE, AT(log_format), "plain", .choices = "plain|json",
     .commands = FOR_ALL, .help = "Form of the log on standard error."},
    {"json", SETTING_SWITCH, AT(json), .commands = FOR_INSPECT | FOR_DOCTOR,
     .help = "Print the report of inspect or doctor as JSON."},
    {"config", SETTING_TEXT, AT(config), .argument = "FILE", .commands = FOR_ALL,
     .help = "A JSON object of these options, keyed by their names."},
    {0},
};
/* clang-format on */
