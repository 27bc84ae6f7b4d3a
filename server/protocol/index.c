/* Triton's repository index: every model's state. */
#include "base/json_write.h"
#include "server/protocol/reports.h"

static void open_entry(buffer *out, const version_set *s) {
    buffer_puts(out, "{\"name\":");
    json_put_string(out, bytes_of(s->name));
}

static void put_version(buffer *out, const version_set *s, const model_version *v,
                        bool only_ready) {
    const model *m = version_shown(v);
    error why = {0};
    bool ready = m->serving && model_check_ready(m, &why),
         loading = !m->serving && m->deployment.state != MODEL_FAILED;
    if (only_ready && !ready) return;
    if (m->deployment.state == MODEL_FAILED) why = m->deployment.failure;
    if (ready && version_failure(v))
        error_format(&why, ERR_INVALID,
                     "its earlier files are served, because the new ones failed to load: %s",
                     version_failure(v)->text);

    open_entry(out, s);
    buffer_printf(out, ",\"version\":\"%s\",\"state\":\"%s\"", m->info.version,
                  ready     ? "READY"
                  : loading ? "LOADING"
                            : "UNAVAILABLE");
    if (why.kind != ERR_NONE) {
        buffer_puts(out, ",\"reason\":");
        json_put_string(out, bytes_of(why.text));
    }
    buffer_puts(out, "},");
}

static void put_version_set(buffer *out, const version_set *s, bool only_ready) {
    bool has_models = false;
    for (size_t i = s->count; i-- > 0;) {
        if (!version_shown(&s->versions[i])) continue;
        has_models = true;
        put_version(out, s, &s->versions[i], only_ready);
    }
    if (only_ready || has_models) return;
    open_entry(out, s);
    buffer_puts(out, s->wanted ? ",\"state\":\"LOADING\"},"
                               : ",\"state\":\"UNAVAILABLE\",\"reason\":\"unloaded\"},");
}

void report_index(buffer *out, const registry *reg, bool only_ready) {
    buffer_putc(out, '[');
    for (size_t i = 0; i < reg->set_count; i++)
        put_version_set(out, reg->sets[i], only_ready);
    json_close(out, ']');
}
