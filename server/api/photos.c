/* The routes that take a photo. */
#include <inttypes.h>

#include "server/api/handlers.h"
#include "server/api/upload.h"
#include "server/http/multipart.h"
#include "server/inference/resolve.h"
#include "server/tasks/vision/photo.h"

typedef struct upload {
    buffer content_type;
    pair_list fields;
    photo_order order;
} upload;

static void clear_upload(void *state) {
    upload *u = state;
    buffer_free(&u->content_type);
    pairs_free(&u->fields);
}

static upload *upload_of(const request *r) {
    return request_attachment(r, clear_upload);
}

static void send_result(request *r) {
    call *c = call_of(r);
    result *made = photo_result(r);
    const image_box *box = &made->box;
    if (upload_of(r)->order.options.crop && box->width > 0) {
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

static void await_room(request *r) {
    body_free(&call_of(r)->body);
    request_await_room(r, photo_result(r)->data.size, send_result);
}

/* rembg's clients name one of its models, often without knowing it. */
static bool is_rembg_model(const char *name) {
    static const char *const families[] = {"u2net", "silueta", "isnet", "birefnet",
                                           "bria",  "dis_",    "ben_"};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (bytes_start_with(bytes_of(name), bytes_of(families[i]))) return true;
    return strcmp(name, "sam") == 0;
}

static bool choose_model(request *r, error *err) {
    const registry *reg = r->core->registry;
    const char *name = pairs_find(&upload_of(r)->fields, bytes_of("model"));
    if (!name || !*name ||
        (is_rembg_model(name) && !registry_find_versions(reg, bytes_of(name), err)))
        name = registry_default_name(reg, err);
    if (name) buffer_puts(&r->model_name, name);
    return name;
}

static void start_photo(request *r) {
    photo_start(r, &upload_of(r)->order, await_room);
}

static void after_reading(request *r) {
    error err;
    if (r->model || choose_model(r, &err))
        request_await_model(r, start_photo);
    else
        request_fail(r, &err);
}

static bool read_request(request *r, error *err) {
    upload *u = upload_of(r);
    return upload_read(&call_of(r)->body.text, buffer_text(&u->content_type), &u->fields,
                       &u->order.file, err) &&
           photo_options_read(&u->fields, u->order.what, &u->order.options, err);
}

static void take_photo(call *c, bool crops) {
    const char *content_type = exchange_header(c->exchange, "Content-Type");
    const char *accept = exchange_header(c->exchange, "Accept");
    upload *u = request_attach(&c->request, sizeof *u, clear_upload);
    u->order.what = c->route->task;
    buffer_puts(&u->content_type, content_type ? content_type : "");
    if (crops) pairs_suggest(&u->fields, "crop", "true");
    exchange_query(c->exchange, &u->fields);
    if (c->route->task == TASK_SEGMENT && accept && strcmp(accept, JSON_TYPE) == 0)
        pairs_suggest(&u->fields, "format", "json");

    /* A raw file is only looked at; anything else is searched or decoded. */
    bytes whole = buffer_view(&c->body.text);
    bool is_raw = whole.size > 0 && (unsigned char)*whole.data >= 0x80 &&
                  (unsigned char)*whole.data != 0xef && !is_multipart(content_type);
    request_do(&c->request, is_raw ? 0 : whole.size / 4, read_request, after_reading);
}

void handle_photo(call *c) {
    take_photo(c, false);
}

void handle_crop(call *c) {
    take_photo(c, true);
}

void handle_fetch(call *c) {
    call_fail(c, &(error){ERR_INVALID, NEVER_FETCHES ", as the field 'file' of a POST"});
}
