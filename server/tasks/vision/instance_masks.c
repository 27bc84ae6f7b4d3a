#include "server/tasks/vision/instance_masks.h"

#include <inttypes.h>

#include "base/json_write.h"
#include "base/number.h"
#include "image/run_lengths.h"
#include "server/tasks/vision/to_photo.h"

#define MOST_REPLY (64 * MIB)

enum { ROOM_FOR_A_RUN = NUMBER_ROOM, ROOM_FOR_THE_SIZE = 64 };

typedef struct maker {
    const photo_run *run;
    const candidate *one;
    const tensor *masks;
    image_size plane; /* the last two axes of `masks` */
    charged_buffer values;
    level_grid grid;
} maker;

static region region_to_photo(const photo_run *run, region r) {
    return (region){to_photo(run, r.left, 0), to_photo(run, r.top, 1), to_photo(run, r.right, 0),
                    to_photo(run, r.bottom, 1)};
}

/* Of 0, and NULL if there is no room. */
static float *make_grid(maker *m, image_size size, region on_canvas, error *err) {
    size_t room = (size_t)size.width * size.height * sizeof(float);
    if (!charged_reserve(&m->values, room, err)) return NULL;
    float *values = memset(m->values.data.data, 0, room);
    m->grid = (level_grid){values,
                           size,
                           region_to_photo(m->run, on_canvas),
                           {0, 0, m->run->size.width, m->run->size.height}};
    return values;
}

static void add_scaled(float *restrict to, const tensor *t, size_t first, size_t count,
                       float weight) {
    if (t->type == TYPE_FP32) {
        const float *restrict from = (const float *)t->data + first;
        for (size_t i = 0; i < count; i++)
            to[i] += weight * from[i];
    } else {
        for (size_t i = 0; i < count; i++)
            to[i] += weight * (float)tensor_number(t, first + i);
    }
}

/* The cells under a box's side, and their neighbours. */
static void cells_under(double from, double to, double per_cell, uint32_t cells, uint32_t *first,
                        uint32_t *count) {
    *first = (uint32_t)fmin(fmax(floor(from / per_cell) - 2, 0), cells - 1);
    *count = (uint32_t)fmin(fmax(ceil(to / per_cell) + 2, *first + 1), cells) - *first;
}

static image_box pixels_inside(const photo_run *run, const double box[4]) {
    uint32_t edges[4];
    for (size_t i = 0; i < 4; i++)
        edges[i] = (uint32_t)ceil(to_photo_clamped(run, box[i], i % 2));
    return (image_box){edges[0], edges[1], MAX(edges[2], edges[0]) - edges[0],
                       MAX(edges[3], edges[1]) - edges[1]};
}

/* The prototypes cover the canvas. Their weighted sum gives logits, which count only in the box. */
static bool from_prototypes(maker *m, error *err) {
    const double *box = m->one->box;
    double wide = (double)m->run->canvas.width / m->plane.width,
           high = (double)m->run->canvas.height / m->plane.height;
    image_box part;
    cells_under(box[0], box[2], wide, m->plane.width, &part.x, &part.width);
    cells_under(box[1], box[3], high, m->plane.height, &part.y, &part.height);
    region covers = {part.x * wide, part.y * high, (part.x + part.width) * wide,
                     (part.y + part.height) * high};
    float *values = make_grid(m, (image_size){part.width, part.height}, covers, err);
    if (!values) return false;

    for (size_t k = 0; k < m->one->extra.count; k++)
        for (size_t y = 0; y < part.height; y++)
            add_scaled(values + y * part.width, m->masks,
                       (k * m->plane.height + part.y + y) * m->plane.width + part.x, part.width,
                       (float)score_at(m->one->extra, k));
    m->grid.within = pixels_inside(m->run, box);
    return true;
}

/* The object has a plane to itself, which covers `area`. It gets a `border` of zeros. */
static bool from_plane(maker *m, region area, uint32_t border, float threshold, error *err) {
    image_size plane = m->plane, size = {plane.width + 2 * border, plane.height + 2 * border};
    double wide = border * (area.right - area.left) / plane.width,
           high = border * (area.bottom - area.top) / plane.height;
    region covers = {area.left - wide, area.top - high, area.right + wide, area.bottom + high};
    float *values = make_grid(m, size, covers, err);
    if (!values) return false;

    for (size_t i = 0; i < (size_t)size.width * size.height; i++)
        values[i] = -threshold;
    for (size_t y = 0; y < plane.height; y++)
        add_scaled(values + (y + border) * size.width + border, m->masks,
                   (m->one->row * plane.height + y) * plane.width, plane.width, 1);
    return true;
}

static bool fill_grid(maker *m, const detector *d, error *err) {
    const shape *form = &m->masks->shape;
    const pixel_format *canvas = &m->run->canvas;
    const double *box = m->one->box;
    size_t count = tensor_count(m->masks);
    bool is_weighted = d->extra == EXTRA_MASK_WEIGHTS;
    if (form->rank >= 3 && count > 0 && count < INT32_MAX)
        m->plane = (image_size){(uint32_t)form->dims[form->rank - 1],
                                (uint32_t)form->dims[form->rank - 2]};
    size_t planes = m->plane.width ? count / m->plane.width / m->plane.height : 0;
    if (planes == 0 || (is_weighted ? planes != m->one->extra.count : planes <= m->one->row))
        return result_fail_output(m->masks, "not masks for its boxes", err);

    if (is_weighted) return from_prototypes(m, err);
    if (d->has_mask_logits ||
        (m->plane.width == canvas->width && m->plane.height == canvas->height))
        return from_plane(m, (region){0, 0, canvas->width, canvas->height}, 0,
                          d->has_mask_logits ? 0 : 0.5F, err);
    return from_plane(m, (region){box[0], box[1], box[2], box[3]}, 1, 0.5F, err);
}

typedef struct writer {
    charged_buffer *out;
    error *err;
} writer;

static bool put_run(void *context, uint64_t length) {
    writer *w = context;
    if (w->out->data.size > MOST_REPLY)
        return error_set(w->err, ERR_TOO_LARGE,
                         "the masks take over %zu MiB; ask for fewer objects with 'top' or "
                         "'threshold', or for 'masks=false'",
                         MOST_REPLY / MIB);
    if (!charged_reserve(w->out, ROOM_FOR_A_RUN, w->err)) return false;
    json_put_unsigned(&w->out->data, length);
    buffer_putc(&w->out->data, ',');
    return true;
}

bool instance_mask_put(charged_buffer *out, const candidates *c, const candidate *one,
                       const tensor *masks, error *err) {
    image_size photo = c->run->size;
    maker m = {c->run, one, masks, .values = {.request = out->request}};
    bool ok = fill_grid(&m, c->detector, err) && charged_reserve(out, ROOM_FOR_THE_SIZE, err);
    if (ok) {
        buffer_printf(&out->data, "{\"size\":[%" PRIu32 ",%" PRIu32 "],\"counts\":[", photo.height,
                      photo.width);
        ok = run_lengths_of(&m.grid, photo, put_run, &(writer){out, err});
    }
    if (ok) {
        json_close(&out->data, ']');
        buffer_putc(&out->data, '}');
    }
    charged_free(&m.values);
    return ok;
}
