/* A cell is the part of the photo between four neighbouring pixels of the map. Inside it a score is
 * a weighted mean of the four corners, so a class that another beats at every corner wins nowhere
 * in it. That leaves one class in most cells, and two or three in the rest. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "image/elements.h"
#include "image/memory.h"
#include "image/segment.h"
#include "image/vector.h"

enum { CORNERS = 4, RUN = 64 };

/* Along one axis, the pixels `first` to `end` lie between the map's `before` and `after`. */
typedef struct gap {
    uint32_t first, end, before, after;
} gap;

typedef struct gaps {
    gap *items;
    size_t count;
    float *share; /* for each pixel, how much of it comes from `after` */
} gaps;

/* A row of the map, with the scores of each pixel side by side. */
typedef struct map_row {
    uint32_t y;
    float *scores;
    uint8_t *best;
} map_row;

typedef struct painter {
    const tensor *t;
    const segment_format *format;
    gaps across, down;
    map_row rows[2]; /* row y is at y % 2 */
    image *out;
    image_box target;
} painter;

typedef struct cell {
    const float *scores[CORNERS]; /* top left, top right, bottom left, bottom right */
    uint8_t best[CORNERS];
    uint8_t rivals[SEGMENT_MAX_CLASSES];
    size_t rival_count;
} cell;

static bool find_gaps(double start, double end, uint32_t size, gaps *g, error *err) {
    g->items = memory_resize(NULL, size * sizeof *g->items, err);
    g->share = memory_resize(NULL, size * sizeof *g->share, err);
    if (!g->items || !g->share) return false;
    double lowest = floor(start), highest = ceil(end) - 1;
    for (uint32_t i = 0; i < size; i++) {
        double at = fmin(fmax(start + (i + 0.5) * (end - start) / size - 0.5, lowest), highest);
        uint32_t before = (uint32_t)at;
        g->share[i] = (float)(at - before);
        if (g->count == 0 || g->items[g->count - 1].before != before)
            g->items[g->count++] = (gap){i, i, before, before + (before < highest)};
        g->items[g->count - 1].end++;
    }
    return true;
}

static const map_row *load_row(painter *p, uint32_t y) {
    const segment_format *f = p->format;
    map_row *row = &p->rows[y % 2];
    if (row->y == y) return row;
    row->y = y;
    memset(row->best, 0, f->width);
    for (size_t c = 0; c < f->classes; c++) {
        size_t at = (size_t)y * f->width * f->stride + c * f->class_stride;
        for (size_t x = 0; x < f->width; x++) {
            /* Interpolating needs finite numbers with finite differences. NaN goes last. */
            float score = element_at(p->t, at + x * f->stride), *all = row->scores + x * f->classes;
            all[c] = score > -FLT_MAX / 4 ? MIN(score, FLT_MAX / 4) : -FLT_MAX / 4;
            if (all[c] > all[row->best[x]]) row->best[x] = (uint8_t)c;
        }
    }
    return row;
}

static bool is_beaten_by(const cell *c, size_t loser, size_t winner) {
    for (size_t i = 0; i < CORNERS; i++) {
        float theirs = c->scores[i][winner], ours = c->scores[i][loser];
        if (theirs < ours || (theirs == ours && winner >= loser)) return false;
    }
    return true;
}

static void find_rivals(cell *c, size_t classes) {
    c->rivals[0] = c->best[0];
    c->rival_count = 1;
    if (memcmp(c->best, c->best + 1, CORNERS - 1) == 0) return;
    c->rival_count = 0;
    for (size_t rival = 0; rival < classes; rival++) {
        bool beaten = false;
        for (size_t i = 0; i < CORNERS && !beaten; i++)
            beaten = is_beaten_by(c, rival, c->best[i]);
        if (!beaten) c->rivals[c->rival_count++] = (uint8_t)rival;
    }
}

