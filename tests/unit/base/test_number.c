/* The C library is the judge. INFERD_EVERY_FLOAT=1 checks all 2^32 floats, in some minutes. */
#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/half.h"
#include "unit.h"

static uint64_t next_random(void) {
    static uint64_t seed = 88172645463325252;
    seed ^= seed << 13;
    seed ^= seed >> 7;
    return seed ^= seed << 17;
}

static const char *written(datatype type, uint64_t bits) {
    static char text[NUMBER_ROOM];
    *number_write_float(text, type, bits) = '\0';
    return text;
}

static number_status try_read(const char *text, datatype type, uint64_t *bits) {
    char padded[256] = {0};
    const char *at = memcpy(padded, text, strlen(text) + 1);
    number_status status = number_read(&at, type, bits);
    return status == NUMBER_OK && *at ? NUMBER_MALFORMED : status;
}

static uint64_t read_as(const char *text, datatype type) {
    uint64_t bits = 0;
    if (try_read(text, type, &bits) != NUMBER_OK) fail_msg("%s was refused", text);
    return bits;
}

static uint64_t double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static int significant_digits(const char *text) {
    int count = 0, last = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        if (*text > '0') last = count;
    }
    return last;
}

static void check_shortest(datatype type, uint64_t bits, double value) {
    const char *text = written(type, bits);
    assert_int_equal(read_as(text, type), bits);
    int digits = significant_digits(text);
    if (digits <= 1) return;

    char shorter[64];
    uint64_t other;
    snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
    if (try_read(shorter, type, &other) == NUMBER_OK && other == bits)
        fail_msg("%s is shorter than %s", shorter, text);
}

/* Whether the quick reader took it. */
static bool check_plain(const char *text) {
    char padded[256] = {0};
    const char *at = padded, *end = stpcpy(stpcpy(padded, text), ", ");
    uint32_t bits;
    if (number_read_plain_floats(&at, &bits, 2) == 0) return false;
    assert_ptr_equal(at, end);
    if (bits != float_to_bits(strtof(text, NULL))) fail_msg("%s was misread", text);
    return true;
}

