/* The task `detect`: from candidate boxes on the canvas to objects in the photo. */
#include "base/json_write.h"
#include "server/inference/labels.h"
#include "server/tasks/vision/boxes.h"
#include "server/tasks/vision/instance_masks.h"
#include "server/tasks/vision/overlaps.h"
#include "server/tasks/vision/to_photo.h"

/* The second bounds the time that thinning takes. */
enum { USUAL_TOP = 300, MOST_KEPT = 3000 };

static void put_numbers(buffer *out, const double *numbers, size_t count) {
    buffer_putc(out, '[');
    for (size_t i = 0; i < count; i++) {
        json_put_float(out, (float)numbers[i]);
        buffer_putc(out, ',');
    }
    json_close(out, ']');
}

static void put_box(buffer *out, const photo_run *run, const candidate *one) {
    double box[4];
    for (size_t i = 0; i < 4; i++)
        box[i] = to_photo_clamped(run, one->box[i], i % 2);
    buffer_puts(out, ",\"box\":");
    put_numbers(out, box, 4);
}

/* Its corners stay where they are outside the photo, or it would be no rectangle. */
static void put_turned_box(buffer *out, const photo_run *run, const candidate *one) {
    static const int signs[4][2] = {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}};
    const double *b = one->box;
    double around[4] = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    buffer_puts(out, ",\"polygon\":[");
    for (size_t i = 0; i < 4; i++) {
        double along = signs[i][0] * (b[2] - b[0]) / 2, across = signs[i][1] * (b[3] - b[1]) / 2;
        double corner[2] = {(b[0] + b[2]) / 2 + along * cos(one->angle) - across * sin(one->angle),
                            (b[1] + b[3]) / 2 + along * sin(one->angle) + across * cos(one->angle)};
        for (size_t axis = 0; axis < 2; axis++) {
            corner[axis] = round(100 * to_photo(run, corner[axis], axis)) / 100 + 0.0; /* not -0 */
            around[axis] = fmin(around[axis], corner[axis]);
            around[axis + 2] = fmax(around[axis + 2], corner[axis]);
        }
        put_numbers(out, corner, 2);
        buffer_putc(out, ',');
    }
    json_close(out, ']');
    buffer_puts(out, ",\"box\":");
    put_numbers(out, around, 4);
}

static void put_keypoints(buffer *out, const candidates *c, const candidate *one) {
    buffer_puts(out, ",\"keypoints\":[");
    for (size_t i = 0; i + c->point_width <= one->extra.count; i += c->point_width) {
        double point[3] = {[2] = c->point_width > 2 ? score_at(one->extra, i + 2) : one->score};
        if (!isfinite(point[2])) point[2] = 0;
        for (size_t axis = 0; axis < 2; axis++) {
            double value = one->origin[axis] + score_at(one->extra, i + axis) * one->step[axis];
            point[axis] = to_photo_clamped(c->run, value, axis);
        }
        put_numbers(out, point, 3);
        buffer_putc(out, ',');
    }
    json_close(out, ']');
}

static bool append(charged_buffer *out, bytes text, error *err) {
    return charged_append(out, text.data, text.size, err);
}

/* All of an object but its mask, left open. */
static void put_head(buffer *out, const candidates *c, const candidate *one) {
    buffer_putc(out, '{');
    label_put_members(out, &c->run->model->settings.labels, one->class_index);
    buffer_puts(out, ",\"score\":");
    json_put_float(out, (float)one->score);
    if (c->detector->extra == EXTRA_ANGLE)
        put_turned_box(out, c->run, one);
    else
        put_box(out, c->run, one);
    if (c->point_width > 0) put_keypoints(out, c, one);
}

static bool put_objects(charged_buffer *out, const candidates *c, error *err) {
    const tensor *masks = c->run->options->masks ? candidates_output(c, PART_MASKS, 0) : NULL;
    buffer head = {0};
    bool ok = append(out, bytes_of("{\"objects\":["), err);
    for (size_t i = 0; ok && i < candidates_count(c); i++) {
        const candidate *one = &candidates_all(c)[i];
        head.size = 0;
        if (i > 0) buffer_putc(&head, ',');
        put_head(&head, c, one);
        if (masks) buffer_puts(&head, ",\"mask\":");
        ok = request_check_wanted(out->request, err) && append(out, buffer_view(&head), err) &&
             (!masks || instance_mask_put(out, c, one, masks, err)) &&
             append(out, bytes_of("}"), err);
    }
    buffer_free(&head);
    return ok && append(out, bytes_of("]}"), err);
}

static double either(const number_list *asked, const number_list *usual, double otherwise) {
    return asked->count > 0 ? asked->values[0] : usual->count > 0 ? usual->values[0] : otherwise;
}

bool make_objects(const photo_run *run, result *out, error *err) {
    const image_settings *usual = &run->model->settings.image;
    const photo_options *o = run->options;
    charged_buffer reply = {.request = run->request};
    candidates found;
    bool need_thinning;
    bool ok = candidates_init(&found, run, either(&o->threshold, &usual->threshold, 0.5), err) &&
              boxes_read(&found, &need_thinning, err) &&
              overlaps_remove(&found, either(&o->iou, need_thinning ? &usual->iou : &o->iou, 1),
                              MIN(o->top ? o->top : USUAL_TOP, MOST_KEPT), err) &&
              put_objects(&reply, &found, err);
    if (ok) out->data = charged_take(&reply);
    if (ok && o->masks && !candidates_output(&found, PART_MASKS, 0)) out->idle_option = "masks";
    charged_free(&reply);
    candidates_free(&found);
    return ok;
}
