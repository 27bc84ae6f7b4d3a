#include "config/text_file.h"
#include "scratch.h"

/* The file's lines, each in brackets, or the error. */
static const char *lines_of(const char *path) {
    static error result;
    line_list lines;
    if (text_file_read_lines(path, &lines, &result)) {
        buffer all = {0};
        for (size_t i = 0; i < lines.count; i++)
            buffer_printf(&all, "[%s]", lines.items[i]);
        error_format(&result, ERR_NONE, "%s", buffer_text(&all));
        buffer_free(&all);
    }
    line_list_free(&lines);
    return result.text;
}

#define LINES(literal) lines_of(WRITE("labels.txt", literal))

TEST(lines_end_in_any_way) {
    assert_string_equal(LINES("a\nb\r\nc\rd"), "[a][b][c][d]");
    assert_string_equal(LINES("a\r\n \r\n\n"), "[a]");
    assert_string_equal(LINES("a\r\r\nb\r\r\n"), "[a][b]");
    assert_string_equal(LINES(""), "");
}

TEST(blank_lines_keep_their_place_and_trailing_blanks_go) {
    assert_string_equal(LINES("a b \t\n\n c\n"), "[a b][][ c]");
}

TEST(a_byte_order_mark_gives_the_encoding) {
    assert_string_equal(LINES("\xef\xbb\xbfé\n"), "[é]");
    assert_string_equal(LINES("\xff\xfe\xe9\0\r\0\n\0\x3c\xd8\x75\xdf"), "[é][🍵]");
    assert_string_equal(LINES("\xfe\xff\0\xe9\0\n\x68\xa8"), "[é][梨]");
}

TEST(other_encodings_are_refused) {
    assert_mentions(LINES("tea\r\ncaf\xe9\n"), "labels.txt is not UTF-8 text, at line 2");
    assert_mentions(LINES("\xff\xfe\0\0x\0\0\0"), "not UTF-8");
    assert_mentions(LINES("x\0y\0"), "not UTF-8");
    assert_mentions(LINES("tea\ncake\0\n"), "at line 2, which holds a NUL");
    assert_mentions(LINES("\xff\xfe\0\0x\0\0\0"), "not UTF-8");
    assert_mentions(LINES("\xff\xfex\0y"), "not UTF-8");
}

TEST(json_may_come_from_a_windows_editor) {
    error err;
    json_t *root = text_file_read_json(WRITE("a.json", "\xff\xfe[\0\r\0\n\0]\0"), &err);
    assert_true(json_is_array(root));
    json_decref(root);
}

TEST(a_missing_file_differs_from_a_broken_one) {
    error err;
    assert_null(text_file_read_json("absent.json", &err));
    assert_int_equal(err.kind, ERR_NOT_FOUND);
    assert_null(text_file_read_json(WRITE("a.json", "{\n\n,}"), &err));
    assert_int_equal(err.kind, ERR_INVALID);
    assert_mentions(err.text, "a.json is not valid JSON: line 3");
}

static const char *complaint_about(const char *path) {
    static error err;
    assert_null(text_file_read_json(path, &err));
    return err.text;
}

#define COMPLAINT(literal) complaint_about(WRITE("a.json", literal))

TEST(common_slips_in_json_are_named) {
    assert_mentions(COMPLAINT("{\"a\": 1,\r\n}"), "remove the comma");
    assert_mentions(COMPLAINT("[1, ]"), "remove the comma");
    assert_mentions(COMPLAINT("{\n  // why\n}"), "no comments");
    assert_mentions(COMPLAINT("{\u00a0}"), "no-break space");
    assert_mentions(COMPLAINT("\n"), "it is empty");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_end_in_any_way),
        cmocka_unit_test(blank_lines_keep_their_place_and_trailing_blanks_go),
        cmocka_unit_test(a_byte_order_mark_gives_the_encoding),
        cmocka_unit_test(other_encodings_are_refused),
        cmocka_unit_test(json_may_come_from_a_windows_editor),
        cmocka_unit_test(common_slips_in_json_are_named),
        cmocka_unit_test(a_missing_file_differs_from_a_broken_one),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
