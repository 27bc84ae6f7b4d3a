#include "base/clock.h"
#include "config/options.h"

#define AT(field) offsetof(options, field)

/* clang-format off */
const setting option_table[] = {
    {"host", SETTING_TEXT, AT(host), "127.0.0.1", .argument = "ADDRESS", .commands = FOR_ALL,
     .help = "Address to listen on; 0.0.0.0 or :: takes every interface."},
    {"port", SETTING_COUNT, AT(port), "8000", .max = 65535, .commands = FOR_ALL,
     .help = "Port to listen on; 0 takes a free one, which the log names."},
    {"device", SETTING_TEXT, AT(device), "auto", .argument = "NAME", .commands = FOR_ALL,
     .help = "Where models run: auto or cpu."},
    {"runtime", SETTING_TEXT, AT(runtime), .argument = "FILE", .commands = FOR_ALL,
     .help = "The ONNX Runtime library, 1.24 or later. By default, the one found at build time."},
    {"threads", SETTING_COUNT, AT(threads), .min = 1, .max = 1024, .commands = FOR_ALL,
     .help = "CPU threads that all models share. By default, what the cgroup quota and the "
             "affinity mask allow."},
    {"instances", SETTING_COUNT, AT(instances), "1", 1, MAX_INSTANCES, .commands = FOR_SERVE,
     .help = "Sessions of each model, and so how many of its runs can overlap."},
    {"batching", SETTING_CHOICE, AT(batching), "auto", .choices = BATCHING_CHOICES,
     .commands = FOR_ALL,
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
    {"json", SETTING_SWITCH, AT(json), .commands = FOR_INSPECT,
     .help = "Print the report of inspect as JSON."},
    {"config", SETTING_TEXT, AT(config), .argument = "FILE", .commands = FOR_ALL,
     .help = "A JSON object of these options, keyed by their names."},
    {0},
};
/* clang-format on */
