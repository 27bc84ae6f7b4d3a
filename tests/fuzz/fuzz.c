#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/json_read.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_one((bytes){(const char *)data, size});
    return 0;
}

void fuzz_fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

uint8_t take_byte(bytes *input) {
    if (input->size == 0) return 0;
    *input = bytes_after(*input, 1);
    return (uint8_t)input->data[-1];
}

static bytes take_until(bytes *input, bytes mark) {
    const char *found = memmem(input->data, input->size, mark.data, mark.size);
    bytes taken = {input->data, found ? (size_t)(found - input->data) : input->size};
    *input = bytes_after(*input, found ? taken.size + mark.size : taken.size);
    return taken;
}

bytes take_line(bytes *input) {
    return take_until(input, bytes_of("\n"));
}

bytes take_section(bytes *input) {
    return take_until(input, bytes_of("\n====\n"));
}

buffer copy_padded(bytes text, size_t padding) {
    buffer copy = {xcalloc(text.size + padding, 1), text.size, text.size + padding};
    if (text.size > 0) memcpy(copy.data, text.data, text.size);
    return copy;
}

char *copy_text(bytes text) {
    return copy_padded(text, 1).data;
}

bool lies_within(bytes part, bytes whole) {
    uintptr_t offset = (uintptr_t)part.data - (uintptr_t)whole.data;
    return offset <= whole.size && part.size <= whole.size - offset;
}

bool is_explained(const error *err) {
    return err->kind > ERR_NONE && err->kind < ERR_KIND_COUNT && *err->text;
}

bool is_json(bytes text) {
    buffer copy = copy_padded(text, JSON_PADDING);
    error err;
    json_reader r = json_reader_start(copy.data, copy.size, &err);
    bool ok = utf8_valid(text) && json_skip(&r) && json_reader_finish(&r);
    buffer_free(&copy);
    return ok;
}
