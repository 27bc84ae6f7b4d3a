#include "image/tiling.h"
#include "pictures.h"

static void assert_covered(uint32_t length, const tile_terms *terms) {
    tile_axis a = tiling_plan((image_size){length, 1}, terms).across;
    assert_in_range(a.tile, 1, tiling_largest_tile(terms).width);
    if (terms->fixed.width)
        assert_int_equal(a.tile, terms->fixed.width);
    else
        assert_int_equal(a.tile % terms->multiple, 0);

    tile_span before = {0};
    for (uint32_t i = 0; i < a.count; i++) {
        tile_span s = tiling_span(&a, i);
        uint32_t tile_end = s.start + a.tile;
        assert_true(tile_end <= a.padded);
        assert_int_equal(s.first, before.end - before.fade_out);
        assert_int_equal(s.fade_in, before.fade_out);
        assert_true(s.first + s.fade_in + s.fade_out <= s.end);
        assert_true(s.first >= s.start + (i > 0 ? a.margin : 0));
        assert_true(s.end + (i + 1 < a.count ? a.margin : 0) <= tile_end);
        before = s;
    }
    assert_true(before.end >= length);
}

static void tiles_cover_any_length_and_keep_their_margins(void **state) {
    (void)state;
    static const uint32_t sides[] = {1, 2, 7, 16, 64, 100, 512}, multiples[] = {1, 2, 8, 14, 256};
    for (size_t n = 0; n < COUNT_OF(sides) * COUNT_OF(multiples) * 4; n++) {
        uint32_t side = sides[n / 4 % COUNT_OF(sides)];
        tile_terms terms = {.fixed = {n & 1 ? side : 0, 1},
                            .longest = side,
                            .multiple = multiples[n / 4 / COUNT_OF(sides)],
                            .margin = n & 2 ? 1000 : 0};
        for (uint32_t length = 1; length < 1700; length += 1 + length / 50)
            assert_covered(length, &terms);
    }
}

static void a_photo_just_past_one_tile_gets_two_small_ones(void **state) {
    (void)state;
    tiling t = tiling_plan((image_size){520, 512}, &(tile_terms){.longest = 512, .multiple = 4});
    assert_int_equal(tiling_count(&t), 2);
    assert_in_range(t.across.tile, 260, 320);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_cover_any_length_and_keep_their_margins),
        cmocka_unit_test(a_photo_just_past_one_tile_gets_two_small_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
