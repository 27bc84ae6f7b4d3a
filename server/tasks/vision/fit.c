#include "server/tasks/vision/fit.h"

#include <math.h>

/* Keeps a product that misses a whole number only by rounding from being cut to the one below. */
#define HAIR 1e-6

typedef struct extent {
    double width, height;
} extent;

static double rounded(double x, image_rounding how, image_rounding usual) {
    switch (how == ROUNDING_AUTO ? usual : how) {
        case ROUNDING_NEAREST: return rint(x);
        case ROUNDING_HALF_UP: return floor(x + 0.5);
        case ROUNDING_UP: return ceil(x - HAIR);
        default: return floor(x);
    }
}

static uint32_t whole_side(double side) {
    return (uint32_t)fmin(fmax(side, 1), INT32_MAX);
}

static image_size whole(extent e, image_rounding how, image_rounding usual) {
    return (image_size){whole_side(rounded(e.width, how, usual)),
                        whole_side(rounded(e.height, how, usual))};
}

static extent scaled(image_size photo, double scale) {
    return (extent){photo.width * scale, photo.height * scale};
}

static extent truncated(extent e) {
    return (extent){floor(e.width + HAIR), floor(e.height + HAIR)};
}

/* Of a setting that is one number, or a height and a width. */
static extent both_sides(const number_list *n, double usual) {
    return n->count ? (extent){n->values[n->count - 1], n->values[0]} : (extent){usual, usual};
}

static double wanted_scale(const image_settings *s, image_size photo) {
    if (s->height && !s->width) return (double)s->height / photo.height;
    if (s->width && !s->height) return (double)s->width / photo.width;
    if (s->short_side) return (double)s->short_side / MIN(photo.width, photo.height);
    if (s->either_side.count == 0) return 1;
    extent sides = both_sides(&s->either_side, 0);
    double across = sides.width / photo.width, down = sides.height / photo.height;
    return fabs(1 - across) < fabs(1 - down) ? across : down;
}

/* DETR's arithmetic, step for step: its long side is at times a pixel short. */
static extent capped(const image_settings *s, image_size photo) {
    double shorter = MIN(photo.width, photo.height), longer = MAX(photo.width, photo.height);
    double exact = (double)s->long_side * shorter / longer, least = rint(exact);
    double most = !s->short_side     ? (double)s->long_side
                  : least == shorter ? MIN(longer, (double)s->long_side + 1)
                                     : floor(exact * longer / shorter);
    return photo.width < photo.height ? (extent){least, most} : (extent){most, least};
}

/* Where the settings leave one side or both to the photo. */
static extent in_proportion(const image_settings *s, image_size photo) {
    extent e = scaled(photo, wanted_scale(s, photo));
    if (s->long_side && fmax(e.width, e.height) > (double)s->long_side + HAIR)
        return capped(s, photo);
    return s->rounding == ROUNDING_NEAREST ? e : truncated(e);
}

static uint32_t in_steps(const image_settings *s, double side) {
    double step = (double)s->multiple, steps = rounded(side / step, s->rounding, ROUNDING_DOWN);
    /* Swin2SR mirrors a whole step onto a side that needs none. */
    if (s->fit == FIT_PAD) steps = ceil((rint(side) + (s->pad_with == PAD_MIRROR)) / step);
    return whole_side(fmax(steps, 1) * step);
}

image_size fit_canvas(const image_settings *s, image_size photo) {
    extent e = in_proportion(s, photo);
    return (image_size){s->width ? (uint32_t)s->width : in_steps(s, e.width),
                        s->height ? (uint32_t)s->height : in_steps(s, e.height)};
}

/* What the photo is fitted to: the canvas, with any margin that is then cut off. */
static extent frame_of(const image_settings *s, image_size canvas) {
    extent kept = both_sides(&s->crop_fraction, 1);
    return truncated((extent){canvas.width / kept.width, canvas.height / kept.height});
}

static image_size size_to_crop(const image_settings *s, image_size photo, extent frame) {
    extent e = s->short_side
                   ? in_proportion(s, photo)
                   : scaled(photo, fmax(frame.width / photo.width, frame.height / photo.height));
    return whole(s->rounding == ROUNDING_NEAREST ? e : truncated(e), s->rounding, ROUNDING_DOWN);
}

static image_size size_to_letterbox(const image_settings *s, image_size photo, extent frame) {
    double scale = fmin(frame.width / photo.width, frame.height / photo.height);
    return whole(scaled(photo, scale), s->rounding, ROUNDING_NEAREST);
}

static image_size size_to_pad(const image_settings *s, image_size photo, image_size canvas) {
    image_size size = whole(in_proportion(s, photo), ROUNDING_AUTO, ROUNDING_NEAREST);
    bool fits = size.width <= canvas.width && size.height <= canvas.height;
    return fits ? size : size_to_letterbox(s, photo, (extent){canvas.width, canvas.height});
}

static image_size size_on_canvas(const image_settings *s, image_size photo, image_size canvas) {
    if (s->fit == FIT_PAD) return size_to_pad(s, photo, canvas);
    if (!s->width || !s->height) return canvas;
    extent frame = frame_of(s, canvas);
    switch (s->fit) {
        case FIT_NONE: return photo;
        case FIT_CROP: return size_to_crop(s, photo, frame);
        case FIT_LETTERBOX: return size_to_letterbox(s, photo, frame);
        default: return whole(frame, ROUNDING_AUTO, ROUNDING_DOWN);
    }
}

/* Negative where the photo is cropped. */
static int32_t offset(const image_settings *s, uint32_t canvas, uint32_t side) {
    double half = ((double)canvas - side) / 2;
    if (s->anchor == ANCHOR_CORNER || (s->anchor == ANCHOR_AUTO && s->fit == FIT_PAD)) return 0;
    if (s->anchor == ANCHOR_CENTER_EVEN && half < 0) return (int32_t)rint(half);
    /* transformers pads a crop that is too large with the odd pixel first. */
    bool crops = s->anchor != ANCHOR_CENTER_EVEN && s->fit != FIT_LETTERBOX && s->fit != FIT_PAD;
    return (int32_t)(crops ? ceil(half) : half);
}

placement fit_place(const image_settings *s, image_size photo, image_size canvas) {
    image_size size = size_on_canvas(s, photo, canvas);
    return (placement){size.width, size.height, offset(s, canvas.width, size.width),
                       offset(s, canvas.height, size.height)};
}

/* Whether a canvas that follows the photo may be larger than it, by more than rounding. */
static bool may_enlarge(const image_settings *s) {
    return s->width || s->height || s->short_side || s->either_side.count > 0;
}

uint32_t fit_longest_side(const image_settings *s) {
    if (s->fit == FIT_NONE) return 0;
    if (!s->width || !s->height) return may_enlarge(s) ? 0 : (uint32_t)s->long_side;
    /* A crop's long side follows the photo. Allow for one twice as long as it is wide. */
    extent frame = frame_of(s, (image_size){(uint32_t)s->width, (uint32_t)s->height});
    double side = fmax(frame.width, frame.height);
    return whole_side(s->fit == FIT_CROP ? 2 * fmax(side, (double)s->short_side) : side);
}

uint64_t fit_most_pixels(const image_settings *s, uint64_t pixels) {
    /* Rounding adds no more than a pixel and a step to a side. */
    uint64_t side = s->long_side + 1 + s->multiple;
    uint64_t area = (s->width ? s->width : side) * (s->height ? s->height : side);
    return may_enlarge(s) ? area : MIN(area, pixels + 2 * s->multiple * side);
}
