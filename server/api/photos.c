/* The routes that take a photo. */
#include "server/api/handlers.h"
#include "server/http/multipart.h"
#include "server/photo/photo.h"

/* The first part that is a file; or, from a client that names no file, the largest. */
static bool find_file(const char *content_type, bytes whole, bytes *out, error *err) {
    multipart form;
    form_part part, best = {0};
    if (!multipart_open(&form, content_type, whole, err)) return false;
    while (multipart_has_more(&form)) {
        if (!multipart_next(&form, &part, err)) return false;
        if (!best.is_file && (part.is_file || part.data.size > best.data.size)) best = part;
    }
    *out = best.data;
    return best.data.data || error_set(err, ERR_INVALID, "the multipart body holds no file");
}

static void send_photo(task *t) {
    call *c = call_of(t);
    c->reply.content_type = "image/png";
    c->reply.body = photo_take_result(t);
    call_reply(c);
}

static void handle_photo(call *c, image_task what) {
    const char *content_type = exchange_header(c->exchange, "Content-Type");
    photo_order order = {.what = what, .file = buffer_view(&c->body.text)};
    error err;
    if (is_multipart(content_type) && !find_file(content_type, order.file, &order.file, &err))
        call_fail(c, &err);
    else
        photo_start(&c->task, &order, &c->api->pixels, send_photo);
}

void handle_cutout(call *c) {
    handle_photo(c, TASK_CUTOUT);
}

void handle_mask(call *c) {
    handle_photo(c, TASK_MASK);
}
