/* Numbers to and from JSON text, exactly, and several times faster than the C library. Floats are
 * passed as their bits, so that one routine serves all four float types. */
#pragma once

#include "base/tensor.h"

typedef struct float_layout {
    int fraction_bits, exponent_bits;
} float_layout;

static inline float_layout float_layout_of(datatype type) {
    switch (type) {
        case TYPE_FP16: return (float_layout){10, 5};
        case TYPE_BF16: return (float_layout){7, 8};
        case TYPE_FP32: return (float_layout){23, 8};
        default: return (float_layout){52, 11};
    }
}

static inline int float_bias(float_layout f) {
    return (1 << (f.exponent_bits - 1)) - 1;
}

static inline uint64_t float_sign(float_layout f) {
    return UINT64_C(1) << (f.fraction_bits + f.exponent_bits);
}

static inline uint64_t float_infinity(float_layout f) {
    return float_sign(f) - (UINT64_C(1) << f.fraction_bits);
}

static inline uint64_t float_nan(float_layout f) {
    return float_infinity(f) | UINT64_C(1) << (f.fraction_bits - 1);
}

/* Writers may scribble on NUMBER_ROOM bytes, and return the end of their text. */
enum { NUMBER_ROOM = 48, NUMBER_BLOCK = 64 };

char *number_write_unsigned(char *out, uint64_t value);
char *number_write_signed(char *out, int64_t value);
/* Nanoseconds as milliseconds, with three decimals. */
char *number_write_milliseconds(char *out, uint64_t duration);
/* The fewest digits that read back as the same value of `type`. JSON has no NaN or infinities, so
 * they become the strings "NaN", "Infinity" and "-Infinity". */
char *number_write_float(char *out, datatype type, uint64_t bits);
/* The same text, sooner, for up to NUMBER_BLOCK FP32 values. A comma follows each. */
char *number_write_floats(char *out, const uint32_t *bits, size_t count);

/* The reader looks up to NUMBER_PADDING bytes past the end of a number. */
enum { NUMBER_PADDING = 32 };

typedef enum number_status {
    NUMBER_OK,
    NUMBER_MALFORMED,
    NUMBER_OUT_OF_RANGE,
    NUMBER_NOT_WHOLE,
} number_status;

/* Reads a JSON number as a float type (rounded to nearest, ties to even) or as an integer type
 * (9.0 and 1e3 are whole). Moves `*text` past it unless it is malformed. */
number_status number_read(const char **text, datatype type, uint64_t *bits);
/* Quicker, for FP32. Reads numbers, each with the comma after it, up to one that is in any way
 * unusual. Returns how many. */
size_t number_read_plain_floats(const char **text, void *out, size_t most);
