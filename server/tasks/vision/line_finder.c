#include "server/tasks/vision/line_finder.h"

#include "config/shapes.h"
#include "image/components.h"
#include "image/ink.h"
#include "image/orientation.h"
#include "image/reading_order.h"

/* The values that PaddleOCR's detectors are published with. */
#define PIXEL_THRESHOLD 0.3F
#define BOX_THRESHOLD 0.5
#define UNCLIP_RATIO 1.6
enum { THINNEST_CORE = 3, USUAL_LONG_SIDE = 2000, USUAL_SHORT_SIDE = 736, MULTIPLE = 32 };

/* In pixels of a canvas. */
#define FIRST_AREA 0.8e6
#define USUAL_AREA 3e6
#define MOST_AREA 4.5e6
enum { LONGEST_SIDE = 16000, MARGIN = 16, OVERLAP = 48, SURE_HEIGHT = 12, LARGE_HEIGHT = 64 };

#define MOST_ENLARGED 1.5
#define SURE_SCORE 0.65

/* The input, the picture that it is made from, the output, and the search of that. */
enum { BYTES_PER_PIXEL = 12 + 4 + 4 + COMPONENTS_BYTES_PER_PIXEL };

static double scale_for_area(const image *photo, double area) {
    return sqrt(area / (double)image_area(photo));
}

static double most_scale(const image *photo) {
    return (double)LONGEST_SIDE / MAX(photo->width, photo->height);
}

/* No less than the detector's makers would give the photo. */
static double usual_scale(const image *photo) {
    double longer = MAX(photo->width, photo->height), shorter = MIN(photo->width, photo->height);
    double for_area = scale_for_area(photo, USUAL_AREA);
    double down = fmin(fmax(USUAL_LONG_SIDE / longer, for_area), 1);
    double up = fmin(fmin(USUAL_SHORT_SIDE / shorter, for_area), 3);
    return fmin(fmax(down, up), most_scale(photo));
}

/* A first pass that saves little is not worth the risk of a second. */
static double first_scale(const image *photo) {
    double small = fmin(scale_for_area(photo, FIRST_AREA), 1.5), usual = usual_scale(photo);
    return small < 0.8 * usual ? small : usual;
}

static bool is_sketch(const line_finder *f) {
    return f->scale < usual_scale(f->photo);
}

static region whole_of(const image *photo) {
    return (region){0, 0, photo->width, photo->height};
}

static region band_of(const line_finder *f) {
    region r = f->part;
    double *from = f->has_upright_bands ? &r.left : &r.top;
    double *to = f->has_upright_bands ? &r.right : &r.bottom;
    double each = (*to - *from) / (double)f->band_count;
    *to = *from + each * (double)(f->band + 1);
    *from += each * (double)f->band;
    return r;
}

/* Print that touches the canvas's edge is often missed, so even the whole photo has a margin. */
static uint32_t frame_axis(double from, double to, uint32_t whole, int32_t *offset) {
    double start = fmax(from - OVERLAP, -MARGIN), end = fmin(to + OVERLAP, whole + MARGIN);
    double side = MULTIPLE * ceil((end - start) / MULTIPLE);
    *offset = (int32_t)lround((side - start - end) / 2);
    return (uint32_t)side;
}

static void frame_band(line_finder *f) {
    region band = band_of(f);
    pixel_format *c = &f->canvas;
    c->place.width = (uint32_t)fmax(round(f->photo->width * f->scale), 1);
    c->place.height = (uint32_t)fmax(round(f->photo->height * f->scale), 1);
    c->width = frame_axis(band.left * f->scale, band.right * f->scale, c->place.width, &c->place.x);
    c->height =
        frame_axis(band.top * f->scale, band.bottom * f->scale, c->place.height, &c->place.y);
    for (size_t i = 0; i < 3; i++)
        c->pad[i] = f->ground[c->bgr ? 2 - i : i];
}

static void begin_pass(line_finder *f, region part, double scale) {
    f->scale = scale;
    f->part = part;
    f->doubt = (region){0};
    f->band = 0;
    double area = (part.right - part.left) * (part.bottom - part.top) * scale * scale;
    f->band_count = (size_t)ceil(area / MOST_AREA);
    frame_band(f);
}

static void begin_search(line_finder *f, const image *photo) {
    f->photo = photo;
    f->boxes.data.size = f->large_count = 0;
    f->is_done = f->has_upright_bands = false;
    f->part = whole_of(photo);
    f->band_count = 1;
    f->canvas = ocr_step_canvas(f->detector, image_size_of(photo));
    if (!f->detector->has_own_size) begin_pass(f, f->part, first_scale(photo));
}

