#include "server/tasks/vision/ocr_result.h"

#include "base/json_write.h"

/* The JSON of a line, without its text. */
enum { LONGEST_FRAME = 160 };

static void put_polygon(buffer *out, rectangle box, image_size photo) {
    point corners[4];
    rectangle_corners(rectangle_facing(box, 0), corners);
    buffer_puts(out, "\"polygon\":[");
    for (const point *p = corners; p < corners + 4; p++)
        buffer_printf(out, "[%ld,%ld],", lround(fmin(fmax(p->x, 0), photo.width)),
                      lround(fmin(fmax(p->y, 0), photo.height)));
    json_close(out, ']');
}

bool ocr_result_write(const text_line *lines, size_t count, const charged_buffer *text,
                      image_size photo, result *out, error *err) {
    size_t most = LONGEST_FRAME;
    for (const text_line *l = lines; l < lines + count; l++)
        most += LONGEST_FRAME + 2 * l->reading.size * LONGEST_ESCAPE;
    charged_buffer reply = {.request = text->request};
    buffer *json = &reply.data;
    if (!charged_reserve(&reply, most, err)) {
        charged_free(&reply);
        return false;
    }
    buffer_puts(json, "{\"text\":\"");
    for (const text_line *l = lines; l < lines + count; l++) {
        if (l > lines) buffer_puts(json, "\\n");
        json_put_escaped(json, reading_text(l->reading, text), true);
    }
    buffer_puts(json, "\",\"lines\":[");
    for (const text_line *l = lines; l < lines + count; l++) {
        buffer_puts(json, "{\"text\":");
        json_put_string(json, reading_text(l->reading, text));
        buffer_puts(json, ",\"score\":");
        json_put_float(json, (float)l->reading.score);
        buffer_putc(json, ',');
        put_polygon(json, l->box, photo);
        buffer_puts(json, "},");
    }
    json_close(json, ']');
    buffer_putc(json, '}');
    out->data = charged_take(&reply);
    out->media_type = "application/json";
    return true;
}

/* A recogniser that stands alone takes the whole picture for one line. */
bool make_line(const photo_run *run, result *out, error *err) {
    const number_list *threshold = &run->options->threshold;
    double width = run->size.width, height = run->size.height;
    text_line line = {.box = {{width / 2, height / 2}, width, height, 0}};
    charged_buffer text = {.request = run->request};
    bool ok = ctc_read(run->outputs, &run->model->recipe.dictionary, &text, &line.reading, err);
    double score = line.reading.score;
    bool is_kept = score > 0 && (threshold->count == 0 || score >= threshold->values[0]);
    out->idle_option = "columns";
    ok = ok && ocr_result_write(&line, is_kept, &text, run->size, out, err);
    charged_free(&text);
    return ok;
}
