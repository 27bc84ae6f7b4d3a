#include "image/backdrop.h"
#include "image/components.h"
#include "image/crop.h"
#include "image/ink.h"
#include "pictures.h"

#define DEGREE (M_PI / 180)
#define assert_near(a, b, most) assert_true(fabs((double)(a) - (b)) <= (most))

enum { SIDE = 200 };

static float map[SIDE * SIDE];

static void paint(rectangle r, float probability) {
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++)
            if (rectangle_contains(r, (point){(double)x + 0.5, (double)y + 0.5}))
                map[y * SIDE + x] = probability;
}

static bool keep(void *all, component found, error *err) {
    (void)err;
    buffer_append(all, &found, sizeof found);
    return true;
}

/* Clears the map for the next test. */
static size_t search(component *first) {
    buffer all = {0};
    assert_true(components_find(TENSOR_OF(TYPE_FP32, map), (image_size){SIDE, SIDE}, 0.3F, keep,
                                &all, &(error){0}));
    size_t count = all.size / sizeof *first;
    *first = count > 0 ? *(component *)all.data : (component){0};
    buffer_free(&all);
    memset(map, 0, sizeof map);
    return count;
}

TEST(an_upright_bar_is_found_exactly) {
    component c;
    paint((rectangle){{50, 25}, 80, 10, 0}, 0.75F);
    assert_int_equal(search(&c), 1);
    assert_memory_equal(&c, (&(component){{{50, 25}, 80, 10, 0}, 0.75}), sizeof c);
}

TEST(a_bar_is_found_at_any_angle) {
    for (int degrees = -90; degrees < 90; degrees += 7) {
        component c;
        paint((rectangle){{100, 100}, 160, 12, degrees * DEGREE}, 1);
        assert_int_equal(search(&c), 1);
        rectangle r = rectangle_facing(c.box, degrees * DEGREE);
        assert_near(r.angle, degrees * DEGREE, 0.5 * DEGREE);
        assert_near(r.width, 160, 1.5);
        assert_near(r.height, 12, 1.5);
        assert_near(hypot(r.centre.x - 100, r.centre.y - 100), 0, 0.5);
        assert_true(c.score > 0.85);
    }
}

TEST(a_gap_of_one_pixel_is_bridged_and_one_of_two_is_not) {
    for (int gap = 1; gap <= 2; gap++) {
        paint((rectangle){{20, 20}, 20, 10, 0}, 1);
        paint((rectangle){{40 + gap, 20}, 20, 10, 0}, 1);
        assert_int_equal(search(&(component){0}), gap);
    }
}

TEST(a_ring_is_one_component_whose_hole_lowers_its_score) {
    component c;
    paint((rectangle){{100, 100}, 100, 100, 0}, 1);
    paint((rectangle){{100, 100}, 80, 80, 0}, 0);
    assert_int_equal(search(&c), 1);
    assert_near(c.score, 0.36, 1e-9);
}

TEST(maps_that_are_empty_full_or_speckled) {
    component c;
    assert_int_equal(search(&c), 0);
    paint((rectangle){{100, 100}, SIDE, SIDE, 0}, 1);
    assert_int_equal(search(&c), 1);
    assert_true(c.box.width == SIDE && c.box.height == SIDE);
    for (size_t i = 0; i < COUNT_OF(map); i++)
        map[i] = i % SIDE % 4 == 3 && i / SIDE % 4 == 3 ? 1 : NAN;
    assert_int_equal(search(&c), COUNT_OF(map) / 16);
}

TEST(no_angle_gives_a_smaller_rectangle) {
    unsigned short seed[3] = {1, 2, 3};
    for (int trial = 0; trial < 50; trial++) {
        point points[12], hull[COUNT_OF(points) + 1];
        size_t count = 1 + trial % COUNT_OF(points);
        for (size_t i = 0; i < count; i++)
            points[i] = (point){floor(30 * erand48(seed)), (double)(3 * i)};
        rectangle r = rectangle_around(points, count, hull);
        for (size_t i = 0; i < count; i++)
            assert_true(rectangle_contains(
                (rectangle){r.centre, r.width + 1e-9, r.height + 1e-9, r.angle}, points[i]));
        for (int degrees = 0; degrees < 90; degrees++) {
            point least = {INFINITY, INFINITY}, most = {-INFINITY, -INFINITY};
            for (size_t i = 0; i < count; i++) {
                point p = point_turn(points[i], degrees * DEGREE);
                least = (point){fmin(least.x, p.x), fmin(least.y, p.y)};
                most = (point){fmax(most.x, p.x), fmax(most.y, p.y)};
            }
            assert_true(r.width * r.height <= (most.x - least.x) * (most.y - least.y) + 1e-9);
        }
    }
}

TEST(unclipping_moves_each_side_out_by_area_over_perimeter) {
    rectangle r = rectangle_unclip((rectangle){{0, 0}, 90, 10, 0}, 1.6);
    assert_near(r.width, 90 + 2 * 7.2, 1e-9);
    assert_near(r.height, 10 + 2 * 7.2, 1e-9);
}

