#include "config/text_recipe.h"

#include <stdlib.h>

#include "base/json_write.h"

void text_recipe_free(text_recipe *r) {
    free(r->roles);
    free(r->prefix);
    pairs_free(&r->prompts);
    line_list_free(&r->labels);
    pairs_free(&r->values);
    pairs_free(&r->origins);
}

void text_recipe_note(text_recipe *r, const char *key, bytes json, const char *origin) {
    pairs_set(&r->values, bytes_of(key), json);
    pairs_set(&r->origins, bytes_of(key), bytes_of(origin));
}

void text_recipe_note_string(text_recipe *r, const char *key, const char *text,
                             const char *origin) {
    buffer json = {0};
    json_put_string(&json, bytes_of(text));
    text_recipe_note(r, key, buffer_view(&json), origin);
    buffer_free(&json);
}

bool text_recipe_allows(const text_recipe *r, text_task task, error *err) {
    if (!r->takes_text)
        return error_set(err, ERR_INVALID, "%s",
                         r->problem.kind ? r->problem.text : "it is a pipeline, and takes no text");
    if (task == r->task || (task == TEXT_CLASSIFY && r->task == TEXT_RERANK)) return true;
    const char *own = text_task_names[r->task];
    return error_set(err, ERR_INVALID,
                     "it cannot %s: going by %s, its task is '%s', so post %s to its /%s; if that "
                     "is wrong, set \"task\" under \"text\" in its inferd.json",
                     task == TEXT_ENTITIES ? "find entities" : text_task_names[task],
                     pairs_find(&r->origins, bytes_of("task")), own, text_task_example(r->task),
                     own);
}

/* Returns how many there are. */
static size_t put_guessed_settings(buffer *out, const text_recipe *r) {
    size_t count = 0;
    buffer_putc(out, '{');
    for (size_t i = 0; i < r->values.count; i++)
        if (strcmp(r->origins.values[i], TEXT_GUESS) == 0)
            buffer_printf(out, "%s\"%s\": %s", count++ > 0 ? ", " : "", r->values.keys[i],
                          r->values.values[i]);
    buffer_putc(out, '}');
    return count;
}

bool text_recipe_put_guess(buffer *out, const text_recipe *r) {
    size_t before = out->size;
    buffer_puts(out, "its files do not say the following; confirm or correct it in its "
                     "inferd.json: {\"text\": ");
    bool has_any = put_guessed_settings(out, r) > 0;
    buffer_putc(out, '}');
    if (!has_any) out->size = before;
    return has_any;
}

void text_recipe_put_json(buffer *out, const text_recipe *r) {
    if (!r->takes_text) {
        if (!r->is_meant_for_text) return;
        buffer_puts(out, ",\"text_refusal\":");
        json_put_string(out, bytes_of(r->problem.text));
        return;
    }
    buffer_puts(out, ",\"text\":{");
    for (size_t i = 0; i < r->values.count; i++)
        buffer_printf(out, "\"%s\":{\"value\":%s,\"from\":\"%s\"},", r->values.keys[i],
                      r->values.values[i], r->origins.values[i]);
    json_close(out, '}');

    buffer sentence = {0};
    if (text_recipe_put_guess(&sentence, r)) {
        buffer_puts(out, ",\"guess\":{\"settings\":");
        put_guessed_settings(out, r);
        buffer_puts(out, ",\"text\":");
        json_put_string(out, buffer_view(&sentence));
        buffer_putc(out, '}');
    }
    buffer_free(&sentence);
}
