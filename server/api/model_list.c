/* GET /v1/models[/NAME]. OpenAI, KServe V1 and TensorFlow Serving share these paths, and none of
 * their keys clash, so one reply serves all three. */
#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "server/api/handlers.h"

/* In seconds since 1970; 0 if it is not loaded. */
static uint64_t loaded_at(const model *m) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t wall = (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
    return m ? (wall - MIN(clock_now() - m->created_at, wall)) / SECOND : 0;
}

static void open_entry(buffer *out, bytes name, const model *m, bool ready) {
    buffer_puts(out, "{\"id\":");
    json_put_string(out, name);
    buffer_printf(out, ",\"object\":\"model\",\"created\":%" PRIu64 ",\"owned_by\":\"inferd\"",
                  loaded_at(m));
    buffer_puts(out, ",\"name\":");
    json_put_string(out, name);
    buffer_printf(out, ",\"ready\":%s", ready ? "true" : "false");
}

void handle_model_list(call *c) {
    const registry *reg = c->api->registry;
    buffer *out = &c->reply.body;
    buffer_puts(out, "{\"object\":\"list\",\"data\":[");
    for (size_t i = 0; i < reg->set_count; i++) {
        bytes name = bytes_of(reg->sets[i]->name), latest = {0};
        open_entry(out, name, version_set_find(reg->sets[i], latest),
                   registry_check_model(reg, name, latest, &(error){0}));
        buffer_puts(out, "},");
    }
    json_close(out, ']');
    buffer_puts(out, ",\"models\":[");
    for (size_t i = 0; i < reg->set_count; i++) {
        json_put_string(out, bytes_of(reg->sets[i]->name));
        buffer_putc(out, ',');
    }
    json_close(out, ']');
    buffer_putc(out, '}');
    call_reply_json(c);
}

void handle_model_entry(call *c) {
    const registry *reg = c->api->registry;
    bytes name = buffer_view(&c->request.model_name), version = bytes_of(c->request.model_version);
    buffer *out = &c->reply.body;
    error err;
    if (!registry_check_model(reg, name, version, &err)) {
        call_fail(c, &err);
        return;
    }
    const model *m = registry_find(reg, name, version, &err);
    open_entry(out, name, m, true);
    buffer_puts(out, ",\"model_version_status\":[");
    if (m)
        buffer_printf(out,
                      "{\"version\":\"%s\",\"state\":\"AVAILABLE\",\"status\":{\"error_code\":"
                      "\"OK\",\"error_message\":\"\"}}",
                      m->info.version);
    buffer_puts(out, "]}");
    call_reply_json(c);
}