TEST(a_stretched_rectangle_keeps_to_its_long_axis) {
    rectangle r = rectangle_stretch((rectangle){{10, 10}, 2, 100, -M_PI_4}, 2, 1);
    assert_near(r.centre.x, 20, 1e-9);
    assert_near(tan(r.angle), 0.5, 1e-9);
    assert_near(r.width * r.height, 400, 1e-9);
}

static image plain(uint32_t width, uint32_t height, const uint8_t colour[4]) {
    image picture = noise(width, height, 4);
    for (size_t i = 0; i < image_area(&picture); i++)
        memcpy(picture.pixels + 4 * i, colour, 4);
    return picture;
}

TEST(a_crop_of_whole_pixels_is_those_pixels_at_each_quarter_turn) {
    image picture = noise(9, 9, 4), crop = noise(5, 5, 4);
    for (int quarters = 0; quarters < 4; quarters++) {
        crop_sample(&picture, rectangle_turn((rectangle){{4.5, 4.5}, 5, 5, 0}, quarters),
                    (uint8_t[3]){0}, &crop);
        for (int y = 0; y < 5; y++)
            for (int x = 0; x < 5; x++) {
                point from = point_turn((point){x - 2, y - 2}, quarters * M_PI_2);
                assert_memory_equal(image_pixel(&crop, x, y),
                                    image_pixel(&picture, lround(from.x + 4), lround(from.y + 4)),
                                    3);
            }
    }
    image_free(&picture);
    image_free(&crop);
}

TEST(a_shrunk_crop_misses_no_stroke_and_has_the_ground_beyond_the_picture) {
    image picture = plain(4, 4, (uint8_t[]){200, 200, 200, 255}), crop = noise(2, 1, 4);
    for (size_t y = 0; y < 4; y++)
        memset(image_pixel(&picture, 0, y), 0, 3);
    crop_sample(&picture, (rectangle){{4, 2}, 8, 4, 0}, (uint8_t[]){1, 2, 3}, &crop);
    assert_memory_equal(crop.pixels, ((uint8_t[]){150, 150, 150, 255, 1, 2, 3, 255}), 8);
    image_free(&picture);
    image_free(&crop);
}

/* For strokes of these two shades, and a large patch of the third. */
static uint8_t backdrop_for(uint8_t stroke, uint8_t other, uint8_t patch) {
    image picture = plain(200, 1, (uint8_t[4]){0});
    for (size_t x = 2; x < 199; x += x < 80 ? 2 : 1) {
        uint8_t shade = x >= 80 ? patch : x % 4 ? stroke : other;
        memcpy(image_pixel(&picture, x, 0), (uint8_t[]){shade, shade, shade, 255}, 4);
    }
    backdrop_add(&picture);
    uint8_t shade = picture.pixels[0];
    assert_int_equal(picture.pixels[3], 255);
    image_free(&picture);
    return shade;
}

TEST(a_backdrop_shows_the_strokes_whatever_else_there_is) {
    assert_int_equal(backdrop_for(0, 0, 0), 255);
    assert_int_equal(backdrop_for(255, 255, 255), 0);
    assert_int_equal(backdrop_for(0, 255, 0), 128);
    assert_true(backdrop_for(20, 20, 250) >= 128);
}

TEST(ink_is_what_no_box_covers_and_a_rule_is_none) {
    image picture = plain(100, 100, (uint8_t[]){255, 255, 255, 255});
    for (size_t x = 0; x < 100; x++)
        memset(image_pixel(&picture, x, 10), 0, 3);
    for (size_t y = 60; y < 64; y++)
        memset(image_pixel(&picture, 43, y), 0, 12);
    region ink;
    assert_true(ink_find(&picture, 1, NULL, 0, &ink, &(error){0}));
    assert_memory_equal(&ink, (&(region){40, 56, 48, 64}), sizeof ink);
    assert_true(ink_find(&picture, 1, &(rectangle){{44, 62}, 6, 6, 0}, 1, &ink, &(error){0}));
    assert_true(region_is_empty(ink));
    image_free(&picture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_upright_bar_is_found_exactly),
        cmocka_unit_test(a_bar_is_found_at_any_angle),
        cmocka_unit_test(a_gap_of_one_pixel_is_bridged_and_one_of_two_is_not),
        cmocka_unit_test(a_ring_is_one_component_whose_hole_lowers_its_score),
        cmocka_unit_test(maps_that_are_empty_full_or_speckled),
        cmocka_unit_test(no_angle_gives_a_smaller_rectangle),
        cmocka_unit_test(unclipping_moves_each_side_out_by_area_over_perimeter),
        cmocka_unit_test(a_stretched_rectangle_keeps_to_its_long_axis),
        cmocka_unit_test(a_crop_of_whole_pixels_is_those_pixels_at_each_quarter_turn),
        cmocka_unit_test(a_shrunk_crop_misses_no_stroke_and_has_the_ground_beyond_the_picture),
        cmocka_unit_test(a_backdrop_shows_the_strokes_whatever_else_there_is),
        cmocka_unit_test(ink_is_what_no_box_covers_and_a_rule_is_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
