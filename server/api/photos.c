/* The routes that take a photo. */
#include <inttypes.h>

#include "server/api/handlers.h"
#include "server/api/upload.h"
#include "server/http/multipart.h"
#include "server/inference/resolve.h"
#include "server/tasks/vision/photo.h"

typedef struct photo_form {
    buffer content_type;
    pair_list fields;
    photo_order order;
} photo_form;

static void clear_form(void *state) {
    photo_form *form = state;
    buffer_free(&form->content_type);
    pairs_free(&form->fields);
}

static photo_form *form_of(const request *r) {
    return request_attachment(r, clear_form);
}

static void send_result(request *r) {
    call *c = call_of(r);
    result *made = photo_result(r);
    const image_box *box = &made->box;
    if (form_of(r)->order.options.crop && box->width > 0) {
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
    const char *name = pairs_find(&form_of(r)->fields, bytes_of("model"));
    if (!name || !*name ||
        (is_rembg_model(name) && !registry_find_versions(reg, bytes_of(name), err)))
        name = registry_default_name(reg, err);
    if (name) buffer_puts(&r->model_name, name);
    return name;
}

static void start_photo(request *r) {
    photo_start(r, &form_of(r)->order, await_room);
}

static void after_reading(request *r) {
    error err;
    if (r->model || choose_model(r, &err))
        request_await_model(r, start_photo);
    else
        request_fail(r, &err);
}

static bool read_request(request *r, error *err) {
    photo_form *form = form_of(r);
    return upload_read(&call_of(r)->body.text, buffer_text(&form->content_type), &form->fields,
                       &form->order.file, err) &&
           photo_options_read(&form->fields, form->order.what, &form->order.options, err);
}

static void take_photo(call *c, bool crops) {
    const char *content_type = exchange_header(c->exchange, "Content-Type");
    const char *accept = exchange_header(c->exchange, "Accept");
    photo_form *form = request_attach(&c->request, sizeof *form, clear_form);
    form->order.what = c->route->task;
    buffer_puts(&form->content_type, content_type ? content_type : "");
    if (crops) pairs_suggest(&form->fields, "crop", "true");
    exchange_query(c->exchange, &form->fields);
    if (c->route->task == TASK_SEGMENT && accept && strcmp(accept, JSON_TYPE) == 0)
        pairs_suggest(&form->fields, "format", "json");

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
