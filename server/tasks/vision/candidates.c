#include "server/tasks/vision/candidates.h"

#include <math.h>
#include <stdlib.h>

/* Class indices above this are some other kind of number. */
#define MOST_CLASS 1e6
/* Half precision can round a probability a little past 1. */
#define MOST_SCORE 1.02

/* The first is Ultralytics' limit. The list is cut back to it whenever it reaches the second. */
enum { MOST_CANDIDATES = 30000, MOST_HELD = 32768 };

bool candidates_init(candidates *c, const photo_run *run, double threshold, error *err) {
    *c = (candidates){.run = run,
                      .detector = &run->model->recipe.detector,
                      .threshold = threshold,
                      .list = {.request = run->request}};
    return class_filter_read(&c->wanted, run->options->classes, &run->model->settings.labels, err);
}

void candidates_free(candidates *c) {
    class_filter_free(&c->wanted);
    charged_free(&c->list);
}

const tensor *candidates_output(const candidates *c, detector_part part, size_t level) {
    size_t places[MOST_DETECTOR_OUTPUTS];
    size_t count = detector_list_outputs(c->detector, c->run->options->masks, places);
    for (size_t i = 0; i < count; i++)
        if (places[i] == c->detector->parts[part][level]) return &c->run->outputs[i];
    return NULL;
}

void candidate_set_box(candidate *one, score_row numbers, box_form form) {
    for (size_t axis = 0; axis < 2; axis++) {
        size_t at = form == FORM_Y_FIRST ? 1 - axis : axis;
        double first = score_at(numbers, at), second = score_at(numbers, at + 2);
        one->box[axis] = form == FORM_CENTRE_SIZE ? first - second / 2 : first;
        one->box[axis + 2] = form == FORM_CENTRE_SIZE ? first + second / 2 : second;
        one->step[axis] = 1;
    }
}

bool candidate_set_class(candidate *one, const tensor *from, double number, error *err) {
    if (!(number >= 0 && number < MOST_CLASS && number == floor(number)))
        return result_fail_output(from, "with other numbers where its classes should be", err);
    one->class_index = (size_t)number;
    return true;
}

static int best_first(const void *a, const void *b) {
    const candidate *x = a, *y = b;
    if (x->score != y->score) return x->score < y->score ? 1 : -1;
    if (x->row != y->row) return x->row > y->row ? 1 : -1;
    return (x->class_index > y->class_index) - (x->class_index < y->class_index);
}

void candidates_sort(candidates *c) {
    size_t count = candidates_count(c);
    if (count > 1) qsort(candidates_all(c), count, sizeof(candidate), best_first);
    if (count <= MOST_CANDIDATES) return;
    c->list.data.size = MOST_CANDIDATES * sizeof(candidate);
    c->threshold = candidates_all(c)[MOST_CANDIDATES - 1].score;
}

bool candidates_add(candidates *c, const candidate *one, error *err) {
    const photo_run *run = c->run;
    if (one->score > MOST_SCORE && run->model->settings.image.activation != ACTIVATION_NONE)
        return result_fail_output(run->outputs, "with scores outside 0..1", err);
    if (!class_filter_keeps(&c->wanted, one->class_index) ||
        !isfinite(one->box[0] + one->box[1] + one->box[2] + one->box[3] + one->angle))
        return true;
    if (candidates_count(c) == MOST_HELD) candidates_sort(c);
    return charged_append(&c->list, one, sizeof *one, err);
}
