/* The task `detect`: from candidate boxes on the canvas to objects in the photo. */
#include <math.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "server/tasks/vision/boxes.h"

/* The second bounds the time that thinning takes. */
enum { USUAL_TOP = 300, MOST_KEPT = 3000 };

static int best_first(const void *a, const void *b) {
    const detection *x = a, *y = b;
    if (x->score != y->score) return x->score < y->score ? 1 : -1;
    return (x->row > y->row) - (x->row < y->row);
}

static double area_of(double left, double top, double right, double bottom) {
    return fmax(right - left, 0) * fmax(bottom - top, 0);
}

static double overlap(const double a[4], const double b[4]) {
    double shared = area_of(fmax(a[0], b[0]), fmax(a[1], b[1]), fmin(a[2], b[2]), fmin(a[3], b[3]));
    return shared > 0 ? shared / (area_of(a[0], a[1], a[2], a[3]) +
                                  area_of(b[0], b[1], b[2], b[3]) - shared)
                      : 0;
}

/* Non-maximum suppression within each class. Moves the survivors to the front, and counts them. */
static size_t thin_out(detection *all, size_t count, double most_overlap, size_t wanted) {
    size_t kept = 0;
    for (size_t i = 0; i < count && kept < wanted; i++) {
        size_t k = 0;
        while (k < kept && (all[k].class_index != all[i].class_index ||
                            overlap(all[k].box, all[i].box) <= most_overlap))
            k++;
        if (k == kept) all[kept++] = all[i];
    }
    return kept;
}

/* Undoes a letterbox or a crop. */
static double to_photo(const sighting *s, double fraction, bool is_y) {
    const pixel_format *f = &s->canvas;
    image_size placed = placement_size(f->place, (image_size){f->width, f->height});
    double side = is_y ? s->size.height : s->size.width;
    double along = is_y ? (fraction * f->height - f->place.y) / placed.height
                        : (fraction * f->width - f->place.x) / placed.width;
    return round(100 * fmin(fmax(along * side, 0), side)) / 100;
}

static void put_object(buffer *out, const sighting *s, const detection *d) {
    buffer_putc(out, '{');
    result_put_class(out, s->model, d->class_index);
    buffer_puts(out, ",\"score\":");
    result_put_float(out, d->score);
    buffer_puts(out, ",\"box\":[");
    for (size_t i = 0; i < 4; i++) {
        result_put_float(out, to_photo(s, d->box[i], i % 2));
        buffer_putc(out, ',');
    }
    json_close(out, ']');
    buffer_puts(out, "},");
}

static double either(const number_list *asked, const number_list *usual, double otherwise) {
    return asked->count > 0 ? asked->values[0] : usual->count > 0 ? usual->values[0] : otherwise;
}

bool make_objects(const sighting *s, result *out, error *err) {
    const image_settings *usual = &s->model->settings.image;
    const photo_options *o = s->options;
    buffer found = {0};
    bool need_thinning;
    bool ok =
        boxes_read(s, either(&o->threshold, &usual->threshold, 0.5), &found, &need_thinning, err);
    if (ok) {
        detection *all = (detection *)buffer_text(&found);
        size_t count = found.size / sizeof *all;
        qsort(all, count, sizeof *all, best_first);
        count = thin_out(all, count, either(&o->iou, need_thinning ? &usual->iou : &o->iou, 1),
                         MIN(o->top ? o->top : USUAL_TOP, MOST_KEPT));
        buffer_puts(&out->data, "{\"objects\":[");
        for (size_t i = 0; i < count; i++)
            put_object(&out->data, s, &all[i]);
        json_close(&out->data, ']');
        buffer_putc(&out->data, '}');
    }
    buffer_free(&found);
    return ok;
}
