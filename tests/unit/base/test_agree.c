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
                         false, false);
}

static bool strings_agree(const char *a, const char *b, bool as_json) {
    buffer x = {0}, y = {0};
    put_string(&x, a);
    put_string(&y, b);
    bool agree = tensors_agree(&(tensor){TYPE_BYTES, {1, {1}}, x.data, x.size},
                               &(tensor){TYPE_BYTES, {1, {1}}, y.data, y.size}, as_json, false);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_may_differ_by_rounding_only),
        cmocka_unit_test(only_json_texts_may_differ_and_only_in_their_floats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
