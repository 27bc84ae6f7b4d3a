#include "server/cli/example.h"

#include "base/json_write.h"
#include "base/sample.h"
#include "server/http/url.h"

/* More values than this are left for the shell to repeat. */
enum { MOST_SPELT_OUT = 100 };

/* Appends text inside single quotes that are already open. */
static void put_quoted(buffer *out, const buffer *text) {
    for (size_t i = 0; i < text->size; i++) {
        if (text->data[i] == '\'')
            buffer_puts(out, "'\\''");
        else
            buffer_putc(out, text->data[i]);
    }
}

/* Returns whether it left the quotes to call a command. */
static bool put_input(buffer *out, const tensor_spec *spec, sample how) {
    tensor t = {.type = spec->type, .shape = sample_shape(spec, how)};
    const char *value = sample_constant(t.type);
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

void example_put_request(buffer *out, const model_info *m, const char *origin) {
    const spec_list *inputs = &m->wire.inputs;
    sample how = {.rows = 1,
                  .length = m->sample_length ? m->sample_length : sample_length(&m->signature, 0)};
    buffer json = {0}, url = {0};
    bool piped = false;
    buffer_puts(&json, "{\"inputs\":[");
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].presence == REQUIRED)
            piped |= put_input(&json, &inputs->items[i], how);
    json_close(&json, ']');
    buffer_putc(&json, '}');

    buffer_printf(&url, "%s/v2/models/", origin);
    url_encode(&url, bytes_of(m->name));
    buffer_puts(&url, "/infer");
    if (piped)
        buffer_printf(out, "{ printf %%s '%s'\n} | curl --data-binary @- %s\n", buffer_text(&json),
                      buffer_text(&url));
    else
        buffer_printf(out, "curl %s -d '%s'\n", buffer_text(&url), buffer_text(&json));
    buffer_free(&json);
    buffer_free(&url);
}
