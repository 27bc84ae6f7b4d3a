#include "base/clock.h"
#include "config/setting.h"
#include "scratch.h"

typedef struct values {
    char *text;
    bool flag;
    unsigned mode;
    uint64_t count, size, time;
    number_list mean;
} values;

#define AT(field) offsetof(values, field)

static const setting table[] = {
    {"flag", SETTING_SWITCH, .at = AT(flag)},
    {"mode", SETTING_CHOICE, AT(mode), .choices = "auto|on|off"},
    {"count", SETTING_COUNT, AT(count), "4", .min = 1, .max = 100},
    {"max-size", SETTING_SIZE, .at = AT(size)},
    {"time", SETTING_SECONDS, AT(time), .min = MILLISECOND},
    {"mean", SETTING_NUMBERS, AT(mean), .max = 3},
    {"text", SETTING_TEXT, .at = AT(text)},
    {0},
};

static error err;

static values parse(const char *name, const char *text) {
    values v = {0};
    if (!setting_parse(setting_find(table, bytes_of(name)), text, &v, &err))
        fail_msg("%s", err.text);
    return v;
}

static const char *refusal(const char *name, const char *text) {
    assert_false(setting_parse(setting_find(table, bytes_of(name)), text, &(values){0}, &err));
    assert_int_equal(err.kind, ERR_INVALID);
    return err.text;
}

static const char *refusal_of_file(const char *json) {
    values v = {0};
    assert_false(settings_read_file(table, write_file("a.json", bytes_of(json)), &v, &err));
    settings_free(table, &v);
    return err.text;
}

TEST(sizes_take_decimal_and_binary_units) {
    assert_int_equal(parse("max-size", "1234").size, 1234);
    assert_int_equal(parse("max-size", "2k").size, 2000);
    assert_int_equal(parse("max-size", "2KiB").size, 2048);
    assert_int_equal(parse("max-size", "1.5 mib").size, 3 * MIB / 2);
    assert_int_equal(parse("max-size", "256 million").size, 256000000);
    assert_int_equal(parse("max-size", "8Gi").size, 8 * GIB);
    assert_int_equal(parse("max-size", "1e6").size, 1000000);
}

TEST(times_are_seconds_unless_they_say_otherwise) {
    assert_int_equal(parse("time", "30").time, 30 * SECOND);
    assert_int_equal(parse("time", ".25s").time, 250 * MILLISECOND);
    assert_int_equal(parse("time", "200ms").time, 200 * MILLISECOND);
    assert_int_equal(parse("time", "2m").time, 120 * SECOND);
    assert_int_equal(parse("time", "1h").time, 3600 * SECOND);
}

TEST(what_is_no_quantity_is_refused) {
    static const char *const wrong[] = {"", ".", "-1", "MiB", "nan", "inf", "5 cows", "5ms", " 5"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_mentions(refusal("max-size", wrong[i]), "is not a size");
    assert_mentions(refusal("time", "5MiB"), "is not a time");
    assert_mentions(refusal("count", "1.5"), "is not a whole number");
    assert_mentions(refusal("count", "1k"), "is not a whole number");
}

TEST(bounds_are_inclusive_and_stated) {
    assert_int_equal(parse("count", "1").count, 1);
    assert_int_equal(parse("count", "100").count, 100);
    assert_string_equal(refusal("count", "0"), "'0' is below the minimum, 1");
    assert_string_equal(refusal("count", "101"), "'101' is above the maximum, 100");
    assert_string_equal(refusal("time", "0"), "'0' is below the minimum, 0.001");
    assert_mentions(refusal("max-size", "18446744073709551617"), "above the maximum");
    assert_mentions(refusal("time", "1e999"), "above the maximum");
}

TEST(switches_and_choices_take_the_usual_words) {
    assert_true(parse("flag", "Yes").flag);
    assert_false(parse("flag", "0").flag);
    assert_mentions(refusal("flag", "maybe"), "true or false");
    assert_int_equal(parse("mode", "OFF").mode, 2);
    assert_int_equal(parse("mode", "true").mode, 1);
    assert_string_equal(refusal("mode", "o"), "'o' is not one of auto|on|off");
}

TEST(names_ignore_case_and_the_kind_of_dash) {
    assert_ptr_equal(setting_find(table, bytes_of("MAX_SIZE")), &table[3]);
    assert_null(setting_find(table, bytes_of("max")));
    assert_null(setting_find(table, bytes_of("max-sise")));
}

TEST(a_file_sets_what_it_names_and_nothing_else) {
    values v = {0};
    settings_set_fallbacks(table, &v);
    WRITE("a.json", "{\"flag\":true, \"count\":null, \"max_size\":\"1k\", \"time\":0.5,"
                    "\"mean\":[1,2,3.5], \"text\":\"words\"}");

    assert_true(settings_read_file(table, "a.json", &v, &err));

    assert_true(v.flag);
    assert_int_equal(v.count, 4);
    assert_int_equal(v.size, 1000);
    assert_int_equal(v.time, SECOND / 2);
    assert_true(v.mean.count == 3 && v.mean.values[2] == 3.5);
    assert_string_equal(v.text, "words");
    settings_free(table, &v);
}

TEST(an_error_in_a_file_says_where_it_is) {
    assert_string_equal(refusal_of_file("[1]"), "a.json: it must be a JSON object");
    assert_string_equal(refusal_of_file("{\"cuont\":1}"),
                        "a.json: unknown key 'cuont'; did you mean 'count'?");
    assert_string_equal(refusal_of_file("{\"text\":7}"), "a.json: 'text': it must be a string");
    assert_mentions(refusal_of_file("{\"mean\":[1,2,3,4]}"), "an array of 3");
    assert_mentions(refusal_of_file("{\"count\":1,\n\"count\":2}"), "line 2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_take_decimal_and_binary_units),
        cmocka_unit_test(times_are_seconds_unless_they_say_otherwise),
        cmocka_unit_test(what_is_no_quantity_is_refused),
        cmocka_unit_test(bounds_are_inclusive_and_stated),
        cmocka_unit_test(switches_and_choices_take_the_usual_words),
        cmocka_unit_test(names_ignore_case_and_the_kind_of_dash),
        cmocka_unit_test(a_file_sets_what_it_names_and_nothing_else),
        cmocka_unit_test(an_error_in_a_file_says_where_it_is),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
