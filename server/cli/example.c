#include "server/cli/example.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/json_write.h"
#include "base/sample.h"
#include "base/text.h"
#include "config/hosts.h"
#include "config/photo_options.h"
#include "server/client/url_parts.h"
#include "server/http/url.h"
#include "server/inference/sequence.h"

/* More values than this are left for the shell to repeat. */
enum { MOST_SPELT_OUT = 100 };

example_server example_server_at(const options *o, unsigned port) {
    bool everywhere = strcmp(o->host, "0.0.0.0") == 0 || strcmp(o->host, "::") == 0;
    example_server s = {.origin = origin_of(o->tls_cert, everywhere ? "localhost" : o->host, port),
                        .has_tls = o->tls_cert,
                        .wants_key = o->api_key_file};
    const char *allowed = o->allowed_hosts;
    if (allowed && !hosts_include(allowed, url_host(s.origin.text)))
        take_word(&allowed, ", ", &s.host_header);
    return s;
}

/* Appends text inside single quotes that are already open. */
static void put_quoted(buffer *out, const buffer *text) {
    for (size_t i = 0; i < text->size; i++) {
        if (text->data[i] == '\'')
            buffer_puts(out, "'\\''");
        else
            buffer_putc(out, text->data[i]);
    }
}

/* Appends a blank and `text` as one word, in quotes only if it needs them. It frees `text`. */
static void put_word(buffer *out, buffer *text) {
    bool is_plain = true;
    for (size_t i = 0; i < text->size; i++)
        is_plain &= isalnum((unsigned char)text->data[i]) || strchr("%+-./:@_", text->data[i]);
    buffer_puts(out, is_plain ? " " : " '");
    put_quoted(out, text);
    buffer_puts(out, is_plain ? "" : "'");
    buffer_free(text);
}

static void put_curl(buffer *out, const example_server *s) {
    buffer_puts(out, s->has_tls ? "curl -k" : "curl");
    if (s->wants_key) buffer_puts(out, " -H \"Authorization: Bearer $API_KEY\"");
    if (s->host_header.size > 0) buffer_printf(out, " -H 'Host: %.*s'", BYTES_ARG(s->host_header));
}

/* With `action` NULL, it is the route for records. */
static void put_url(buffer *out, const model_info *m, const char *action, const example_server *s) {
    buffer url = {0};
    buffer_printf(&url, "%s/v%d/models/", s->origin.text, action ? 2 : 1);
    url_encode(&url, bytes_of(m->name));
    buffer_printf(&url, "%c%s", action ? '/' : ':', action ? action : "predict");
    put_word(out, &url);
}

/* Returns whether it left the quotes to call a command. */
static bool put_input(buffer *out, const tensor_spec *spec, sample how) {
    tensor t = {.type = spec->type, .shape = sample_shape(spec, how)};
    const char *value = sample_constant(spec);
    size_t count = tensor_count(&t);

    buffer head = {0};
    buffer_puts(&head, "{\"name\":");
    json_put_string(&head, bytes_of(spec->name));
    buffer_putc(&head, ',');
    json_put_form(&head, t.type, &t.shape);
    buffer_puts(&head, ",\"data\":[");
    put_quoted(out, &head);
    buffer_free(&head);

    if (count > MOST_SPELT_OUT)
        buffer_printf(out, "'\n  yes '%s' | head -n %zu | paste -sd, -\n  printf %%s '", value,
                      count);
    for (size_t i = 0; count <= MOST_SPELT_OUT && i < count; i++)
        buffer_printf(out, "%s,", value);
    json_close(out, ']');
    buffer_puts(out, "},");
    return count > MOST_SPELT_OUT;
}

