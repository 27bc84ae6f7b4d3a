/* What the page shows and no standard route gives: the doctor's report, and a request that works.
 */
#include "base/json_write.h"
#include "base/sample.h"
#include "server/api/handlers.h"
#include "server/inference/sequence.h"

static void send_report(request *r) {
    call *c = call_of(r);
    doctor_run_put_json(&c->reply.body, &c->api->doctor_run, &c->api->registry->devices);
    call_reply_json(c);
}

void handle_doctor(call *c) {
    const registry *reg = c->api->registry;
    bool afresh = strcmp(exchange_method(c->exchange), "POST") == 0;
    doctor_run *doctor = &c->api->doctor_run;
    if (!reg->has_devices)
        call_fail(c, &(error){ERR_UNAVAILABLE, "the server is still choosing its devices"});
    else if (doctor_run_ask(doctor, &reg->devices, afresh))
        send_report(&c->request);
    else
        request_wait(&c->request, &doctor->waiters, send_report);
}

void handle_example(call *c) {
    const model *m = c->request.model;
    const spec_list *inputs = &m->info.wire.inputs;
    sample how = {.rows = 1,
                  .length = m->info.sample_length ? m->info.sample_length
                                                  : sample_length(&m->info.signature, 0)};
    buffer *out = &c->reply.body;
    buffer_printf(out, "{\"tried\":%s,\"inputs\":[", m->info.sample_length ? "true" : "false");
    for (const tensor_spec *spec = inputs->items; spec < inputs->items + inputs->count; spec++) {
        if (spec->presence != REQUIRED) continue;
        shape dims = sample_shape(spec, how);
        buffer_puts(out, "{\"name\":");
        json_put_string(out, bytes_of(spec->name));
        buffer_putc(out, ',');
        json_put_form(out, spec->type, &dims);
        buffer_printf(out, ",\"fill\":%s},", sample_constant(spec));
    }
    json_close(out, ']');
    if (takes_sequences(m, c->request.steps)) buffer_puts(out, "," LONE_STEP_PARAMETERS);
    buffer_putc(out, '}');
    call_reply_json(c);
}
