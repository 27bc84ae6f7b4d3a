/* The routes that take a photo. */
#include <inttypes.h>

#include "server/api/handlers.h"
#include "server/api/upload.h"

static void send_result(task *t) {
    call *c = call_of(t);
    result *made = photo_result(t);
    const image_box *box = &made->box;
    if (c->photo.order.options.crop && box->width > 0) {
        reply_add_header(&c->reply, "X-cropbox", "%u,%u,%u,%u", box->x, box->y, box->width,
                         box->height);
        if (!c->api->registry->options->cors)
            reply_add_header(&c->reply, "Access-Control-Expose-Headers", "X-cropbox");
    }
    c->reply.content_type = made->media_type;
    c->reply.body = made->data;
    made->data = (buffer){0};
    call_reply(c);
}

/* rembg's clients name one of its models, often without knowing it. */
static bool is_rembg_model(const char *name) {
    static const char *const families[] = {"u2net", "silueta", "isnet", "birefnet",
                                           "bria",  "dis_",    "ben_"};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (bytes_start_with(bytes_of(name), bytes_of(families[i]))) return true;
    return strcmp(name, "sam") == 0;
}

static bool choose_model(call *c, error *err) {
    const registry *reg = c->api->registry;
    const char *name = pairs_find(&c->photo.fields, bytes_of("model"));
    if (!name || !*name ||
        (is_rembg_model(name) && !registry_find_versions(reg, bytes_of(name), err)))
        name = registry_default_name(reg, err);
    if (name) buffer_puts(&c->model_name, name);
    return name;
}

static void start_photo(call *c) {
    photo_start(&c->task, &c->photo.order, &c->api->pixels, send_result);
}

static void after_reading(task *t) {
    call *c = call_of(t);
    error err;
    if (c->model || choose_model(c, &err))
        call_await_model(c, start_photo);
    else
        call_fail(c, &err);
}

static bool read_request(task *t, error *err) {
    call *c = call_of(t);
    photo_order *order = &c->photo.order;
    return upload_read(&c->body.text, buffer_text(&c->photo.content_type), &c->photo.fields,
                       &order->file, err) &&
           photo_options_read(&c->photo.fields, order->what, &order->options, err);
}

void handle_photo(call *c) {
    const char *content_type = exchange_header(c->exchange, "Content-Type");
    const char *accept = exchange_header(c->exchange, "Accept");
    c->photo.order.what = c->route->task;
    buffer_puts(&c->photo.content_type, content_type ? content_type : "");
    exchange_query(c->exchange, &c->photo.fields);
    if (c->route->task == TASK_SEGMENT && accept && strcmp(accept, JSON_TYPE) == 0)
        pairs_suggest(&c->photo.fields, "format", "json");

    /* A raw file is only looked at; anything else is searched or decoded. */
    bytes whole = buffer_view(&c->body.text);
    bool is_raw =
        whole.size > 0 && (unsigned char)*whole.data >= 0x80 && (unsigned char)*whole.data != 0xef;
    task_do(&c->task, is_raw ? 0 : whole.size / 4, read_request, after_reading);
}

void handle_crop(call *c) {
    pairs_suggest(&c->photo.fields, "crop", "true");
    handle_photo(c);
}

void handle_fetch(call *c) {
    call_fail(c, &(error){ERR_INVALID, NEVER_FETCHES ", as the field 'file' of a POST"});
}
