/* The photo is divided into cells. Each learns what the subject and the background look like nearby
 * from the pixels that the mask is sure of, and every pixel near the edge is then unmixed against
 * those two. That makes more pixels sure, and nearer ones, so the cells learn a second time. */
#include "image/refine.h"

#include <stdlib.h>

#include "image/memory.h"
#include "image/parallel.h"
#include "image/unmix.h"

enum { MAX_CELLS = 1 << 17, MIN_CELL_SIDE = 2, SAMPLES_A_SIDE = 4, LESSONS = 2 };

/* How far the true edge may lie from the mask's, in the mask's pixels. */
#define REACH 2.0F
/* A model's "none" and "all" are seldom quite 0 and 1. */
#define SLACK 0.02F

/* What is known at the middle of a cell. Between cells, it is interpolated. */
typedef union guide {
    struct {
        contrast contrast;
        float nearby; /* how much of the surroundings the mask covers */
        float open;   /* how much of the wider surroundings is clearly background */
    };
    float all[16];
} guide;

typedef struct refiner {
    image *photo, *alpha;
    uint32_t side, columns, rows; /* of cells */
    guide *guides;
    colour_grid front, back;
    bool has_learnt;
} refiner;

static float without_slack(float share) {
    return unit_clamp((share - SLACK) / (1 - 2 * SLACK));
}

static image_box cell_box(const refiner *r, uint32_t column, uint32_t row) {
    uint32_t x = column * r->side, y = row * r->side;
    return (image_box){x, y, MIN(r->side, r->photo->width - x), MIN(r->side, r->photo->height - y)};
}

static void measure_cover(void *context, size_t row) {
    refiner *r = context;
    for (uint32_t column = 0; column < r->columns; column++) {
        image_box box = cell_box(r, column, (uint32_t)row);
        uint64_t sum = 0;
        for (size_t y = box.y; y < box.y + box.height; y++) {
            const uint8_t *alphas = image_pixel(r->alpha, box.x, y);
            for (size_t x = 0; x < box.width; x++)
                sum += alphas[x];
        }
        float cover = (float)sum / (255.0F * (float)box.width * (float)box.height);
        r->guides[row * r->columns + column] =
            (guide){.nearby = without_slack(cover), .open = cover < 0.25F ? 1 : 0};
    }
}

/* Averages `count` values, `step` apart, with a triangle that falls to nothing at `radius`. */
static void blur_line(float *first, size_t step, size_t count, float radius, float *copy) {
    size_t reach = (size_t)radius;
    for (size_t i = 0; i < count; i++)
        copy[i] = first[i * step];
    for (size_t i = 0; i < count; i++) {
        float sum = 0, total = 0;
        for (size_t j = i - MIN(i, reach); j <= MIN(i + reach, count - 1); j++) {
            float weight = radius - fabsf((float)j - (float)i);
            sum += weight * copy[j];
            total += weight;
        }
        first[i * step] = sum / total;
    }
}

/* Blurs one member of every guide, given as that of the first. */
static bool blur(refiner *r, float *first, float radius, error *err) {
    size_t across = sizeof(guide) / sizeof(float), down = across * r->columns;
    float *copy = memory_resize(NULL, MAX(r->columns, r->rows) * sizeof *copy, err);
    if (!copy) return false;
    for (size_t row = 0; row < r->rows; row++)
        blur_line(first + row * down, across, r->columns, radius, copy);
    for (size_t column = 0; column < r->columns; column++)
        blur_line(first + column * across, down, r->rows, radius, copy);
    free(copy);
    return true;
}

static bool is_near_edge(const guide *g) {
    return g->nearby > 0 && g->nearby < 1;
}

static ALWAYS_INLINE float estimate(const guide *g, const uint8_t *pixel, uint8_t coarse) {
    float masked = without_slack((float)coarse * (1 / 255.0F));
    float alpha = unmix_alpha(&g->contrast, pixel, masked, (masked + g->nearby) / 2);
    /* Far inside the subject, a likeness to the background is chance: a white collar is no hole. */
    return alpha < masked ? masked + (alpha - masked) * unit_clamp(16 * g->open) : alpha;
}

/* 1 for a share of 1, and nothing for one a little below. */
static float sureness(float share) {
    return unit_clamp(10 * share - 9);
}

static void sample_cell(refiner *r, uint32_t column, uint32_t row) {
    size_t cell = (size_t)row * r->columns + column, step = parts_of(r->side, SAMPLES_A_SIDE);
    size_t samples = parts_of(r->side, step) * parts_of(r->side, step);
    const guide *g = &r->guides[cell];
    image_box box = cell_box(r, column, row);
    local_colours front = {0}, back = {0};
    for (size_t y = box.y; y < box.y + box.height; y += step) {
        for (size_t x = box.x; x < box.x + box.width; x += step) {
            const uint8_t *pixel = image_pixel(r->photo, x, y);
            float share = r->has_learnt && is_near_edge(g)
                              ? estimate(g, pixel, *image_pixel(r->alpha, x, y))
                              : g->nearby;
            /* The colour of a transparent pixel means nothing. */
            float weight = (float)pixel[3] / (255 * (float)samples);
            local_colours_add(share > 0.5F ? &front : &back, pixel,
                              weight * sureness(MAX(share, 1 - share)));
        }
    }
    r->front.cells[cell] = front;
    r->back.cells[cell] = back;
}