/* Paints up to RUN pixels of one row. */
VECTORISED static void contest(const cell *c, float down, const float *across, size_t count,
                               uint8_t *restrict to) {
    float top[RUN];
    int32_t winner[RUN];
    for (size_t x = 0; x < count; x++) {
        top[x] = -INFINITY;
        winner[x] = 0;
    }
    for (size_t i = 0; i < c->rival_count; i++) {
        int32_t rival = c->rivals[i];
        float left = c->scores[0][rival] * (1 - down) + c->scores[2][rival] * down;
        float right = c->scores[1][rival] * (1 - down) + c->scores[3][rival] * down;
        for (size_t x = 0; x < count; x++) {
            float score = left * (1 - across[x]) + right * across[x];
            int32_t wins = -(score > top[x]);
            winner[x] = (rival & wins) | (winner[x] & ~wins);
            top[x] = MAX(score, top[x]);
        }
    }
    for (size_t x = 0; x < count; x++)
        to[x] = (uint8_t)winner[x];
}

static void paint_cell(const painter *p, const map_row *above, const map_row *below, gap across,
                       gap down) {
    cell c;
    for (size_t i = 0; i < CORNERS; i++) {
        const map_row *row = i < 2 ? above : below;
        size_t x = i % 2 ? across.after : across.before;
        c.scores[i] = row->scores + x * p->format->classes;
        c.best[i] = row->best[x];
    }
    find_rivals(&c, p->format->classes);

    for (size_t y = down.first; y < down.end; y++) {
        uint8_t *row = image_pixel(p->out, p->target.x, p->target.y + y);
        if (c.rival_count == 1)
            memset(row + across.first, c.rivals[0], across.end - across.first);
        else
            for (size_t x = across.first; x < across.end; x += RUN)
                contest(&c, p->down.share[y], p->across.share + x, MIN(across.end - x, RUN),
                        row + x);
    }
}

static bool paint(painter *p, error *err) {
    const segment_format *f = p->format;
    region from = projection_source(&f->where, (image_size){f->width, f->height});
    p->target = projection_target(&f->where, image_size_of(p->out));
    if (!find_gaps(from.left, from.right, p->target.width, &p->across, err) ||
        !find_gaps(from.top, from.bottom, p->target.height, &p->down, err))
        return false;

    image_clear_around(p->out, p->target);
    for (const gap *down = p->down.items; down < p->down.items + p->down.count; down++) {
        const map_row *above = load_row(p, down->before), *below = load_row(p, down->after);
        for (size_t i = 0; i < p->across.count; i++)
            paint_cell(p, above, below, p->across.items[i], *down);
    }
    return true;
}

static bool create_rows(painter *p, error *err) {
    size_t width = p->format->width, size = width * p->format->classes * sizeof(float);
    for (size_t i = 0; i < COUNT_OF(p->rows); i++) {
        p->rows[i] =
            (map_row){UINT32_MAX, memory_resize(NULL, size, err), memory_resize(NULL, width, err)};
        if (!p->rows[i].scores || !p->rows[i].best) return false;
    }
    return true;
}

static void release(painter *p) {
    for (size_t i = 0; i < COUNT_OF(p->rows); i++) {
        free(p->rows[i].scores);
        free(p->rows[i].best);
    }
    free(p->across.items);
    free(p->across.share);
    free(p->down.items);
    free(p->down.share);
}

static bool check_format(const tensor *t, const segment_format *f, error *err) {
    if (f->classes > SEGMENT_MAX_CLASSES)
        return error_set(err, ERR_INVALID,
                         "the model has %u classes, and a segmentation holds at most %d; "
                         "ask for its tensors instead",
                         f->classes, SEGMENT_MAX_CLASSES);
    if (t->type == TYPE_BYTES ||
        !elements_fit(t, (size_t)f->width * f->height, f->stride, f->classes, f->class_stride))
        return error_set(
            err, ERR_INVALID, "an output of %s %s holds no scores for %u classes at %ux%u",
            datatype_name(t->type), shape_text(&t->shape).text, f->classes, f->width, f->height);
    return image_check_size(f->width, f->height, err) || error_within(err, "the model's scores");
}

bool segment_scores(const tensor *t, const segment_format *format, image_size photo, image *out,
                    error *err) {
    *out = (image){0};
    painter p = {.t = t, .format = format, .out = out};
    bool ok = check_format(t, format, err) && create_rows(&p, err) &&
              image_create(photo.width, photo.height, 1, out, err) && paint(&p, err);
    release(&p);
    return ok;
}
