#include "config/shapes.h"

enum { MOST_CLASSES = 2000 };

/* How unlike the canvas's proportions these sides are: 1 is alike, and 0 means impossible. */
static double distortion(int64_t height, int64_t width, uint64_t canvas_height,
                         uint64_t canvas_width) {
    if (height == 1 || width == 1 || height == 0 || width == 0) return 0;
    if (height == DYNAMIC && width == DYNAMIC) return 1;
    if (height == DYNAMIC || width == DYNAMIC) return 0;
    /* An unknown canvas is more or less square, which a table of boxes is not. */
    bool known = canvas_height && canvas_width;
    double ratio = (double)height / (double)width;
    if (known) ratio *= (double)canvas_width / (double)canvas_height;
    ratio = MAX(ratio, 1 / ratio);
    return ratio < (known ? 1.25 : 3) ? ratio : 0;
}

bool shape_as_map(const shape *s, uint64_t canvas_width, uint64_t canvas_height, map_shape *out) {
    const int64_t *dims = s->dims;
    size_t rank = s->rank;
    if (rank == 4 || (rank == 3 && dims[0] <= 1)) {
        if (*dims++ > 1) return false;
        rank--;
    }
    if (rank == 2) {
        *out = (map_shape){.height = dims[0], .width = dims[1], .planes = 1};
        return distortion(dims[0], dims[1], canvas_height, canvas_width) > 0 &&
               (s->rank > 2 || dims[0] > 1);
    }
    if (rank != 3) return false;
    double planar = distortion(dims[1], dims[2], canvas_height, canvas_width);
    double interleaved = distortion(dims[0], dims[1], canvas_height, canvas_width);
    if (interleaved > 0 && (planar == 0 || interleaved < planar))
        *out = (map_shape){
            .height = dims[0], .width = dims[1], .planes = dims[2], .interleaved = true};
    else
        *out = (map_shape){.height = dims[1], .width = dims[2], .planes = dims[0]};
    return planar > 0 || interleaved > 0;
}

bool shape_is_vector(const shape *s) {
    size_t long_axes = 0;
    for (size_t axis = s->rank > 1 && s->dims[0] == DYNAMIC; axis < s->rank; axis++)
        long_axes += s->dims[axis] != 1;
    return long_axes <= 1;
}

box_layout shape_as_boxes(const shape *s, size_t classes, bool *transposed) {
    if (s->rank < 2 || s->rank > 3) return BOXES_AUTO;
    int64_t a = s->dims[s->rank - 2], b = s->dims[s->rank - 1], known = (int64_t)classes;
    *transposed = false;
    if (b == 6 && a <= MOST_FINAL_BOXES) return BOXES_ROWS;
    *transposed = known > 0 && a == 4 + known && b != 4 + known;
    if (*transposed) return BOXES_YOLO;
    if (known > 0 && (b == 4 + known || b == 5 + known))
        return b == 4 + known ? BOXES_YOLO : BOXES_YOLOV5;

    *transposed = a != DYNAMIC && (b == DYNAMIC || a < b);
    int64_t columns = *transposed ? a : b;
    if (columns < 5 + !*transposed || columns > MOST_CLASSES) return BOXES_AUTO;
    return *transposed ? BOXES_YOLO : BOXES_YOLOV5;
}