void example_put_tensors(buffer *out, const model *loaded, const example_server *s) {
    const model_info *m = &loaded->info;
    const spec_list *inputs = &m->wire.inputs;
    sample how = {.rows = 1,
                  .length = m->sample_length ? m->sample_length : sample_length(&m->signature, 0)};
    buffer json = {0};
    bool piped = false;
    buffer_puts(&json, "{\"inputs\":[");
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].presence == REQUIRED)
            piped |= put_input(&json, &inputs->items[i], how);
    json_close(&json, ']');
    if (takes_sequences(loaded, loaded->steps)) buffer_puts(&json, "," LONE_STEP_PARAMETERS);
    buffer_putc(&json, '}');

    if (piped) buffer_printf(out, "{ printf %%s '%s'\n} | ", buffer_text(&json));
    put_curl(out, s);
    if (piped) buffer_puts(out, " --data-binary @-");
    put_url(out, m, "infer", s);
    if (!piped) buffer_printf(out, " -d '%s'", buffer_text(&json));
    buffer_putc(out, '\n');
    buffer_free(&json);
}

void example_put_photo(buffer *out, const model_info *m, const example_server *s) {
    image_task task = m->recipe.is_ocr_pipeline ? TASK_OCR : m->settings.image.task;
    char *link =
        path_beside_program(task == TASK_OCR ? "examples/label.png" : "examples/product.jpg");
    char *photo = realpath(link, NULL);
    buffer file = {0};
    buffer_printf(&file, "@%s", photo ? photo : "photo.jpg");
    free(photo);
    free(link);

    put_curl(out, s);
    buffer_puts(out, " --data-binary");
    put_word(out, &file);
    put_url(out, m, image_task_names[task], s);
    buffer_puts(out, photo_result_is_json(task, &(photo_options){0}) ? "\n" : " -o result.png\n");
}

void example_put_text(buffer *out, const model_info *m, const example_server *s) {
    put_curl(out, s);
    put_url(out, m, text_task_names[m->text.task], s);
    buffer_printf(out, " -d '%s'\n",
                  m->text.task == TEXT_RERANK
                      ? "{\"query\": \"Is it fragile?\", \"documents\": [\"It is red.\", "
                        "\"It breaks easily.\"]}"
                      : "{\"text\": \"Anna loves the mug that she bought in Oslo.\"}");
}

static bool is_for_records(const table_layout *t) {
    for (size_t i = 0; i < t->required; i++)
        if (t->columns[i].width == 0) return false;
    return (t->predicts || t->is_named) && t->required > 0 && t->width <= MOST_SPELT_OUT;
}

static void put_column(buffer *json, const table_column *c, bool as_list) {
    if (as_list) buffer_putc(json, '[');
    for (size_t i = 0; i < c->width; i++)
        buffer_printf(json, "%s%s", i > 0 ? ", " : "", sample_constant(c->spec));
    if (as_list) buffer_putc(json, ']');
}

static void put_row(buffer *json, const table_layout *t) {
    if (table_lacks_names(t)) {
        put_column(json, t->columns, true);
        return;
    }
    for (const table_column *c = t->columns; c < t->columns + t->required; c++) {
        buffer_puts(json, c == t->columns ? "{" : ", ");
        json_put_string(json, bytes_of(c->name));
        buffer_puts(json, ": ");
        put_column(json, c, c->width > 1);
    }
    buffer_putc(json, '}');
}

static void put_record(buffer *out, const model_info *m, const example_server *s) {
    buffer json = {0};
    buffer_puts(&json, "{\"instances\": [");
    put_row(&json, &m->table);
    buffer_puts(&json, "]}");
    put_curl(out, s);
    put_url(out, m, NULL, s);
    buffer_puts(out, " -d");
    put_word(out, &json);
    buffer_putc(out, '\n');
}

void example_put_request(buffer *out, const model *loaded, const example_server *s) {
    const model_info *m = &loaded->info;
    const recipe *photos = &m->recipe;
    if (m->text.takes_text) {
        example_put_text(out, m, s);
    } else if (photos->is_ocr_pipeline || (photos->takes_images && !photos->problem.kind)) {
        example_put_photo(out, m, s);
    } else {
        if (!m->sample_length)
            buffer_puts(out, "# These made-up values may fail; put in real ones.\n");
        if (is_for_records(&m->table) && !takes_sequences(loaded, loaded->steps))
            put_record(out, m, s);
        else
            example_put_tensors(out, loaded, s);
    }
}
