/* Composites whose alpha and colours are known. The model's mask is stood in for by that alpha at a
 * fraction of the size, blurred. */
#include <math.h>

#include "image/cutout.h"
#include "pictures.h"

enum { SIDE = 384, STRANDS = 60 };

typedef double shape_alpha(double x, double y);
typedef void surface(double x, double y, double rgb[3]);

static double ramp(double value) {
    return fmin(fmax(value, 0), 1);
}

/* How far a point lies inside a lobed outline. */
static double depth(double x, double y) {
    x -= SIDE / 2.0;
    y -= SIDE / 2.0;
    return SIDE * (0.27 + 0.04 * sin(5 * atan2(y, x))) - hypot(x, y);
}

static double crisp(double x, double y) {
    return ramp(0.5 + depth(x, y) / 1.5);
}

static double soft(double x, double y) {
    return ramp(0.5 + depth(x, y) / 10);
}

/* Curved strands, about two pixels wide, that stand out by up to 30 and fade towards their tips. */
static double hairy(double x, double y) {
    double out = -depth(x, y), turns = atan2(y - SIDE / 2.0, x - SIDE / 2.0) / (2 * M_PI);
    double place = turns * STRANDS + 0.012 * out, strand = round(place);
    double aside =
        fabs(place - strand) * 2 * M_PI * hypot(x - SIDE / 2.0, y - SIDE / 2.0) / STRANDS;
    double length = 21 + 9 * sin(strand * 2 * M_PI * 23 / STRANDS);
    return fmax(crisp(x, y), ramp(1.6 - aside) * ramp((length - out) / 12));
}

static void fill(double rgb[3], double red, double green, double blue, double shade) {
    memcpy(rgb, (double[]){red + shade, green + shade, blue + shade}, 3 * sizeof *rgb);
}

static void auburn(double x, double y, double rgb[3]) {
    fill(rgb, 130 + 30 * sin(y / 60), 70, 45, 14 * sin(x / 3 + y / 7));
}

static void white(double x, double y, double rgb[3]) {
    fill(rgb, 245, 245, 245, -(x + y) / 40);
}

static void green(double x, double y, double rgb[3]) {
    fill(rgb, 30, 190, 60, (x - y) / 20);
}

static void sunset(double x, double y, double rgb[3]) {
    fill(rgb, 40 + y / 2, 90 + x / 4, 230 - y / 3, 0);
}

static void foliage(double x, double y, double rgb[3]) {
    fill(rgb, 70 + 20 * sin(x / 9), 120, 70 + 25 * sin(y / 13), 40 * sin(x / 4) * sin(y / 5));
}

typedef struct scene {
    image photo, truth; /* the subject alone, as RGBA */
    mask coarse;
} scene;

static scene compose(shape_alpha *alpha_at, surface *background, uint32_t coarseness) {
    scene s = {.photo = noise(SIDE, SIDE, 4), .truth = noise(SIDE, SIDE, 4)};
    image alphas = noise(SIDE, SIDE, 1);
    for (uint32_t y = 0; y < SIDE; y++) {
        for (uint32_t x = 0; x < SIDE; x++) {
            double alpha = alpha_at(x, y), front[3], back[3];
            auburn(x, y, front);
            background(x, y, back);
            uint8_t *mixed = image_pixel(&s.photo, x, y), *truth = image_pixel(&s.truth, x, y);
            for (size_t i = 0; i < 3; i++) {
                double grain = (mixed[i] - 127.5) / 40;
                mixed[i] = (uint8_t)lround(alpha * front[i] + (1 - alpha) * back[i] + grain);
                truth[i] = (uint8_t)lround(front[i]);
            }
            mixed[3] = 255;
            truth[3] = *image_pixel(&alphas, x, y) = (uint8_t)lround(255 * alpha);
        }
    }
    resize_plan plan = {.size = {SIDE / coarseness, SIDE / coarseness}};
    assert_true(resize(&alphas, &plan, &s.coarse.map, &(error){0}));
    image_free(&alphas);
    return s;
}

static void free_scene(scene *s) {
    image_free(&s->photo);
    image_free(&s->truth);
    image_free(&s->coarse.map);
}

static image cut(scene *s, cutout_options options) {
    buffer file = {0};
    assert_true(cutout_make(&s->photo, &s->coarse, &options, &file, &(image_box){0}, &(error){0}));
    return decode_and_free(file);
}

