/* The routes of Triton's shared memory extensions. */
#include "server/api/handlers.h"
#include "server/api/json_parameters.h"
#include "server/http/url.h"
#include "server/inference/regions.h"
#include "server/protocol/cuda_regions.h"

static void clear_name(void *state) {
    buffer_free(state);
}

/* Empty on a route that is for all regions. */
static bytes region_name(call *c) {
    route_match match;
    route_find(c->api->routes, exchange_method(c->exchange), exchange_path(c->exchange), &match,
               &(error){0});
    buffer *name = request_attach(&c->request, sizeof *name, clear_name);
    url_decode(name, match.other);
    return buffer_view(name);
}

void handle_region_status(call *c) {
    error err;
    if (regions_describe(&c->request, region_name(c), &c->reply.body, &err))
        call_reply_json(c);
    else
        call_fail(c, &err);
}

static bool read_member(const parameter *p, region_order *out, error *err) {
    if (parameter_is(p, "key")) return parameter_get_text(p, &out->key, err);
    if (parameter_is(p, "offset")) return parameter_get_count(p, &out->offset, err);
    if (parameter_is(p, "byte_size")) return parameter_get_count(p, &out->size, err);
    return true;
}

static bool read_order(buffer *text, region_order *out, error *err) {
    json_reader r = json_reader_start(text->data, text->size, err);
    parameter p;
    for (bool fresh = json_open_object(&r, "the request"); json_next_parameter(&r, &fresh, &p);)
        if (!read_member(&p, out, err)) json_abandon(&r);
    return json_reader_finish(&r);
}

void handle_region_register(call *c) {
    region_order order = {.name = region_name(c), .key = bytes_of("")};
    error err;
    if (regions_check_allowed(&c->request, &err) && read_order(&c->body.text, &order, &err) &&
        regions_register(&c->request, &order, &err))
        call_reply(c);
    else
        call_fail(c, &err);
}

static void after_unregistering(request *r) {
    call_reply(call_of(r));
}

void handle_region_unregister(call *c) {
    regions_unregister(&c->request, region_name(c), after_unregistering);
}

void handle_cuda_status(call *c) {
    error err;
    if (!cuda_regions_find(region_name(c), &err)) {
        call_fail(c, &err);
        return;
    }
    buffer_puts(&c->reply.body, "[]");
    call_reply_json(c);
}

void handle_cuda_register(call *c) {
    call_fail(c, &cuda_regions_refusal);
}

void handle_cuda_unregister(call *c) {
    call_reply(c);
}
