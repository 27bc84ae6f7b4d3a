#include "base/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "unit.h"

TEST(ties_go_to_the_earlier_and_nan_is_last) {
    float scores[] = {99, NAN, 2, -INFINITY, 5, 2};
    size_t best[5], expected[] = {3, 1, 4, 2, 0};
    rank_highest(&(tensor){TYPE_FP32, {1, {6}}, scores, sizeof scores}, 1, 5, best, 5);
    assert_memory_equal(best, expected, sizeof best);
}

TEST(each_place_has_that_many_better_ones) {
    enum { COUNT = 50 };
    unsigned short seed[3] = {0};
    int32_t scores[COUNT];
    size_t best[COUNT];
    for (size_t wanted = 1; wanted <= COUNT; wanted++) {
        for (size_t i = 0; i < COUNT; i++)
            scores[i] = (int32_t)(nrand48(seed) % 20);
        rank_highest(&(tensor){TYPE_INT32, {1, {COUNT}}, scores, sizeof scores}, 0, COUNT, best,
                     wanted);
        for (size_t n = 0; n < wanted; n++) {
            size_t better = 0;
            for (size_t i = 0; i < COUNT; i++)
                better +=
                    scores[i] > scores[best[n]] || (scores[i] == scores[best[n]] && i < best[n]);
            assert_int_equal(better, n);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ties_go_to_the_earlier_and_nan_is_last),
        cmocka_unit_test(each_place_has_that_many_better_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
