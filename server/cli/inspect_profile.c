#include "server/cli/inspect_profile.h"

#include "base/json_write.h"
#include "server/cli/sample_files.h"
#include "server/optimize/profile.h"

static bool put_graph(buffer *out, request_core *core, model *m, const char *samples_path) {
    bool is_json = m->info.options->json;
    sample_set samples = {.core = core, .model = m};
    buffer found = {0};
    error err;
    bool ok = (!samples_path || sample_files_list(samples_path, &m->info, &samples.list, &err)) &&
              profile_run(&samples, &found, &err);
    samples_free(&samples);
    if (!ok) log_write(LOG_ERROR, m->info.name, "cannot be profiled: %s", err.text);
    if (!ok && is_json) {
        buffer_puts(out, "{\"error\":");
        json_put_string(out, bytes_of(err.text));
        buffer_putc(out, '}');
    } else if (ok && !is_json) {
        buffer_puts(out, "\nTime by operator, for ");
        json_put_escaped(out, bytes_of(m->info.name), false);
        buffer_putc(out, '\n');
    }
    buffer_append(out, found.data, found.size);
    buffer_free(&found);
    return ok;
}

static bool put_steps(buffer *out, request_core *core, const step_set *steps, bool is_json) {
    bool ok = true;
    if (is_json) buffer_puts(out, "{\"steps\":[");
    for (const bound_step *s = steps->items; s < steps->items + steps->count; s++) {
        if (is_json) {
            buffer_puts(out, "{\"model\":");
            json_put_string(out, bytes_of(s->model->info.name));
            buffer_puts(out, ",\"profile\":");
        }
        ok &= s->steps ? put_steps(out, core, s->steps, is_json)
                       : put_graph(out, core, s->model, NULL);
        if (is_json) buffer_puts(out, "},");
    }
    if (is_json) {
        json_close(out, ']');
        buffer_putc(out, '}');
    }
    return ok;
}

bool inspect_profile_put(buffer *out, request_core *core, model *m) {
    const options *o = m->info.options;
    if (o->json) buffer_puts(out, ",\"profile\":");
    if (!m->steps) return put_graph(out, core, m, o->optimize.samples);
    if (o->optimize.samples)
        log_write(
            LOG_WARNING, m->info.name,
            "is a pipeline, whose steps are profiled on made-up inputs, and not on --samples");
    return put_steps(out, core, m->steps, o->json);
}
