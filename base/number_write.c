/* Shortest digits by Raffaello Giulietti's Schubfach method. Tensor values are as good as random,
 * so the code selects where it could branch. */
#include "base/number.h"

#include "base/half.h"
#include "base/pow10.h"

#define ZEROS UINT64_C(0x3030303030303030)

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

/* The whole part of value * scale / 2^128, made odd if a fraction was lost. For a narrow float, the
 * upper half of the scale is enough. */
static ALWAYS_INLINE uint64_t scale_to_odd(uint64_t value, uint128 scale, bool narrow) {
    uint64_t upper = (uint64_t)(scale >> 64), lower = (uint64_t)scale;
    uint128 product = narrow ? (uint128)(upper + (lower != 0)) * value
                             : (uint128)upper * value + ((uint128)lower * value >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product >> (narrow ? 32 : 0) > 1);
}

static ALWAYS_INLINE decimal shortest(uint64_t magnitude, float_layout f) {
    uint64_t hidden = UINT64_C(1) << f.fraction_bits, fraction = magnitude & (hidden - 1);
    int biased = (int)(magnitude >> f.fraction_bits);
    uint64_t c = biased ? hidden | fraction : fraction;
    int q = MAX(biased, 1) - float_bias(f) - f.fraction_bits;

    /* Choose k so that the interval which rounds to c * 2^q holds at least one multiple of 10^k
     * and at most one of 10^(k+1). Below a power of two, the interval is half as deep. */
    bool lopsided = fraction == 0 && biased > 1;
    int k = (q * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    int shift = q + pow10_exponent(-k) + 1;
    uint128 scale = pow10_significand(-k);
    bool narrow = f.fraction_bits <= 23;

    /* In quarters of 10^k. An odd c does not own the ends of its interval. */
    uint64_t low = scale_to_odd((4 * c - 2 + lopsided) << shift, scale, narrow) + (c & 1);
    uint64_t value = scale_to_odd(4 * c << shift, scale, narrow);
    uint64_t high = scale_to_odd((4 * c + 2) << shift, scale, narrow) - (c & 1);

    uint64_t units = value / 4, tens = units / 10 * 10;
    bool ten_below = low <= 4 * tens, ten_above = 4 * tens + 40 <= high;
    bool unit_below = low <= 4 * units, unit_above = 4 * units + 4 <= high;
    bool nearer_above = (value & 3) + (units & 1) > 2;

    uint64_t by_tens = tens + UINT64_C(10) * ten_above;
    uint64_t by_units = units + (unit_above & (!unit_below | nearer_above));
    uint64_t use_tens = -(uint64_t)((units >= 10) & (ten_below != ten_above));
    return (decimal){(by_tens & use_tens) | (by_units & ~use_tens), k};
}

/* The eight digits of a number below 10^8, one to a byte, in the order of text. */
static ALWAYS_INLINE uint64_t spread_digits(uint64_t value) {
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

static ALWAYS_INLINE int count_digits(uint64_t value) {
    int guess = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return guess + ((value | 1) >= pow10_exact[guess]);
}

enum { DIGIT_ROOM = 24 };

/* A number's digits, right-aligned in the first half; zeros fill the rest. Copying a fixed
 * DIGIT_ROOM bytes from anywhere in the number is then safe, and cheaper than copying exactly. */
typedef struct digit_text {
    uint64_t words[2 * DIGIT_ROOM / 8];
    int count, significant; /* with and without trailing zeros */
} digit_text;

static ALWAYS_INLINE const char *spell(uint64_t value, digit_text *out) {
    const uint64_t group = 100000000;
    uint64_t upper = value / group, last = spread_digits(value % group), middle, first = 0;
    if (upper < 10) {
        middle = upper << 56;
    } else {
        middle = spread_digits(upper % group);
        first = spread_digits(upper / group);
    }
    int trailing = last     ? __builtin_clzll(last) / 8
                   : middle ? __builtin_clzll(middle) / 8 + 8
                            : __builtin_clzll(first | 1) / 8 + 16;
    int count = count_digits(value);
    *out = (digit_text){{first + ZEROS, middle + ZEROS, last + ZEROS, ZEROS, ZEROS, ZEROS},
                        count,
                        count - trailing};
    return (const char *)out->words + DIGIT_ROOM - count;
}

char *number_write_unsigned(char *out, uint64_t value) {
    digit_text text;
    memcpy(out, spell(value, &text), DIGIT_ROOM);
    return out + text.count;
}

char *number_write_milliseconds(char *out, uint64_t duration) {
    uint64_t microseconds = duration / 1000;
    char *point = number_write_unsigned(out, microseconds / 1000);
    /* The leading 1 keeps the zeros after it, and then makes way for the point. */
    char *end = number_write_unsigned(point, 1000 + microseconds % 1000);
    *point = '.';
    return end;
}

char *number_write_signed(char *out, int64_t value) {
    *out = '-';
    return number_write_unsigned(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Laid out as Python does. A whole number keeps its ".0", or readers would make it an integer. */
static char *write_decimal(char *out, decimal d) {
    digit_text text;
    const char *digits = spell(d.digits, &text);
    int point = text.count + d.exponent;

    if (point > -4 && point <= 0) {
        memcpy(out, "0.000000", 8);
        memcpy(out + 2 - point, digits, DIGIT_ROOM);
        return out + 2 - point + text.significant;
    }
    bool plain = point > 0 && point <= 16;
    int whole = plain ? point : 1;
    memcpy(out, digits, 16);
    memcpy(out + whole + 1, digits + whole, 16);
    out[whole] = '.';
    if (plain) return out + MAX(text.significant, point + 1) + 1;

    out += text.significant + (text.significant > 1);
    *out++ = 'e';
    return number_write_signed(out, point - 1);
}

/* A narrow float's nine digits at most, from 0.0001 to 9999999, which is nearly all that a tensor
 * holds. They stay in registers: reading back text that has just been stored stalls the CPU. */
typedef struct short_decimal {
    uint32_t digits; /* padded with zeros to nine; 0 if it is some other number */
    int point;
} short_decimal;

static ALWAYS_INLINE short_decimal shorten(decimal d) {
    int count = count_digits(d.digits), point = count + d.exponent;
    bool fits = point > -4 && point < 8;
    return (short_decimal){fits ? (uint32_t)(d.digits * pow10_exact[9 - count]) : 0, point};
}

static ALWAYS_INLINE char *write_short_decimal(char *out, short_decimal d) {
    uint64_t rest = spread_digits(d.digits % 100000000), text = rest + ZEROS;
    int significant = 1 + (rest != 0) * (8 - __builtin_clzll(rest | 1) / 8);
    int leading = MAX(1 - d.point, 0), whole = MAX(d.point, 1), skip = leading + (leading > 0);

    /* The digits go down as if no point stood among them, and then again after the point. */
    memcpy(out, "0.000000", 8);
    out[skip] = (char)('0' + d.digits / 100000000);
    memcpy(out + skip + 1, &text, 8);
    memcpy(out + (leading ? 16 : whole + 1), &(uint64_t){text >> 8 * (whole - 1)}, 8);
    out[whole] = '.';
    return out + MAX(leading + significant, whole + 1) + 1;
}

char *number_write_float(char *out, datatype type, uint64_t bits) {
    float_layout f = float_layout_of(type);
    uint64_t magnitude = bits & (float_sign(f) - 1);
    bool negative = bits & float_sign(f);
    if (magnitude > float_infinity(f)) return stpcpy(out, "\"NaN\"");
    if (magnitude == float_infinity(f))
        return stpcpy(out, negative ? "\"-Infinity\"" : "\"Infinity\"");

    *out = '-';
    out += negative;
    /* Most clients read a double and narrow it. For this one float, rounding the shortest digits
     * twice like that lands on its neighbour. */
    if (type == TYPE_FP32 && magnitude == float_to_bits(7.038531e-26F))
        return stpcpy(out, "7.0385307e-26");
    return magnitude ? write_decimal(out, shortest(magnitude, f)) : stpcpy(out, "0.0");
}

/* One number is a long chain of multiplications. Cut in two, the chains of several overlap. */
char *number_write_floats(char *out, const uint32_t *bits, size_t count) {
    short_decimal found[NUMBER_BLOCK];
    for (size_t i = 0; i < count; i++) {
        uint32_t magnitude = bits[i] & 0x7fffffff;
        found[i] = magnitude >= float_to_bits(1e-5F) && magnitude <= float_to_bits(1e8F)
                       ? shorten(shortest(magnitude, float_layout_of(TYPE_FP32)))
                       : (short_decimal){0};
    }
    for (size_t i = 0; i < count; i++) {
        *out = '-';
        out = found[i].digits ? write_short_decimal(out + (bits[i] >> 31), found[i])
                              : number_write_float(out, TYPE_FP32, bits[i]);
        *out++ = ',';
    }
    return out;
}
