#include "image/segment.h"

#include <limits.h>
#include <math.h>
#include <pthread.h>

#include "image/elements.h"
#include "image/encode.h"
#include "image/vector.h"

static bool read_indices(const tensor *t, const segment_format *f, image *out, error *err) {
    if (t->type == TYPE_BYTES || !elements_fit(t, (size_t)f->width * f->height, f->stride, 1, 0))
        return error_set(err, ERR_INVALID, "an output of %s %s holds no class indices at %ux%u",
                         datatype_name(t->type), shape_text(&t->shape).text, f->width, f->height);
    if (!image_create(f->width, f->height, 1, out, err))
        return error_within(err, "the model's classes");

    for (size_t i = 0, count = image_area(out); i < count; i++) {
        float index = element_at(t, i * f->stride);
        if (!(index >= 0 && index < SEGMENT_MAX_CLASSES) || index != (float)(uint8_t)index)
            return error_set(err, ERR_INVALID,
                             "the model gave the class %g, and a segmentation holds only whole "
                             "numbers from 0 to %d; ask for its tensors instead",
                             index, SEGMENT_MAX_CLASSES - 1);
        out->pixels[i] = (uint8_t)index;
    }
    return true;
}

static bool project_corners(const mask *m, image_size photo, image *out, error *err) {
    image_size size = image_size_of(&m->map);
    image_box from = region_bounds(projection_source(&m->where, size), size);
    image_box onto = projection_target(&m->where, photo);
    float across = (float)from.width / (float)onto.width,
          down = (float)from.height / (float)onto.height;
    if (!image_create(photo.width, photo.height, 1, out, err)) return false;
    image_clear_around(out, onto);
    for (uint32_t y = 0; y < onto.height; y++) {
        uint32_t source_y = MIN((uint32_t)((float)y * down), from.height - 1);
        const uint8_t *row = image_pixel(&m->map, from.x, from.y + source_y);
        uint8_t *to = image_pixel(out, onto.x, onto.y + y);
        for (uint32_t x = 0; x < onto.width; x++)
            to[x] = row[MIN((uint32_t)((float)x * across), from.width - 1)];
    }
    return true;
}

bool segment_indices(const tensor *t, const segment_format *format, image_size photo, image *out,
                     error *err) {
    *out = (image){0};
    mask indices = {.where = format->where, .filter = RESIZE_NEAREST};
    bool ok = read_indices(t, format, &indices.map, err) &&
              (format->samples_corners ? project_corners : mask_project)(&indices, photo, out, err);
    image_free(&indices.map);
    return ok;
}

VECTORISED static void mark_above(uint8_t *samples, size_t count, uint8_t level) {
    for (size_t i = 0; i < count; i++)
        samples[i] = samples[i] > level;
}

bool segment_mask(const mask *m, double threshold, image_size photo, image *out, error *err) {
    if (!mask_project(m, photo, out, err)) return false;
    mark_above(out->pixels, image_area(out), byte_of((float)floor(threshold * 255)));
    return true;
}

static uint32_t end_of_run(const uint8_t *row, uint32_t x, uint32_t width) {
    enum { STEP = 8 };
    uint32_t end = x + 1;
    while (end + STEP <= width && memcmp(row + end - 1, row + end, STEP) == 0)
        end += STEP;
    while (end < width && row[end] == row[x])
        end++;
    return end;
}

/* Runs come from the top down. */
static void add_run(class_extent *extent, uint32_t x, uint32_t end, uint32_t y) {
    image_box old = extent->area ? extent->box : (image_box){x, y, 0, 0};
    uint32_t left = MIN(old.x, x), right = MAX(old.x + old.width, end);
    extent->box = (image_box){left, old.y, right - left, y + 1 - old.y};
    extent->area += end - x;
}

void segment_measure(const image *classes, class_extent out[SEGMENT_MAX_CLASSES]) {
    memset(out, 0, SEGMENT_MAX_CLASSES * sizeof *out);
    for (uint32_t y = 0; y < classes->height; y++) {
        const uint8_t *row = image_row(classes, y);
        for (uint32_t x = 0, end; x < classes->width; x = end) {
            end = end_of_run(row, x, classes->width);
            add_run(&out[row[x]], x, end, y);
        }
    }
}

static int distance_between(const uint8_t *a, const uint8_t *b) {
    int red = a[0] - b[0], green = a[1] - b[1], blue = a[2] - b[2];
    return 3 * red * red + 4 * green * green + 2 * blue * blue; /* roughly as the eye weighs them */
}

static uint8_t palette[SEGMENT_MAX_CLASSES][3];

/* Each class takes the colour of a lattice that is farthest from all earlier ones, so the fewer
 * classes a model has, the more they differ. */
static void choose_palette(void) {
    enum { LEVELS = 7, CHOICES = LEVELS * LEVELS * LEVELS };
    uint8_t choices[CHOICES][3];
    int room[CHOICES];
    for (size_t i = 0; i < CHOICES; i++) {
        for (size_t channel = 0, rest = i; channel < 3; channel++, rest /= LEVELS)
            choices[i][channel] = (uint8_t)(rest % LEVELS * 255 / (LEVELS - 1));
        room[i] = INT_MAX;
    }
    for (size_t index = 1; index < SEGMENT_MAX_CLASSES; index++) {
        size_t farthest = 0;
        for (size_t i = 0; i < CHOICES; i++) {
            room[i] = MIN(room[i], distance_between(choices[i], palette[index - 1]));
            if (room[i] > room[farthest]) farthest = i;
        }
        memcpy(palette[index], choices[farthest], 3);
    }
}

static bytes whole_palette(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_palette);
    return (bytes){(const char *)palette, sizeof palette};
}

void segment_colour(uint8_t index, uint8_t rgb[3]) {
    memcpy(rgb, whole_palette().data + (size_t)index * 3, 3);
}

static void paint_classes(const void *classes, uint32_t y, uint8_t *row) {
    memcpy(row, image_row(classes, y), image_row_size(classes));
}

bool segment_png(const image *classes, unsigned threads, buffer *out, error *err) {
    encode_order order = {.threads = threads,
                          .size = image_size_of(classes),
                          .channels = 1,
                          .palette = whole_palette(),
                          .paint = paint_classes,
                          .context = classes};
    return encode(&order, out, err);
}
