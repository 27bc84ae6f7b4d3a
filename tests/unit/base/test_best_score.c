#include "base/best_score.h"

#include <math.h>
#include <stdlib.h>

#include "unit.h"

static error err;

static best_score best_of(const float *scores, size_t count) {
    best_score best;
    tensor t = {TYPE_FP32, {2, {1, (int64_t)count}}, scores, count * sizeof *scores};
    assert_true(best_scores_find(&t, &best, &err));
    return best;
}

/* As a plain loop in double precision finds it. */
static void check_row(const tensor *t, size_t first, size_t count, bool softmax, best_score got) {
    size_t best = 0;
    double total = 0;
    for (size_t i = 0; i < count; i++)
        if (tensor_number(t, first + i) > tensor_number(t, first + best)) best = i;
    for (size_t i = 0; i < count; i++)
        total += exp(tensor_number(t, first + i) - tensor_number(t, first + best));
    assert_int_equal(got.index, best);
    assert_int_equal(got.classes, count);
    assert_true(fabs(got.probability - (softmax ? 1 / total : tensor_number(t, first + best))) <
                1e-5);
}

/* The rows are probabilities and logits in turn, and coarse enough for ties. */
static void check_rows(datatype type, size_t classes) {
    enum { ROWS = 6 };
    static unsigned short seed[3];
    void *data = xcalloc(ROWS * classes, datatype_width(type));
    for (size_t i = 0; i < ROWS * classes; i++) {
        double level = (double)(nrand48(seed) % 256);
        tensor_store(type, data, i,
                     i / classes % 2 ? level / 4 - 70 : level / 256 / (double)classes);
    }
    tensor t = {type, {3, {3, 2, (int64_t)classes}}, data, ROWS * classes * datatype_width(type)};
    tensor out;
    best_score best[ROWS];
    assert_true(best_scores_measure(&t, &out, &err) && best_scores_find(&t, best, &err));
    out.data = best;
    assert_string_equal(shape_text(&out.shape).text, "[3,2,3]");
    assert_true(tensor_is_whole(&out) && best_scores_are_sound(&out));
    for (size_t row = 0; row < ROWS; row++)
        check_row(&t, row * classes, classes, row % 2, best[row]);
    free(data);
}

TEST(every_type_and_length_agrees_with_a_plain_loop) {
    for (datatype type = TYPE_FP16; type <= TYPE_FP64; type++) {
        for (size_t classes = 1; classes < 100; classes++)
            check_rows(type, classes);
        check_rows(type, 18710);
    }
}

TEST(logits_may_be_masked_or_huge) {
    best_score best = best_of((float[]){-INFINITY, 3e38F, 3e38F, -3e38F}, 4);
    assert_int_equal(best.index, 1);
    assert_true(best.probability == 0.5F);
    assert_true(best_of((float[]){3e38F, 3e38F, -INFINITY}, 3).probability == 0.5F);
}

TEST(logarithms_of_probabilities_give_them_back) {
    best_score best = best_of((float[]){logf(0.1F), logf(0.7F), logf(0.2F)}, 3);
    assert_true(fabsf(best.probability - 0.7F) < 1e-5F);
}

TEST(nan_and_infinity_are_refused_wherever_they_are) {
    enum { COUNT = 70 };
    for (size_t n = 0; n < (size_t)2 * COUNT; n++) {
        float scores[COUNT] = {0};
        scores[n / 2] = n % 2 ? NAN : INFINITY;
        tensor t = {TYPE_FP32, {2, {1, COUNT}}, scores, sizeof scores};
        assert_false(best_scores_find(&t, &(best_score){0}, &err));
        assert_mentions(err.text, "NaN or infinite");
    }
}

TEST(only_rows_of_floats_are_reduced) {
    tensor out;
    assert_false(best_scores_measure(&(tensor){TYPE_FP32, .shape = {1, {4}}}, &out, &err));
    assert_false(best_scores_measure(&(tensor){TYPE_FP32, .shape = {2, {4, 0}}}, &out, &err));
    assert_false(best_scores_measure(&(tensor){TYPE_INT64, .shape = {2, {1, 4}}}, &out, &err));
    assert_mentions(err.text, "INT64 [1,4]");
    assert_true(best_scores_measure(&(tensor){TYPE_FP32, .shape = {2, {0, 4}}}, &out, &err));
    assert_int_equal(out.size, 0);
}

TEST(a_result_that_cannot_be_is_noticed) {
    best_score wrong[] = {{5, 5, 1}, {0, 4, 1}, {0, 5, NAN}, {0, 5, 1.5F}, {0, 5, -1}};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        best_score both[] = {{4, 5, 1}, wrong[i]};
        assert_true(best_scores_are_sound(&(tensor){TYPE_UINT32, {2, {1, 3}}, both, sizeof *both}));
        assert_false(best_scores_are_sound(&(tensor){TYPE_UINT32, {2, {2, 3}}, both, sizeof both}));
    }
    assert_false(best_scores_are_sound(&(tensor){TYPE_FP32, .shape = {2, {0, 3}}}));
    assert_false(best_scores_are_sound(&(tensor){TYPE_UINT32, .shape = {2, {0, 2}}}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_and_length_agrees_with_a_plain_loop),
        cmocka_unit_test(logits_may_be_masked_or_huge),
        cmocka_unit_test(logarithms_of_probabilities_give_them_back),
        cmocka_unit_test(nan_and_infinity_are_refused_wherever_they_are),
        cmocka_unit_test(only_rows_of_floats_are_reduced),
        cmocka_unit_test(a_result_that_cannot_be_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
