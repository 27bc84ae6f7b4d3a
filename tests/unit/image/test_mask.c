#include "image/mask.h"
#include "pictures.h"

static void assert_projects_to(image map, placement place, image_size canvas, image expected) {
    mask m = {map, placement_undo(place, canvas), RESIZE_BILINEAR};
    image result;
    assert_true(mask_project(&m, image_size_of(&expected), &result, &(error){0}));
    assert_same_picture(&result, &expected);
    image_free(&result);
}

TEST(a_letterbox_is_undone_at_any_resolution) {
    assert_projects_to((image){1, 4, 1, (uint8_t[]){255, 0, 100, 255}}, (placement){12, 6, 0, 3},
                       (image_size){12, 12}, (image){1, 4, 1, (uint8_t[]){0, 25, 75, 100}});
}

TEST(what_a_crop_left_out_is_zero) {
    assert_projects_to((image){2, 1, 1, (uint8_t[]){100, 200}}, (placement){8, 6, -2, -2},
                       (image_size){4, 2},
                       (image){4, 3, 1, (uint8_t[]){0, 0, 0, 0, 0, 100, 200, 0, 0, 0, 0, 0}});
}

TEST(a_sliver_still_has_a_pixel) {
    assert_projects_to((image){1, 1, 1, (uint8_t[]){7}}, (placement){900, 1, -899, 0},
                       (image_size){1, 900}, (image){2, 1, 1, (uint8_t[]){0, 7}});
}

TEST(cleaning_removes_specks_and_binarises) {
    image alpha = noise(60, 40, 1);
    for (size_t y = 0; y < alpha.height; y++)
        for (size_t x = 0; x < alpha.width; x++)
            *image_pixel(&alpha, x, y) = x < 30 ? 220 : x == 45 ? 255 : 30;
    *image_pixel(&alpha, 10, 10) = 0;

    assert_true(mask_clean(&alpha, &(error){0}));
    for (size_t i = 0; i < image_area(&alpha); i++)
        assert_int_equal(alpha.pixels[i], i % 60 < 30 ? 255 : 0);
    image_free(&alpha);
}

TEST(the_smallest_mask_can_be_cleaned) {
    image alpha = noise(1, 1, 1);
    alpha.pixels[0] = 128;
    assert_true(mask_clean(&alpha, &(error){0}));
    assert_int_equal(alpha.pixels[0], 255);
    image_free(&alpha);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_letterbox_is_undone_at_any_resolution),
        cmocka_unit_test(what_a_crop_left_out_is_zero),
        cmocka_unit_test(a_sliver_still_has_a_pixel),
        cmocka_unit_test(cleaning_removes_specks_and_binarises),
        cmocka_unit_test(the_smallest_mask_can_be_cleaned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
