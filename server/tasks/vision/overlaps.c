#include "server/tasks/vision/overlaps.h"

#include <math.h>

#define TINY 1e-7

static double area_of(double left, double top, double right, double bottom) {
    return fmax(right - left, 0) * fmax(bottom - top, 0);
}

static double overlap(const double a[4], const double b[4]) {
    double shared = area_of(fmax(a[0], b[0]), fmax(a[1], b[1]), fmin(a[2], b[2]), fmin(a[3], b[3]));
    return shared > 0 ? shared / (area_of(a[0], a[1], a[2], a[3]) +
                                  area_of(b[0], b[1], b[2], b[3]) - shared)
                      : 0;
}

static size_t thin_upright(candidate *all, size_t count, double most, size_t wanted) {
    size_t kept = 0;
    for (size_t i = 0; i < count && kept < wanted; i++) {
        size_t k = 0;
        while (k < kept && (all[k].class_index != all[i].class_index ||
                            overlap(all[k].box, all[i].box) <= most))
            k++;
        if (k == kept) all[kept++] = all[i];
    }
    return kept;
}

/* The normal distribution with a turned box's mean and covariance. */
typedef struct blob {
    double x, y, xx, yy, xy, determinant;
    size_t class_index;
} blob;

static blob blob_of(const candidate *one) {
    const double *b = one->box;
    double along = pow(b[2] - b[0], 2) / 12, across = pow(b[3] - b[1], 2) / 12;
    double c = cos(one->angle), s = sin(one->angle);
    return (blob){.x = (b[0] + b[2]) / 2,
                  .y = (b[1] + b[3]) / 2,
                  .xx = along * c * c + across * s * s,
                  .yy = along * s * s + across * c * c,
                  .xy = (along - across) * c * s,
                  .determinant = along * across,
                  .class_index = one->class_index};
}

/* Whether their Bhattacharyya distance is less than `least`. Its second term is never negative. */
static bool are_near(const blob *a, const blob *b, double least) {
    double xx = a->xx + b->xx, yy = a->yy + b->yy, xy = a->xy + b->xy;
    double dx = a->x - b->x, dy = a->y - b->y, determinant = xx * yy - xy * xy;
    double apart = (xx * dy * dy + yy * dx * dx - 2 * xy * dx * dy) / (4 * (determinant + TINY));
    if (!(apart < least)) return false;
    double unlike =
        log(determinant / (4 * sqrt(a->determinant * b->determinant) + TINY) + TINY) / 2;
    return apart + unlike < least;
}

/* As Ultralytics does it: the overlap is ProbIoU, which is 1 less the Hellinger distance, and a box
 * that was itself removed still removes others. */
static bool thin_turned(candidates *c, double most, size_t wanted, size_t *kept, error *err) {
    charged_buffer room = {.request = c->run->request};
    candidate *all = candidates_all(c);
    size_t count = candidates_count(c);
    if (!charged_reserve(&room, count * sizeof(blob), err)) return false;
    blob *blobs = (blob *)room.data.data;
    double least = -log(1 - pow(1 - most, 2));
    *kept = 0;
    for (size_t i = 0; i < count && *kept < wanted && !request_is_over(room.request); i++) {
        blobs[i] = blob_of(&all[i]);
        size_t k = 0;
        while (k < i && (blobs[k].class_index != blobs[i].class_index ||
                         !are_near(&blobs[k], &blobs[i], least)))
            k++;
        if (k == i) all[(*kept)++] = all[i];
    }
    charged_free(&room);
    return true;
}

bool overlaps_remove(candidates *c, double most, size_t wanted, error *err) {
    size_t kept = MIN(candidates_count(c), wanted);
    if (most < 1 && kept > 0) {
        if (c->detector->extra != EXTRA_ANGLE)
            kept = thin_upright(candidates_all(c), candidates_count(c), most, wanted);
        else if (!thin_turned(c, most, wanted, &kept, err))
            return false;
    }
    c->list.data.size = kept * sizeof(candidate);
    return true;
}