static void sample_row(void *context, size_t row) {
    refiner *r = context;
    for (uint32_t column = 0; column < r->columns; column++)
        sample_cell(r, column, (uint32_t)row);
}

static void contrast_row(void *context, size_t row) {
    refiner *r = context;
    for (size_t cell = row * r->columns; cell < (row + 1) * r->columns; cell++)
        r->guides[cell].contrast =
            local_colours_contrast(&r->front.cells[cell], &r->back.cells[cell]);
}

/* Learns nothing unless both sides have some pixel that is sure. */
static bool learn(refiner *r, unsigned threads, error *err) {
    parallel_for(threads, r->rows, sample_row, r);
    bool has_front, has_back;
    if (!local_colours_spread(&r->front, &has_front, err) ||
        !local_colours_spread(&r->back, &has_back, err))
        return false;
    if (!has_front || !has_back) return true;
    parallel_for(threads, r->rows, contrast_row, r);
    r->has_learnt = true;
    return true;
}

/* Along one axis, the pixels from the middle of one cell to that of the next. The first stretch
 * starts at the photo's border, and the last ends there. */
typedef struct stretch {
    size_t before, after, first, end;
} stretch;

static stretch stretch_at(size_t index, size_t cells, size_t side, size_t pixels) {
    size_t end = index * side + side / 2;
    return (stretch){MAX(index, 1) - 1, MIN(index, cells - 1), index ? end - side : 0,
                     MIN(end, pixels)};
}

static ALWAYS_INLINE guide between(const guide *a, const guide *b, stretch s, size_t at,
                                   size_t side) {
    float share = ((float)(at - s.first) + (side % 2 ? 0 : 0.5F)) / (float)side;
    guide g;
    for (size_t i = 0; i < COUNT_OF(g.all); i++)
        g.all[i] = a->all[i] + share * (b->all[i] - a->all[i]);
    return g;
}

VECTORISED static void refine_patch(const refiner *r, stretch across, stretch down) {
    const guide *above = r->guides + down.before * r->columns;
    const guide *below = r->guides + down.after * r->columns;
    float cover = above[across.before].nearby + above[across.after].nearby +
                  below[across.before].nearby + below[across.after].nearby;
    for (size_t y = down.first; y < down.end; y++) {
        uint8_t *alphas = image_row(r->alpha, y);
        if (cover == 0 || cover == 4) {
            for (size_t x = across.first; x < across.end; x++)
                alphas[x] = cover == 0 ? 0 : 255;
            continue;
        }
        guide left = between(&above[across.before], &below[across.before], down, y, r->side);
        guide right = between(&above[across.after], &below[across.after], down, y, r->side);
        for (size_t x = across.first; x < across.end; x++) {
            guide g = between(&left, &right, across, x, r->side);
            uint8_t *pixel = image_pixel(r->photo, x, y);
            float alpha = estimate(&g, pixel, alphas[x]);
            alphas[x] = byte_of(255 * alpha);
            if (alphas[x] > 0 && alphas[x] < 255) unmix_colour(&g.contrast, alpha, pixel);
        }
    }
}

static void refine_row(void *context, size_t row) {
    const refiner *r = context;
    stretch down = stretch_at(row, r->rows, r->side, r->photo->height);
    for (size_t column = 0; column <= r->columns; column++)
        refine_patch(r, stretch_at(column, r->columns, r->side, r->photo->width), down);
}

static void divide_into_cells(refiner *r, double coarseness) {
    r->side = (uint32_t)MAX(coarseness / 2, MIN_CELL_SIDE);
    while (parts_of(r->photo->width, r->side) * parts_of(r->photo->height, r->side) > MAX_CELLS)
        r->side++;
    r->columns = (uint32_t)parts_of(r->photo->width, r->side);
    r->rows = (uint32_t)parts_of(r->photo->height, r->side);
}

bool refine(image *photo, image *alpha, double coarseness, unsigned threads, error *err) {
    refiner r = {.photo = photo, .alpha = alpha};
    divide_into_cells(&r, coarseness);
    size_t cells = (size_t)r.columns * r.rows;
    size_t size = cells * (sizeof(guide) + 2 * sizeof(local_colours));
    if (!(r.guides = memory_resize(NULL, size, err))) return false;
    r.front = (colour_grid){r.columns, r.rows, (local_colours *)(r.guides + cells)};
    r.back = (colour_grid){r.columns, r.rows, r.front.cells + cells};

    parallel_for(threads, r.rows, measure_cover, &r);
    float reach = REACH * (float)MAX(coarseness, 1) / (float)r.side;
    bool ok = blur(&r, &r.guides->nearby, 1 + reach, err) &&
              blur(&r, &r.guides->open, 1 + 2 * reach, err);
    for (int i = 0; ok && i < LESSONS; i++)
        ok = learn(&r, threads, err);
    if (ok && r.has_learnt) parallel_for(threads, r.rows + 1, refine_row, &r);
    free(r.guides);
    return ok;
}

/* The third set of colours is for the pyramid. A photo one pixel high has the most cells for its
 * size. */
uint64_t refine_memory(uint64_t pixels) {
    return MIN(pixels / MIN_CELL_SIDE + 1, MAX_CELLS) * (sizeof(guide) + 3 * sizeof(local_colours));
}
