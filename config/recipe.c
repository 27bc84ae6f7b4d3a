#include "config/recipe.h"

#include "base/json_write.h"

void recipe_init(recipe *r) {
    *r = (recipe){.input = NO_TENSOR,
                  .pixel_mask = NO_TENSOR,
                  .canvas_size = NO_TENSOR,
                  .output = NO_TENSOR,
                  .embedding = NO_TENSOR};
    detector_init(&r->detector);
}

void recipe_free(recipe *r) {
    dictionary_free(&r->dictionary);
}

static bool gives_map(image_task task) {
    return task == TASK_CUTOUT || task == TASK_MASK || task == TASK_SEGMENT;
}

bool recipe_allows(const recipe *r, const image_settings *s, image_task task, error *err) {
    if (r->is_ocr_pipeline)
        return task == TASK_OCR ||
               error_set(err, ERR_INVALID, "it is an OCR pipeline; send photos to its /ocr");
    if (r->problem.kind != ERR_NONE)
        return error_set(err, ERR_INVALID, "%s; send tensors to its /infer", r->problem.text);
    if (r->marks_text && (task == TASK_CUTOUT || task == TASK_OCR))
        return error_set(err, ERR_INVALID,
                         "it only marks where lines of text are, as its /mask shows; to read them, "
                         "name it as the \"detector\" in the inferd.json of an OCR pipeline");
    if (task == s->task || (gives_map(task) && gives_map(s->task)) ||
        (task == TASK_EMBED && r->embedding != NO_TENSOR) ||
        (task == TASK_TRANSFORM && s->task == TASK_SEGMENT && r->may_be_picture) ||
        (task == TASK_CLASSIFY && s->task == TASK_EMBED && r->task_is_guess))
        return true;
    return error_set(err, ERR_INVALID,
                     "it cannot %s: going by %s, its task is '%s'; if that is wrong, set "
                     "\"task\" under \"image\" in its inferd.json",
                     task == TASK_CUTOUT  ? "cut out"
                     : task == TASK_DEPTH ? "give depth"
                     : task == TASK_OCR   ? "read text"
                                          : image_task_names[task],
                     image_origin(s, "task"), image_task_names[s->task]);
}

static void put_guessed_settings(buffer *out, const recipe *r, const image_settings *s) {
    buffer_putc(out, '{');
    for (size_t i = 0; i < r->guess_count; i++)
        buffer_printf(out, "%s\"%s\": %s", i > 0 ? ", " : "", r->guesses[i],
                      pairs_find(&s->texts, bytes_of(r->guesses[i])));
    buffer_putc(out, '}');
}

void recipe_put_guess(buffer *out, const recipe *r, const image_settings *s) {
    if (r->family)
        buffer_printf(out, "it is taken to be of the family '%s', but its ", r->family);
    else
        buffer_puts(out, "it is of no family that inferd knows, so its ");
    for (size_t i = 0; i < r->guess_count; i++)
        buffer_printf(out, "%s'%s'",
                      i == 0                   ? ""
                      : i + 1 < r->guess_count ? ", "
                                               : " and ",
                      r->guesses[i]);
    buffer_printf(out, " %s guessed; confirm or correct that in its inferd.json: {\"image\": ",
                  r->guess_count == 1 ? "is" : "are");
    put_guessed_settings(out, r, s);
    buffer_putc(out, '}');
}

static void put_text(buffer *out, const char *key, const char *text) {
    buffer_printf(out, ",\"%s\":", key);
    json_put_string(out, bytes_of(text));
}

void recipe_put_json(buffer *out, const recipe *r, const image_settings *s) {
    buffer_puts(out, ",\"image\":{");
    for (size_t i = 0; i < s->texts.count; i++)
        buffer_printf(out, "\"%s\":{\"value\":%s,\"from\":\"%s\"},", s->texts.keys[i],
                      s->texts.values[i], s->origins.values[i]);
    json_close(out, '}');
    if (r->family) put_text(out, "family", r->family);
    if (r->problem.kind != ERR_NONE) put_text(out, "refusal", r->problem.text);
    if (r->guess_count == 0) return;

    buffer sentence = {0};
    recipe_put_guess(&sentence, r, s);
    buffer_puts(out, ",\"guess\":{\"settings\":");
    put_guessed_settings(out, r, s);
    put_text(out, "text", buffer_text(&sentence));
    buffer_putc(out, '}');
    buffer_free(&sentence);
}
