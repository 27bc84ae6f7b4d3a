/* The JSON reader and its numbers, against jansson and the C library. The input is JSON text.
 *
 * What jansson takes, the reader takes, and skimming ends where skipping does. A string reads as
 * jansson reads it. A number reads as strtod() and strtof() read it. Both survive being written.
 * The vector reader of floats agrees with the portable one. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "base/json_read.h"
#include "base/json_write.h"
#include "base/text.h"
#include "fuzz.h"

/* Deeper than any request, and less deep than where either reader gives up. */
enum { SHALLOW = 32 };

static bool is_shallow(bytes text) {
    size_t brackets = 0;
    for (size_t i = 0; i < text.size; i++)
        brackets += text.data[i] == '[' || text.data[i] == '{';
    return brackets < SHALLOW;
}

static void check_structure(bytes input, bool is_valid) {
    buffer text = copy_padded(input, JSON_PADDING), twin = copy_padded(input, JSON_PADDING);
    error err = {0};
    json_reader skipper = json_reader_start(text.data, text.size, &err);
    json_reader skimmer = json_reader_start(twin.data, twin.size, &(error){0});
    bool skimmed = json_skim(&skimmer), skipped = json_skip(&skipper);
    REQUIRE(skimmer.at <= skimmer.end && skipper.at <= skipper.end);
    if (skipped && json_reader_finish(&skipper))
        REQUIRE(skimmed && json_reader_finish(&skimmer));
    else
        REQUIRE(is_explained(&err) && !(is_valid && is_shallow(input)));
    buffer_free(&text);
    buffer_free(&twin);
}

static bytes string_of(const json_t *value) {
    return (bytes){json_string_value(value), json_string_length(value)};
}

static json_t *load(bytes text) {
    return json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static void check_reading_string(bytes input, const json_t *expected) {
    buffer text = copy_padded(input, JSON_PADDING);
    error err;
    bytes string;
    json_reader r = json_reader_start(text.data, text.size, &err);
    bool ok = json_read_string(&r, "it", &string);
    if (ok) REQUIRE(lies_within(string, buffer_view(&text)));
    if (json_is_string(expected)) REQUIRE(ok && bytes_equal(string, string_of(expected)));
    buffer_free(&text);
}

static void check_writing_string(bytes string) {
    buffer text = {0};
    bool exact = json_put_string(&text, string);
    json_t *read = load(buffer_view(&text));
    REQUIRE(json_is_string(read) && exact == utf8_valid(string));
    REQUIRE(exact == bytes_equal(string_of(read), string));
    json_decref(read);
    buffer_free(&text);
}

static void check_against_library(const char *text, datatype type, number_status status,
                                  uint64_t bits) {
    uint64_t expected = 0;
    double value = type == TYPE_FP32 ? strtof(text, NULL) : strtod(text, NULL);
    tensor_store(type, &expected, 0, value);
    REQUIRE(isinf(value) ? status == NUMBER_OUT_OF_RANGE : status == NUMBER_OK && bits == expected);
}

static void check_round_trip(datatype type, uint64_t bits) {
    char text[NUMBER_ROOM + NUMBER_PADDING] = {0};
    *(datatype_is_float(type)    ? number_write_float(text, type, bits)
      : datatype_is_signed(type) ? number_write_signed(text, (int64_t)bits)
                                 : number_write_unsigned(text, bits)) = '\0';
    uint64_t again;
    REQUIRE(number_read(&(const char *){text}, type, &again) == NUMBER_OK && again == bits);
}

static void check_number(bytes input, datatype type) {
    buffer text = copy_padded(input, JSON_PADDING);
    const char *end = text.data;
    uint64_t bits = 0;
    number_status status = number_read(&end, type, &bits);
    if (status != NUMBER_MALFORMED) {
        text.data[end - text.data] = '\0';
        if (type == TYPE_FP32 || type == TYPE_FP64)
            check_against_library(text.data, type, status, bits);
        if (status == NUMBER_OK && datatype_is_integer(type))
            REQUIRE(strtold(text.data, NULL) ==
                    (datatype_is_signed(type) ? (long double)(int64_t)bits : (long double)bits));
        if (status == NUMBER_OK) check_round_trip(type, bits);
    }
    buffer_free(&text);
}

static void check_plain_floats(bytes input) {
    buffer text = copy_padded(input, JSON_PADDING);
    const char *end = text.data, *at = text.data;
    uint32_t quick[4];
    size_t count = number_read_plain_floats(&end, quick, COUNT_OF(quick));
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        REQUIRE(number_read(&at, TYPE_FP32, &bits) == NUMBER_OK && bits == quick[i] && *at == ',');
        at += at[1] == ' ' ? 2 : 1;
    }
    REQUIRE(at == end);
    buffer_free(&text);
}

void fuzz_one(bytes input) {
    json_t *expected = load(input);
    /* jansson takes a NUL for the end of a number or a word. */
    check_structure(input, expected && !memchr(input.data, '\0', input.size));
    check_reading_string(input, expected);
    check_writing_string(input);
    for (datatype type = TYPE_UINT8; type <= TYPE_FP64; type++)
        check_number(input, type);
    check_plain_floats(input);
    json_decref(expected);
}
