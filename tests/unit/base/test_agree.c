#include "base/agree.h"

#include <math.h>

#include "unit.h"

static void put_string(buffer *b, const char *text) {
    size_t opened = tensor_open_string(b);
    buffer_puts(b, text);
    tensor_close_string(b, opened);
}

static bool floats_agree(const float a[2], const float b[2]) {
    return tensors_agree(&(tensor){TYPE_FP32, {1, {2}}, a, 8}, &(tensor){TYPE_FP32, {1, {2}}, b, 8},
                         false, ROUNDING_ORDER);
}

static bool strings_agree(const char *a, const char *b, bool as_json) {
    buffer x = {0}, y = {0};
    put_string(&x, a);
    put_string(&y, b);
    bool agree =
        tensors_agree(&(tensor){TYPE_BYTES, {1, {1}}, x.data, x.size},
                      &(tensor){TYPE_BYTES, {1, {1}}, y.data, y.size}, as_json, ROUNDING_ORDER);
    buffer_free(&x);
    buffer_free(&y);
    return agree;
}

TEST(floats_may_differ_by_rounding_only) {
    assert_true(floats_agree((float[]){100, 0}, (float[]){100.0001F, 1e-5F}));
    assert_true(floats_agree((float[]){NAN, INFINITY}, (float[]){-NAN, INFINITY}));
    assert_false(floats_agree((float[]){1, 0}, (float[]){1, 1e-3F}));
    assert_false(floats_agree((float[]){1, NAN}, (float[]){1, 0}));
}

TEST(only_json_texts_may_differ_and_only_in_their_floats) {
    assert_true(strings_agree("{\"7\":0.25000003,\"8\":1e-9}", "{\"7\":0.25,\"8\":2e-9}", true));
    assert_false(strings_agree("{\"7\":0.251}", "{\"7\":0.25}", true));
    assert_false(strings_agree("{\"7\":-0.25}", "{\"7\":0.25}", true));
    assert_false(strings_agree("[10000000]", "[10000001]", true));
    assert_false(strings_agree("0.25000003", "0.25", false));
}

TEST(a_gpu_is_allowed_more_and_a_deep_model_most) {
    tensor exact = {TYPE_FP32, {1, {2}}, (float[]){1, 0}, 8}, near = exact, far = exact;
    near.data = (float[]){1, 1e-3F};
    far.data = (float[]){1, 1e-2F};
    assert_true(tensors_agree(&exact, &near, false, ROUNDING_HALF));
    assert_false(tensors_agree(&exact, &far, false, ROUNDING_HALF));
    assert_true(tensors_agree(&exact, &far, false, ROUNDING_DEEP));
}

TEST(only_a_deep_model_may_tip_a_few_classes) {
    uint8_t none[100] = {0}, two[100] = {1, 1}, three[100] = {1, 1, 1};
    tensor a = {TYPE_UINT8, {1, {100}}, none, 100}, b = a, c = a;
    b.data = two;
    c.data = three;
    assert_false(tensors_agree(&a, &b, false, ROUNDING_HALF));
    assert_true(tensors_agree(&a, &b, false, ROUNDING_DEEP));
    assert_false(tensors_agree(&a, &c, false, ROUNDING_DEEP));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_may_differ_by_rounding_only),
        cmocka_unit_test(only_json_texts_may_differ_and_only_in_their_floats),
        cmocka_unit_test(a_gpu_is_allowed_more_and_a_deep_model_most),
        cmocka_unit_test(only_a_deep_model_may_tip_a_few_classes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
