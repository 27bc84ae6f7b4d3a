#include "base/base64.h"

#include "unit.h"

static const char *decoded(const char *text) {
    static char out[64];
    size_t size;
    if (!base64_decode(bytes_of(text), out, &size)) return "(refused)";
    out[size] = '\0';
    return out;
}

TEST(every_usual_spelling_is_read) {
    assert_string_equal(decoded(""), "");
    assert_string_equal(decoded("Zm9vYg=="), "foob");
    assert_string_equal(decoded("Zm9v\r\nYmE"), "fooba");
    assert_string_equal(decoded("+/+/"), "\xfb\xff\xbf");
    assert_string_equal(decoded("-_-_"), "\xfb\xff\xbf");
}

TEST(anything_else_is_refused) {
    assert_string_equal(decoded("Zm9vY"), "(refused)");
    assert_string_equal(decoded("Zg==Zg=="), "(refused)");
    assert_string_equal(decoded("Zm9v!"), "(refused)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_usual_spelling_is_read),
        cmocka_unit_test(anything_else_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
