#include "config/detector.h"

void detector_init(detector *d) {
    *d = (detector){0};
    for (detector_part part = 0; part < PART_COUNT; part++)
        for (size_t level = 0; level < MOST_LEVELS; level++)
            d->parts[part][level] = NO_TENSOR;
}

size_t detector_list_outputs(const detector *d, bool with_masks,
                             size_t out[MOST_DETECTOR_OUTPUTS]) {
    size_t count = 0;
    for (detector_part part = 0; part < PART_COUNT; part++) {
        /* Prototypes are small, and tell how many columns are weights. */
        if (part == PART_MASKS && !with_masks && d->extra != EXTRA_MASK_WEIGHTS) continue;
        for (size_t level = 0; level < MOST_LEVELS; level++) {
            size_t place = d->parts[part][level], i = 0;
            while (i < count && out[i] != place)
                i++;
            if (i == count && place != NO_TENSOR) out[count++] = place;
        }
    }
    return count;
}

bool detector_needs_thinning(const detector *d, box_layout layout) {
    return !d->is_final && layout != BOXES_DETR && layout != BOXES_ROWS &&
           d->parts[PART_CLASSES][0] == NO_TENSOR;
}

size_t cells_along(uint64_t side, size_t level) {
    size_t stride = (size_t)FIRST_STRIDE << level;
    return (side + stride - 1) / stride;
}

size_t levels_with(uint64_t cells, uint64_t width, uint64_t height) {
    uint64_t total = 0;
    for (size_t level = 0; level < 4; level++) {
        total += cells_along(width, level) * cells_along(height, level);
        if (level >= 2 && total == cells && total > 0) return level + 1;
    }
    return 0;
}
