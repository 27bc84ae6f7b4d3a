#include "server/http/multipart.h"

#include "unit.h"

/* The parts as "name=data;" or "name@data;" for a file, or the error. */
static const char *parts_of(const char *content_type, const char *body) {
    static error result;
    multipart form;
    form_part part;
    buffer out = {0};
    bool ok = multipart_open(&form, content_type, bytes_of(body), &result);
    while (ok && multipart_has_more(&form) && (ok = multipart_next(&form, &part, &result)))
        buffer_printf(&out, "%.*s%c%.*s;", BYTES_ARG(part.name), part.is_file ? '@' : '=',
                      BYTES_ARG(part.data));
    if (ok) error_format(&result, ERR_NONE, "%s", buffer_text(&out));
    buffer_free(&out);
    return result.text;
}

#define FIELD "--x\r\nContent-Disposition: form-data; name=\"top\"\r\n\r\n3\r\n"
#define FILE_HEAD "--x\r\ncontent-disposition: form-data; filename=\"a;name=b\"; name=f\r\n\r\n"

TEST(fields_and_files_are_told_apart) {
    assert_string_equal(parts_of("multipart/form-data; boundary=x",
                                 FIELD FILE_HEAD "one\r\n--y\r\r\n--x--\r\nepilogue"),
                        "top=3;f@one\r\n--y\r;");
}

TEST(the_boundary_may_be_quoted_or_followed) {
    assert_string_equal(parts_of("Multipart/Form-Data; Boundary=\"x\"", FIELD "--x--"), "top=3;");
    assert_string_equal(parts_of("multipart/form-data; boundary=x; charset=utf-8", FIELD "--x--"),
                        "top=3;");
}

TEST(bare_line_feeds_and_empty_parts_are_read) {
    assert_string_equal(
        parts_of("multipart/form-data; boundary=x", "preamble\n--x\n\ndata\r\n--x--"), "=data\r;");
    assert_string_equal(parts_of("multipart/form-data; boundary=x", FILE_HEAD "\r\n--x--"), "f@;");
}

TEST(what_is_missing_is_named) {
    assert_mentions(parts_of("multipart/form-data", FIELD "--x--"), "no valid boundary");
    assert_mentions(parts_of("multipart/form-data; boundary=z", FIELD "--x--"), "lacks");
    assert_mentions(parts_of("multipart/form-data; boundary=x", FIELD FILE_HEAD "cut"), "early");
    assert_mentions(parts_of("multipart/form-data; boundary=x", FIELD "--x"), "early");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_and_files_are_told_apart),
        cmocka_unit_test(the_boundary_may_be_quoted_or_followed),
        cmocka_unit_test(bare_line_feeds_and_empty_parts_are_read),
        cmocka_unit_test(what_is_missing_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
