#include <stdlib.h>

#include "base/json_tensor.h"
#include "base/json_write.h"
#include "unit.h"

/* Reads `text` and returns it written out again, or the error. Buffers are exactly as large as the
 * contracts promise, so that a sanitizer sees any byte beyond. */
static const char *reread(bytes text, datatype type, shape s) {
    static error result;
    char *padded = memcpy(xcalloc(text.size + JSON_PADDING, 1), text.data, text.size);
    json_reader r = json_reader_start(padded, text.size, &result);
    tensor t = {.type = type, .shape = s};
    void *room = xmalloc(json_data_room(&r, type, tensor_count(&t)));
    if (json_read_data(&r, &t, room) && json_reader_finish(&r)) {
        buffer out = {0};
        assert_true(tensor_is_whole(&t) && json_put_data(&out, &t));
        error_format(&result, ERR_NONE, "%s", buffer_text(&out));
        buffer_free(&out);
    }
    free(room);
    free(padded);
    return result.text;
}

#define REREAD(text, type, rank, ...) reread(bytes_of(text), type, (shape){rank, {__VA_ARGS__}})

TEST(data_may_be_flat_nested_or_bare) {
    assert_string_equal(REREAD(" [ 1 ,2,\r\n3,4]", TYPE_INT8, 2, 2, 2), "[1,2,3,4]");
    assert_string_equal(REREAD("[[[1,2]],[[3,4]]]", TYPE_INT8, 2, 2, 2), "[1,2,3,4]");
    assert_string_equal(REREAD("[[1,2,3,4]]", TYPE_INT8, 3, 1, 2, 2), "[1,2,3,4]");
    assert_string_equal(REREAD("[[],[]]", TYPE_INT8, 2, 2, 0), "[]");
    assert_string_equal(REREAD("7", TYPE_FP64, 0, 0), "[7.0]");
    assert_string_equal(REREAD("[true,0,1]", TYPE_BOOL, 1, 3), "[true,false,true]");
    assert_string_equal(REREAD("[null,\"-Infinity\",Infinity]", TYPE_BF16, 1, 3),
                        "[\"NaN\",\"-Infinity\",\"Infinity\"]");
}

TEST(strings_keep_every_character) {
    assert_string_equal(REREAD("[\"a\\u0000\\ud83c\\udf75\\u00e9\\/\",\"\"]", TYPE_BYTES, 1, 2),
                        "[\"a\\u0000\xf0\x9f\x8d\xb5\xc3\xa9/\",\"\"]");
}

TEST(bad_data_is_named) {
    assert_mentions(REREAD("[[1,2],[3]]", TYPE_INT8, 1, 3), "uneven rows");
    assert_mentions(REREAD("[1,[2]]", TYPE_INT8, 1, 2), "mixes");
    assert_mentions(REREAD("[[1],2]", TYPE_INT8, 1, 2), "mixes");
    assert_mentions(REREAD("[[1,2],[3,4],[5,6]]", TYPE_INT8, 2, 2, 3), "nested as [3,2]");
    assert_mentions(REREAD("[1]", TYPE_FP64, 1, 1000000000000), "'data' has 1");
    assert_mentions(REREAD("[1,2,3]", TYPE_FP64, 1, 1), "'data' has 3");
    assert_mentions(REREAD("[\"1\"]", TYPE_FP32, 1, 1), "FP32 value must be a number, not \"1\"");
    assert_mentions(REREAD("[null]", TYPE_INT32, 1, 1), "not null");
    assert_mentions(REREAD("[2]", TYPE_BOOL, 1, 1), "true or false");
    assert_mentions(REREAD("[1e39]", TYPE_FP32, 1, 1), "1e39 is out of range for FP32");
    assert_mentions(REREAD("[1.5, 2.5, ]", TYPE_FP32, 1, 2), "invalid JSON at byte 11");
    assert_mentions(REREAD("[1.5,2.5,3.5,4.5]", TYPE_FP32, 1, 2), "'data' has 4");
    assert_mentions(REREAD("[[1.5,2.5,3.5],[4.5]]", TYPE_FP32, 1, 4), "of 3 and 1 values");
    assert_mentions(REREAD("[1.5,[2.5]]", TYPE_FP32, 1, 2), "mixes");
    assert_mentions(REREAD("[1,]", TYPE_FP32, 1, 1), "invalid JSON at byte 3");
    assert_mentions(REREAD("[\"\\ud83c\"]", TYPE_BYTES, 1, 1), "surrogate");
    assert_mentions(REREAD("[\"\xc0\x80\"]", TYPE_BYTES, 1, 1), "UTF-8");
    assert_mentions(REREAD("[[[[[[[[[[[[[[[[[[[[1", TYPE_INT8, 1, 1), "nested more than 16");
}

TEST(every_prefix_is_an_error) {
    bytes numbers = bytes_of("[[1.25e-3,\"NaN\"],[-Infinity,0.123456789012345678901]]");
    bytes strings = bytes_of("[\"\\ud83c\\udf75\\n\",\"\xe6\x97\xa5\"]");
    while (numbers.size-- > 0)
        assert_mentions(reread(numbers, TYPE_FP32, (shape){1, {4}}), "JSON");
    while (strings.size-- > 0)
        assert_mentions(reread(strings, TYPE_BYTES, (shape){1, {2}}), "JSON");
}

TEST(text_that_is_not_utf8_is_replaced_and_reported) {
    buffer out = {0};
    assert_false(json_put_string(&out, bytes_of("a\xff\"\x1b")));
    assert_string_equal(buffer_text(&out), "\"a\\ufffd\\\"\\u001b\"");
    buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_may_be_flat_nested_or_bare),
        cmocka_unit_test(strings_keep_every_character),
        cmocka_unit_test(bad_data_is_named),
        cmocka_unit_test(every_prefix_is_an_error),
        cmocka_unit_test(text_that_is_not_utf8_is_replaced_and_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