void line_finder_begin(line_finder *f, request *r, const ocr_step *step, const image *photo,
                       const uint8_t *ground) {
    *f = (line_finder){.boxes.request = r, .detector = step, .given = photo, .ground = ground};
    begin_search(f, photo);
}

void line_finder_free(line_finder *f) {
    charged_free(&f->boxes);
    image_free(&f->turned);
}

static bool is_turned(const line_finder *f) {
    return f->photo == &f->turned;
}

uint64_t line_finder_usual_memory(uint64_t pixels) {
    return BYTES_PER_PIXEL * MIN(4 * pixels, (uint64_t)(1.5 * FIRST_AREA));
}

uint64_t line_finder_memory(const line_finder *f) {
    return (uint64_t)BYTES_PER_PIXEL * f->canvas.width * f->canvas.height +
           (is_turned(f) ? 4 * image_area(f->photo) : 0);
}

bool line_finder_feed(line_finder *f, job *j, error *err) {
    static const orientation anticlockwise = {.transpose = true, .mirror_y = true};
    if (is_turned(f) && !f->turned.pixels) {
        if (!orientation_create_upright(anticlockwise, f->given->width, f->given->height,
                                        &f->turned, err))
            return false;
        orientation_place(anticlockwise, f->given, 0, &f->turned);
    }
    return ocr_step_feed(f->detector, f->photo, &f->canvas, j, err);
}

static region bounds_of(rectangle r) {
    point reach = rectangle_reach(r), c = r.centre;
    return (region){c.x - reach.x, c.y - reach.y, c.x + reach.x, c.y + reach.y};
}

/* The line above or below may have been missed altogether. */
static void doubt_around(line_finder *f, rectangle box) {
    box.height *= 3;
    f->doubt = region_join(f->doubt, bounds_of(box));
}

static bool region_has(region r, point p) {
    return p.x >= r.left && p.x < r.right && p.y >= r.top && p.y < r.bottom;
}

static bool is_claimed(const line_finder *f, point centre) {
    for (size_t i = 0; i < f->large_count; i++)
        if (rectangle_contains(line_finder_boxes(f)[i], centre)) return true;
    return !region_has(band_of(f), centre);
}

typedef struct map_reader {
    line_finder *finder;
    image_size size;
} map_reader;

static rectangle onto_photo(const map_reader *m, rectangle r) {
    const pixel_format *c = &m->finder->canvas;
    const image *photo = m->finder->photo;
    image_size placed = placement_size(c->place, (image_size){c->width, c->height});
    r = rectangle_stretch(r, (double)c->width / m->size.width, (double)c->height / m->size.height);
    r.centre = (point){r.centre.x - c->place.x, r.centre.y - c->place.y};
    return rectangle_stretch(r, (double)photo->width / placed.width,
                             (double)photo->height / placed.height);
}

static bool take_component(void *context, component found, error *err) {
    line_finder *f = ((const map_reader *)context)->finder;
    rectangle box = rectangle_unclip(onto_photo(context, found.box), UNCLIP_RATIO);
    if (!request_check_wanted(f->boxes.request, err)) return false;
    if (is_claimed(f, box.centre)) return true;

    bool is_line =
        MIN(found.box.width, found.box.height) >= THINNEST_CORE && found.score >= BOX_THRESHOLD;
    bool is_thin = box.height * f->scale < SURE_HEIGHT;
    /* Past the usual scale, specks and grain must not make a large photo take many times longer. */
    if (is_sketch(f) ? is_thin || found.score < SURE_SCORE
                     : is_thin && is_line && box.width > 4 * box.height)
        doubt_around(f, box);
    if (!is_line) return true;

    if (line_finder_count(f) == MOST_LINES)
        return error_set(err, ERR_TOO_LARGE,
                         "the image has over the limit of %d lines of text; send it in parts",
                         MOST_LINES);
    return charged_append(&f->boxes, &box, sizeof box, err);
}

static bool check_map(const line_finder *f, const tensor *map, image_size *size, error *err) {
    const pixel_format *c = &f->canvas;
    map_shape m;
    if (!datatype_is_float(map->type) || !shape_as_map(&map->shape, c->width, c->height, &m) ||
        m.planes != 1 || m.width > c->width || m.height > c->height)
        return error_set(err, ERR_INVALID, "its output is %s %s, which is no map of %ux%u pixels",
                         datatype_name(map->type), shape_text(&map->shape).text, c->width,
                         c->height);
    *size = (image_size){(uint32_t)m.width, (uint32_t)m.height};
    /* Logits would pass for a map, and some of its pixels are enough to tell them. */
    for (size_t i = 0, count = tensor_count(map); i < count; i += 7)
        if (!(fabs(tensor_number(map, i) - 0.5) <= 0.52))
            return error_set(err, ERR_INVALID, "its map has the value %g, which is no probability",
                             tensor_number(map, i));
    return true;
}

