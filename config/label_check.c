#include "config/label_check.h"

#include <inttypes.h>
#include <strings.h>

#include "config/label_file.h"
#include "config/shapes.h"

enum { IMAGENET_CLASSES = 1000, COCO_CLASSES = 80 };

/* Gives class `to` the name that class `from` has, and so on for those after it. */
static void shift(line_list *labels, size_t from, size_t to) {
    line_list shifted = {0};
    for (size_t i = from; i < labels->count; i++)
        line_list_set(&shifted, i - from + to, bytes_of(labels->items[i]));
    line_list_free(labels);
    *labels = shifted;
}

static void doubt(size_t labels, int64_t classes, const char *remark, error *out) {
    error_format(out, ERR_INVALID, "has %zu label%s for %" PRId64 " classes, so %s", labels,
                 plural(labels), classes, remark);
}

static void doubt_count(size_t labels, int64_t classes, error *out) {
    if (classes > 0 && (size_t)classes != labels)
        doubt(labels, classes,
              "its results may bear the wrong names; labels.txt needs a line for each class, in "
              "order, and that includes any background class",
              out);
}

static bool names_nothing(const char *label) {
    static const char *const usual[] = {"", "???", "bg", "dummy", "N/A", "none", "unlabeled"};
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (strcasecmp(label, usual[i]) == 0) return true;
    return strcasestr(label, "background");
}

static void check_classifier(const shape *s, line_list *labels, error *out) {
    size_t count = labels->count;
    int64_t classes = 1;
    if (!shape_is_vector(s)) return;
    for (size_t axis = s->rank > 1; axis < s->rank; axis++)
        if (s->dims[axis] != 1) classes = s->dims[axis];

    if (classes == IMAGENET_CLASSES + 1 && count == IMAGENET_CLASSES) {
        shift(labels, 0, 1);
        line_list_set(labels, 0, bytes_of("background"));
        doubt(count, classes, "class 0 is taken to be the background, as in TensorFlow's", out);
    } else if (classes > 1 && (size_t)classes == count - 1 && *labels->items[0] &&
               names_nothing(labels->items[0])) {
        shift(labels, 1, 0);
        doubt(count, classes, "the first, which is the background's, is passed over", out);
    } else if (classes != 1 || count != 2) {
        doubt_count(count, classes, out);
    }
}

static void check_segmenter(const shape *s, const model_settings *settings, error *out) {
    map_shape map;
    if (shape_as_map(s, settings->image.width, settings->image.height, &map) && map.planes > 1)
        doubt_count(settings->labels.count, map.planes, out);
}

/* For boxes and scores in one output, whichever way round it is. */
static void check_columns(const shape *s, box_layout layout, size_t labels, error *out) {
    int64_t a = s->dims[s->rank - 2], b = s->dims[s->rank - 1],
            before = layout == BOXES_YOLO ? 4 : 5;
    if (a != DYNAMIC && b != DYNAMIC && MAX(a, b) - before != (int64_t)labels)
        doubt_count(labels, MIN(a, b) - before, out);
}

/* For scores in an output of their own, where one column may be for no object. */
static void check_scores(int64_t columns, const model_settings *settings, error *out) {
    size_t labels = settings->labels.count;
    bool has_spare = settings->image.activation == ACTIVATION_SOFTMAX ||
                     columns == (int64_t)labels + 1 || columns == COCO_IDS + 1;
    if (columns != (int64_t)labels) doubt_count(labels, columns - has_spare, out);
}

/* Most lists of COCO's names start with its first class, and skip the ids that it does not use. */
static bool spread_over_coco_ids(line_list *labels) {
    static const size_t unused[] = {12, 26, 29, 30, 45, 66, 68, 69, 71, 83, SIZE_MAX};
    bool has_gaps = labels->count == COCO_IDS - 1;
    if ((!has_gaps && labels->count != COCO_CLASSES) || strcasecmp(labels->items[0], "person") != 0)
        return false;
    line_list by_id = {0};
    for (size_t i = 0, id = 1, gaps = 0; i < labels->count; i++, id++) {
        for (; !has_gaps && id == unused[gaps]; gaps++)
            id++;
        line_list_set(&by_id, id, bytes_of(labels->items[i]));
    }
    line_list_free(labels);
    *labels = by_id;
    return true;
}

static void check_detector(const shape *s, model_settings *settings, const detector *d,
                           error *out) {
    size_t labels = settings->labels.count;
    box_layout layout = d->layout ? d->layout : settings->image.boxes;
    char *const *names = settings->labels.items;
    if (d->may_use_coco_ids && spread_over_coco_ids(&settings->labels)) {
        doubt(labels, COCO_IDS, "they are taken to be COCO's, and given its ids", out);
    } else if (d->may_use_coco_ids && labels == COCO_CLASSES) {
        doubt(labels, COCO_IDS,
              "if it gives COCO's ids, which have gaps, its results bear the "
              "wrong names; labels.txt then needs a line for each id from 0",
              out);
    } else if (d->counts_from_one && !names_nothing(names[0])) {
        error_format(out, ERR_INVALID,
                     "numbers its classes from 1, so its first label is never used and its results "
                     "may bear the wrong names; start labels.txt with a line 'background'");
    } else if (d->has_spare_column && labels != COCO_IDS && s->rank == 3 &&
               s->dims[2] == (int64_t)labels && !names_nothing(names[labels - 1])) {
        doubt(labels, s->dims[2] - 1,
              "the last is never reported: its column is for no object, unless \"background\" is "
              "\"none\" in the image settings",
              out);
    } else if (d->classes) {
        doubt_count(labels, (int64_t)d->classes, out);
    } else if (s->rank == 3 && (layout == BOXES_DETR || layout == BOXES_CORNERS) &&
               d->parts[PART_CLASSES][0] == NO_TENSOR && d->parts[PART_BOXES][0] != NO_TENSOR) {
        check_scores(s->dims[2], settings, out);
    } else if (s->rank >= 2 && d->extra == EXTRA_NONE &&
               (layout == BOXES_YOLO || layout == BOXES_YOLOV5 || layout == BOXES_YOLOX)) {
        check_columns(s, layout, labels, out);
    }
}

void labels_check(const spec_list *outputs, model_settings *settings, recipe *r) {
    const shape *s = &outputs->items[r->output].shape;
    image_task task = settings->image.task;
    if (settings->labels.count == 0 || outputs->items[r->output].any_rank) return;
    if (task == TASK_CLASSIFY) check_classifier(s, &settings->labels, &r->label_doubt);
    if (task == TASK_SEGMENT) check_segmenter(s, settings, &r->label_doubt);
    if (r->detector.counts_from_one) labels_follow_numbers(&settings->labels, 1);
    if (task == TASK_DETECT) check_detector(s, settings, &r->detector, &r->label_doubt);
}