TEST(plain_floats_agree_with_strtof) {
    enum { COUNT = 200000 };
    size_t taken = 0;
#ifndef __x86_64__
    skip();
#endif
    for (size_t i = 0; i < COUNT; i++) {
        char text[128];
        float value = ldexpf((float)(int32_t)next_random(), (int)(next_random() % 80) - 60);
        double tie = ((double)value + nextafterf(value, INFINITY)) / 2;
        int decimals = 1 + (int)(next_random() % 26);
        snprintf(text, sizeof text, "%.*f", decimals, value);
        taken += check_plain(text);
        snprintf(text, sizeof text, "%.*f", decimals, tie);
        check_plain(text);
    }
    assert_true(taken > COUNT * 3 / 4);
    assert_true(check_plain("-0.0"));

    const char *const others[] = {"1",     "1.",  ".5",   "-.5",   "01.5",      "-",
                                  "1.5e3", "1.x", "1.5 ", "1.5.5", "16777217.0"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(check_plain(others[i]));
}

TEST(floats_are_laid_out_as_python_does) {
    static const struct {
        float value;
        const char *text;
    } cases[] = {
        {0.1F, "0.1"},
        {1, "1.0"},
        {-0.0F, "-0.0"},
        {765432.5F, "765432.5"},
        {1e-4F, "0.0001"},
        {1e-5F, "1e-5"},
        {1e15F, "1000000000000000.0"},
        {1e16F, "1e16"},
        {3.4028235e38F, "3.4028235e38"},
        {1e-45F, "1e-45"},
        {NAN, "\"NaN\""},
        {-INFINITY, "\"-Infinity\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(written(TYPE_FP32, float_to_bits(cases[i].value)), cases[i].text);
    assert_string_equal(written(TYPE_FP64, 1), "5e-324");
    assert_string_equal(written(TYPE_FP64, double_bits(0.1 + 0.2)), "0.30000000000000004");
    assert_string_equal(written(TYPE_FP16, fp16_from_float(0.1F)), "0.1");
}

TEST(every_half_round_trips_in_the_fewest_digits) {
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        float fp16 = fp16_to_float((uint16_t)bits), bf16 = bf16_to_float((uint16_t)bits);
        if (isfinite(fp16)) {
            check_shortest(TYPE_FP16, bits, fp16);
            assert_int_equal(fp16_from_float(strtof(written(TYPE_FP16, bits), NULL)), bits);
        }
        if (isfinite(bf16)) {
            assert_int_equal(read_as(written(TYPE_BF16, bits), TYPE_BF16), bits);
            assert_int_equal(bf16_from_float(strtof(written(TYPE_BF16, bits), NULL)), bits);
        }
    }
}

static void check_float(uint32_t bits) {
    if (!isfinite(float_from_bits(bits))) return;
    const char *text = written(TYPE_FP32, bits);
    if (read_as(text, TYPE_FP32) != bits || float_to_bits((float)strtod(text, NULL)) != bits)
        fail_msg("%s does not read back as %#x", text, bits);

    char block[NUMBER_ROOM];
    number_write_floats(block, &bits, 1)[-1] = '\0';
    if (strcmp(block, text) != 0) fail_msg("%s is %s in a block", text, block);
}

TEST(floats_round_trip_even_through_a_double) {
    uint64_t step = getenv("INFERD_EVERY_FLOAT") ? 1 : 10007;
    for (uint64_t bits = 0; bits <= UINT32_MAX; bits += step)
        check_float((uint32_t)bits);
    check_float(float_to_bits(7.038531e-26F));
    check_float(float_to_bits(-7.038531e-26F));
}

TEST(a_block_of_floats_reads_as_they_do_one_by_one) {
    for (size_t round = 0; round < 2000; round++) {
        size_t count = 1 + round % NUMBER_BLOCK;
        uint32_t bits[NUMBER_BLOCK];
        char expected[NUMBER_BLOCK * NUMBER_ROOM], block[sizeof expected], *end = expected;
        for (size_t i = 0; i < count; i++) {
            bits[i] = (uint32_t)next_random();
            /* Zeros, infinities and powers of two take other paths. */
            if (next_random() % 4 == 0) bits[i] &= 0xff800000;
            end = stpcpy(stpcpy(end, written(TYPE_FP32, bits[i])), ",");
        }
        *number_write_floats(block, bits, count) = '\0';
        assert_string_equal(block, expected);
    }
}

TEST(floats_and_doubles_take_the_fewest_digits) {
    for (int i = 0; i < 100000; i++) {
        uint64_t bits = i < 2047 ? (uint64_t)i << 52 : next_random();
        double wide;
        memcpy(&wide, &bits, sizeof wide);
        if (isfinite(wide)) {
            check_shortest(TYPE_FP64, bits, wide);
            assert_int_equal(double_bits(strtod(written(TYPE_FP64, bits), NULL)), bits);
        }
        float narrow = float_from_bits(i < 255 ? (uint32_t)i << 23 : (uint32_t)bits);
        if (isfinite(narrow)) check_shortest(TYPE_FP32, float_to_bits(narrow), narrow);
    }
}

static void check_like_the_c_library(const char *text) {
    uint64_t bits;
    if (isfinite(strtof(text, NULL)))
        assert_int_equal(read_as(text, TYPE_FP32), float_to_bits(strtof(text, NULL)));
    else
        assert_int_equal(try_read(text, TYPE_FP32, &bits), NUMBER_OUT_OF_RANGE);
    if (isfinite(strtod(text, NULL)))
        assert_int_equal(read_as(text, TYPE_FP64), double_bits(strtod(text, NULL)));
    else
        assert_int_equal(try_read(text, TYPE_FP64, &bits), NUMBER_OUT_OF_RANGE);
}

TEST(any_digits_round_correctly) {
    char text[200];
    for (int i = 0; i < 200000; i++) {
        int size =
            snprintf(text, sizeof text, "%d.", (int)(next_random() % 2 * (next_random() % 999)));
        for (uint64_t digits = 1 + next_random() % 30; digits > 0; digits--)
            text[size++] = (char)('0' + next_random() % 10);
        int reach = i % 2 ? 50 : 350;
        snprintf(text + size, 16, "e%d", (int)(next_random() % (2 * (uint64_t)reach)) - reach);
        check_like_the_c_library(text);
    }
}

TEST(ties_and_near_ties_round_correctly) {
    char text[200];
    for (int i = 0; i < 50000; i++) {
        uint32_t bits = (uint32_t)(next_random() % 0x7f7fffff);
        double tie = ((double)float_from_bits(bits) + float_from_bits(bits + 1)) / 2;
        snprintf(text, sizeof text, "%.*e", i % 2 ? 120 : 15 + i % 10, tie);
        check_like_the_c_library(text);
    }
    check_like_the_c_library("9007199254740993");
    check_like_the_c_library("2.4703282292062328e-324");
    check_like_the_c_library("1e-99999999999999999999999");
    assert_true(fp16_to_float((uint16_t)read_as("2049", TYPE_FP16)) == 2048);
    assert_true(fp16_to_float((uint16_t)read_as("2051", TYPE_FP16)) == 2052);
    assert_true(fp16_to_float((uint16_t)read_as("2049.0000000000000000001", TYPE_FP16)) == 2050);
}

TEST(integers_are_exact) {
    assert_int_equal(read_as("18446744073709551615", TYPE_UINT64), UINT64_MAX);
    assert_int_equal(read_as("-9223372036854775808", TYPE_INT64), (uint64_t)INT64_MIN);
    assert_int_equal(read_as("9007199254740993.000000000", TYPE_INT64), 9007199254740993);
    assert_int_equal(read_as("1.5e1", TYPE_UINT8), 15);
    assert_int_equal(read_as("-0.0", TYPE_UINT8), 0);

    char text[NUMBER_ROOM], expected[NUMBER_ROOM];
    for (int i = 0; i < 10000; i++) {
        int64_t value = i ? (int64_t)next_random() >> i % 64 : INT64_MIN;
        *number_write_signed(text, value) = '\0';
        snprintf(expected, sizeof expected, "%lld", (long long)value);
        assert_string_equal(text, expected);
    }
}

TEST(what_does_not_fit_is_refused) {
    static const struct {
        const char *text;
        datatype type;
        number_status status;
    } cases[] = {
        {"256", TYPE_UINT8, NUMBER_OUT_OF_RANGE},
        {"-1", TYPE_UINT64, NUMBER_OUT_OF_RANGE},
        {"128", TYPE_INT8, NUMBER_OUT_OF_RANGE},
        {"-129", TYPE_INT8, NUMBER_OUT_OF_RANGE},
        {"18446744073709551616", TYPE_UINT64, NUMBER_OUT_OF_RANGE},
        {"1e999999999999999999999", TYPE_INT32, NUMBER_OUT_OF_RANGE},
        {"65520", TYPE_FP16, NUMBER_OUT_OF_RANGE},
        {"1.5", TYPE_INT32, NUMBER_NOT_WHOLE},
        {"1.00000000000000000000001", TYPE_INT32, NUMBER_NOT_WHOLE},
        {"01", TYPE_INT32, NUMBER_MALFORMED},
        {"1.", TYPE_FP32, NUMBER_MALFORMED},
        {".5", TYPE_FP32, NUMBER_MALFORMED},
        {"+1", TYPE_FP32, NUMBER_MALFORMED},
        {"1e", TYPE_FP32, NUMBER_MALFORMED},
        {"-", TYPE_FP32, NUMBER_MALFORMED},
    };
    uint64_t bits;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (try_read(cases[i].text, cases[i].type, &bits) != cases[i].status)
            fail_msg("wrong verdict on %s", cases[i].text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_floats_agree_with_strtof),
        cmocka_unit_test(floats_are_laid_out_as_python_does),
        cmocka_unit_test(every_half_round_trips_in_the_fewest_digits),
        cmocka_unit_test(floats_round_trip_even_through_a_double),
        cmocka_unit_test(a_block_of_floats_reads_as_they_do_one_by_one),
        cmocka_unit_test(floats_and_doubles_take_the_fewest_digits),
        cmocka_unit_test(any_digits_round_correctly),
        cmocka_unit_test(ties_and_near_ties_round_correctly),
        cmocka_unit_test(integers_are_exact),
        cmocka_unit_test(what_does_not_fit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