static bool regions_meet(region a, region b) {
    return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

/* So that the next pass cuts no line in two. Tilted lines may chain on to the whole photo. */
static region take_in_lines(const line_finder *f, region part) {
    const rectangle *boxes = line_finder_boxes(f);
    for (int round = 0; round < 4; round++) {
        bool has_grown = false;
        for (const rectangle *r = boxes; r < boxes + line_finder_count(f); r++) {
            region own = bounds_of(*r), both = region_join(part, own);
            if (!regions_meet(part, own)) continue;
            has_grown |= own.left < part.left || own.top < part.top || own.right > part.right ||
                         own.bottom > part.bottom;
            part = both;
        }
        if (!has_grown)
            return (region){fmax(part.left, 0), fmax(part.top, 0),
                            fmin(part.right, f->photo->width), fmin(part.bottom, f->photo->height)};
    }
    return whole_of(f->photo);
}

/* Enlarged, big letters fall apart; so those lines stay. The rest of the part is found anew. */
static void forget_part(line_finder *f) {
    rectangle *boxes = line_finder_boxes(f);
    size_t kept = f->large_count = 0;
    for (size_t i = 0; i < line_finder_count(f); i++) {
        rectangle r = boxes[i];
        bool is_inside = region_has(f->part, r.centre);
        if (is_inside && r.height * f->scale < LARGE_HEIGHT) continue;
        boxes[kept++] = r;
        if (!is_inside) continue;
        boxes[kept - 1] = boxes[f->large_count];
        boxes[f->large_count++] = r;
    }
    f->boxes.data.size = kept * sizeof *boxes;
}

static bool end_pass(line_finder *f, error *err) {
    const rectangle *boxes = line_finder_boxes(f);
    size_t count = line_finder_count(f);
    double usual = usual_scale(f->photo);
    double next =
        is_sketch(f) ? usual : fmin(fmin(2 * f->scale, MOST_ENLARGED), most_scale(f->photo));
    region ink = {0};
    if (is_sketch(f) && !ink_find(f->photo, (uint32_t)fmax(1 / usual, 1), boxes, count, &ink, err))
        return false;
    region doubt = region_join(f->doubt, ink);
    f->is_done = region_is_empty(doubt) || next < 1.2 * f->scale;
    if (f->is_done) return true;

    f->has_upright_bands = reading_angle(boxes, count) > M_PI_4;
    begin_pass(f, take_in_lines(f, doubt), next);
    forget_part(f);
    return true;
}

/* The detector joins what stands side by side. On a page that lies on its side, those are the
 * digits of a column, which would then be read as one number. */
static bool may_have_joined_rows(const line_finder *f) {
    const rectangle *boxes = line_finder_boxes(f);
    size_t count = line_finder_count(f);
    if (reading_angle(boxes, count) <= M_PI_4) return false;
    for (const rectangle *r = boxes; r < boxes + count; r++)
        if (r->width >= 2 * r->height && fabs(remainder(r->angle, M_PI)) < M_PI_4) return true;
    return false;
}

static void end_search(line_finder *f) {
    rectangle *boxes = line_finder_boxes(f);
    if (is_turned(f)) {
        for (rectangle *r = boxes; r < boxes + line_finder_count(f); r++) {
            r->centre = (point){f->given->width - r->centre.y, r->centre.x};
            r->angle += M_PI_2;
        }
        image_free(&f->turned);
        f->photo = f->given;
    } else if (may_have_joined_rows(f)) {
        f->turned = (image){.width = f->given->height, .height = f->given->width};
        begin_search(f, &f->turned);
    }
}

bool line_finder_read(line_finder *f, const tensor *map, error *err) {
    map_reader m = {.finder = f};
    if (!check_map(f, map, &m.size, err) ||
        !components_find(map, m.size, PIXEL_THRESHOLD, take_component, &m, err))
        return false;
    f->is_done = f->detector->has_own_size;
    if (f->is_done) return true;
    if (++f->band < f->band_count)
        frame_band(f);
    else if (!end_pass(f, err))
        return false;
    if (f->is_done) end_search(f);
    return true;
}
