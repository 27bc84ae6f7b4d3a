/* The routes that take a photo. */
#include <strings.h>

#include "server/api/handlers.h"
#include "server/api/upload.h"
#include "server/http/multipart.h"
#include "server/inference/resolve.h"
#include "server/inference/sequence.h"
#include "server/protocol/file_text.h"
#include "server/tasks/vision/photo.h"

typedef struct photo_form {
    buffer content_type;
    photo_upload upload;
    photo_order order;
    bool crops, wants_json; /* unless an option says otherwise */
    bool is_set;            /* so each file gets a result */
    bool chose_model;       /* by the option "model" */
} photo_form;

static void clear_form(void *state) {
    photo_form *form = state;
    buffer_free(&form->content_type);
    upload_free(&form->upload);
}

static photo_form *form_of(const request *r) {
    return request_attachment(r, clear_form);
}

static result *result_of(request *r) {
    return form_of(r)->is_set ? photo_set_result(r) : photo_result(r);
}

static bool had_effect(const photo_form *form, const result *made, const char *option) {
    if (strcmp(option, "model") == 0) return form->chose_model;
    return photo_option_has_effect(option, form->order.what, &form->order.options) &&
           !(made->idle_option && strcasecmp(option, made->idle_option) == 0);
}

static void note_ignored_options(photo_form *form, const result *made) {
    const pair_list *fields = &form->upload.fields;
    for (size_t i = 0; i < fields->count; i++)
        if (!had_effect(form, made, fields->keys[i]))
            ignored_add(&form->upload.ignored, bytes_of(fields->keys[i]));
}

static void send_result(request *r) {
    call *c = call_of(r);
    photo_form *form = form_of(r);
    result *made = result_of(r);
    const image_box *box = &made->box;
    if (form->order.options.crop && box->width > 0) {
        reply_add_header(&c->reply, "X-cropbox", "%u,%u,%u,%u", box->x, box->y, box->width,
                         box->height);
        if (!c->api->registry->options->cors)
            reply_add_header(&c->reply, "Access-Control-Expose-Headers", "X-cropbox");
    }
    if (form->order.what == TASK_DEPTH)
        reply_add_header(&c->reply, "X-Depth-Range", "%.9g,%.9g", made->depths.least,
                         made->depths.most);
    note_ignored_options(form, made);
    ignored_put_header(&form->upload.ignored, &c->reply);
    if (form->is_set) c->reply.status = status_of_error(photo_set_failure(r));
    c->reply.content_type = made->media_type;
    c->reply.body = made->data;
    made->data = (buffer){0};
    call_reply(c);
}

static void await_room(request *r) {
    body_free(&call_of(r)->body);
    request_await_room(r, result_of(r)->data.size, send_result);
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
    photo_form *form = form_of(r);
    const char *name = pairs_find(&form->upload.fields, bytes_of("model"));
    form->chose_model =
        name && (!is_rembg_model(name) || registry_find_versions(reg, bytes_of(name), err));
    if (!form->chose_model) name = registry_default_name(reg, err);
    if (name) buffer_puts(&r->model_name, name);
    return name;
}

static void start_photo(request *r) {
    const photo_form *form = form_of(r);
    if (form->is_set)
        photo_set_start(r, &form->order, form->upload.files, form->upload.file_count, await_room);
    else
        photo_start(r, &form->order, await_room);
}

static void after_reading(request *r) {
    error err;
    if (r->model || choose_model(r, &err))
        request_await_model(r, start_photo);
    else
        request_fail(r, &err);
}

/* A reply can be only one picture: that of the first file with anything in it. */
static bool choose_one_file(photo_upload *u, bytes *out, error *err) {
    const photo_file *chosen = u->files, *end = u->files + u->file_count;
    while (chosen->data.size == 0 && chosen + 1 < end)
        chosen++;
    for (const photo_file *file = u->files; file < end; file++)
        if (file != chosen) ignored_add(&u->ignored, bytes_of(file->name));
    *out = chosen->data;
    return !chosen->fault || error_set(err, ERR_INVALID, "%s", chosen->fault);
}

static bool fail_text(const model_info *m, error *err) {
    if (text_recipe_allows(&m->text, m->text.task, err))
        error_format(err, ERR_INVALID, "it takes text at its /%s, and not here",
                     text_task_names[m->text.task]);
    return error_within(err, "model '%s'", m->name);
}

static bool read_request(request *r, error *err) {
    photo_form *form = form_of(r);
    photo_upload *u = &form->upload;
    photo_order *order = &form->order;
    if (r->model && !sequence_check_stateless(r, "photo or text", err)) return false;
    bool is_read = upload_read(&call_of(r)->body.text, buffer_text(&form->content_type), u, err);
    if (u->is_text && r->model) return fail_text(&r->model->info, err);
    /* Hugging Face's client posts to the very URL that it is given. */
    if (!is_read && !r->model && pairs_find(&u->fields, bytes_of("inputs")))
        return error_set(err, ERR_INVALID,
                         "this route cuts out photos; for text, end the URL with /embed, /rerank "
                         "or /predict");
    if (!is_read) return false;
    if (form->crops) pairs_suggest(&u->fields, "crop", "true");
    if (form->wants_json) pairs_suggest(&u->fields, "format", "json");
    if (!photo_options_read(&u->fields, order->what, &order->options, err)) return false;
    form->is_set = u->file_count > 1 && photo_result_is_json(order->what, &order->options);
    return form->is_set || choose_one_file(u, &order->file, err);
}

static void take_parameter(void *sent, bytes name, bytes value) {
    upload_add_field(sent, name, value);
}

static void take_photo(call *c, bool crops) {
    const char *content_type = exchange_header(c->exchange, "Content-Type");
    const char *accept = exchange_header(c->exchange, "Accept");
    photo_form *form = request_attach(&c->request, sizeof *form, clear_form);
    form->order.what = c->route->task;
    buffer_puts(&form->content_type, content_type ? content_type : "");
    form->crops = crops;
    form->wants_json = c->route->task == TASK_SEGMENT && accept && strcmp(accept, JSON_TYPE) == 0;
    exchange_query(c->exchange, take_parameter, &form->upload);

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