/* In levels of 255. */
typedef struct miss {
    double alpha;  /* the mean within 40 pixels of the outline */
    double colour; /* the mean over pixels that are partly background, as far as they show */
} miss;

static miss measure(scene *s, bool refine) {
    image result = cut(s, (cutout_options){.refine = refine});
    double alpha = 0, near = 0, colour = 0, shown = 0;
    for (uint32_t y = 0; y < SIDE; y++) {
        for (uint32_t x = 0; x < SIDE; x++) {
            const uint8_t *got = image_pixel(&result, x, y), *truth = image_pixel(&s->truth, x, y);
            alpha += abs(got[3] - truth[3]);
            near += fabs(depth(x, y)) < 40;
            for (size_t i = 0; i < 3 && truth[3] < 255; i++) {
                colour += got[3] * abs(got[i] - truth[i]);
                shown += got[3];
            }
        }
    }
    image_free(&result);
    return (miss){alpha / near, colour / shown};
}

TEST(refining_lowers_the_error_in_alpha_and_in_edge_colour) {
    static const struct {
        const char *name;
        shape_alpha *alpha;
    } edges[] = {{"crisp", crisp}, {"soft", soft}, {"hairy", hairy}};
    static const struct {
        const char *name;
        surface *colour;
    } backgrounds[] = {
        {"white", white}, {"green", green}, {"sunset", sunset}, {"foliage", foliage}};

    for (size_t e = 0; e < COUNT_OF(edges); e++) {
        for (size_t b = 0; b < COUNT_OF(backgrounds); b++) {
            scene s = compose(edges[e].alpha, backgrounds[b].colour, 8);
            miss before = measure(&s, false), after = measure(&s, true);
            print_message("%-5s on %-7s: alpha %5.2f -> %5.2f, colour %5.1f -> %4.1f\n",
                          edges[e].name, backgrounds[b].name, before.alpha, after.alpha,
                          before.colour, after.colour);
            assert_true(after.alpha < before.alpha * 0.4);
            assert_true(after.colour < before.colour * 0.3);
            free_scene(&s);
        }
    }
}

TEST(a_mask_that_is_right_already_stays_close) {
    scene s = compose(hairy, foliage, 1);
    miss before = measure(&s, false), after = measure(&s, true);
    assert_true(after.alpha < 1.5 && after.colour < before.colour / 2);
    free_scene(&s);
}

TEST(a_background_like_the_subject_leaves_the_mask_much_as_it_was) {
    scene s = compose(soft, auburn, 8);
    miss before = measure(&s, false), after = measure(&s, true);
    assert_true(after.alpha < before.alpha * 1.1);
    free_scene(&s);
}

TEST(threads_change_nothing) {
    scene a = compose(hairy, sunset, 6), b = compose(hairy, sunset, 6);
    image one = cut(&a, (cutout_options){.refine = true});
    image three = cut(&b, (cutout_options){.refine = true, .threads = 3});
    assert_same_picture(&one, &three);
    image_free(&one);
    image_free(&three);
    free_scene(&a);
    free_scene(&b);
}

TEST(any_size_and_any_mask_can_be_refined) {
    static const uint32_t sides[] = {1, 2, 3, 9, 70};
    const size_t n = COUNT_OF(sides);
    for (size_t i = 0; i < n * n * n; i++) {
        scene s = {.photo = noise(sides[i % n], sides[i / n % n], 4),
                   .coarse.map = noise(sides[i / n / n], 5, 1)};
        for (size_t at = 0; at < image_area(&s.coarse.map) && i % 2; at++)
            s.coarse.map.pixels[at] = at % s.coarse.map.width < s.coarse.map.width / 2 ? 0 : 255;
        image result = cut(&s, (cutout_options){.refine = true});
        image_free(&result);
        free_scene(&s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refining_lowers_the_error_in_alpha_and_in_edge_colour),
        cmocka_unit_test(a_mask_that_is_right_already_stays_close),
        cmocka_unit_test(a_background_like_the_subject_leaves_the_mask_much_as_it_was),
        cmocka_unit_test(threads_change_nothing),
        cmocka_unit_test(any_size_and_any_mask_can_be_refined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
