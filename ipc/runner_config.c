#include "ipc/runner_config.h"

void runner_config_put(buffer *b, const runner_config *in) {
    message_put_text(b, INFERD_VERSION);
    message_put(b, in->role);
    message_put(b, in->provider);
    message_put(b, in->ordinal);
    message_put(b, in->log_level);
    message_put(b, in->log_format);
    message_put(b, in->threads);
    message_put(b, in->max_output);
    message_put(b, in->kept_memory);
    message_put(b, in->memory_limit);
    message_put(b, in->pinned_memory);
    message_put_text(b, in->runtime);
    message_put_text(b, in->plugin_path);
    message_put_text(b, in->op_libraries ? in->op_libraries : "");
    pairs_put(b, &in->provider_options);
}

bool runner_config_get(message *m, runner_config *out, error *err) {
    const char *version = message_get_text(m);
    if (strcmp(version, INFERD_VERSION) != 0)
        return error_set(err, ERR_INTERNAL,
                         "inferd-runner is of version " INFERD_VERSION
                         " and inferd of %.20s; after an upgrade, restart inferd",
                         version);
    *out = (runner_config){.role = (runner_role)message_get(m)};
    out->provider = (provider_id)message_get_below(m, PROVIDER_COUNT);
    out->ordinal = message_get(m);
    out->log_level = (log_level)message_get(m);
    out->log_format = (log_format)message_get(m);
    out->threads = message_get(m);
    out->max_output = message_get(m);
    out->kept_memory = message_get(m);
    out->memory_limit = message_get(m);
    out->pinned_memory = message_get(m);
    out->runtime = message_get_text(m);
    out->plugin_path = message_get_text(m);
    out->op_libraries = message_get_text(m);
    pairs_get(m, &out->provider_options);
    return true;
}
