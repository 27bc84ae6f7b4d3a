/* Appends JSON values to a buffer. The punctuation between them is the caller's. */
#pragma once

#include "base/tensor.h"

/* The most that one byte of a string can become. */
enum { LONGEST_ESCAPE = 6 };

/* Bytes that are not UTF-8 become U+FFFD, and the result is then false. */
bool json_put_string(buffer *out, bytes text);

/* The same without the quotes. It is also how text is made safe for a line of the log. */
bool json_put_escaped(buffer *out, bytes text, bool escape_quotes);

/* Ends an array or an object whose every member was followed by a comma. */
static inline void json_close(buffer *out, char bracket) {
    out->size -= out->data[out->size - 1] == ',';
    buffer_putc(out, bracket);
}

void json_put_unsigned(buffer *out, uint64_t value);
void json_put_float(buffer *out, float value);
/* As an array, and the room that it needs. */
void json_put_floats(buffer *out, const float *values, size_t count);
size_t json_floats_most(size_t count);
void json_put_shape(buffer *out, const shape *s);

/* Element `index` of any type but BYTES. */
void json_put_element(buffer *out, const tensor *t, size_t index);

/* All elements, as a flat array. False if a BYTES element is not UTF-8. */
bool json_put_data(buffer *out, const tensor *t);

/* With this much room, json_put_data() does not grow its buffer. */
size_t json_data_most(const tensor *t);

/* The members "datatype":...,"shape":... */
void json_put_form(buffer *out, datatype type, const shape *s);
