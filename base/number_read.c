/* One 64-bit multiplication gives a float's leading bits to within a few units, as in the
 * Eisel-Lemire method. That settles the rounding unless the value is nearly a tie; only then is the
 * C library asked. */
#include "base/number.h"

#include <fenv.h>
#include <stdlib.h>

#include "base/pow10.h"

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int64_t exponent;
    bool negative;
    bool truncated; /* digits that were not zero did not fit */
} decimal;

static ALWAYS_INLINE bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Adds a run of digits to `*value`, eight at a time. It wraps past nineteen of them. */
static ALWAYS_INLINE const char *take_digits(const char *at, uint64_t *value) {
    for (;;) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word ^= 0x3030303030303030;
        uint64_t others = (word | (word + 0x7676767676767676)) & 0x8080808080808080;
        int count = others ? __builtin_ctzll(others) / 8 : 8;

        word = word << (32 - 4 * count) << (32 - 4 * count);
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
        word = (word * 10000 + (word >> 32)) & 0xffffffff;
        *value = *value * pow10_exact[count] + word;
        if (others) return at + count;
        at += 8;
    }
}

/* Starts again on digits that may have wrapped, and keeps those that fit. */
static void take_long_digits(const char *at, const char *end, decimal *d) {
    bool full = false;
    for (d->digits = 0; at < end; at++) {
        if (*at == '.') continue;
        uint128 longer = (uint128)d->digits * 10 + (unsigned)(*at - '0');
        full |= longer > UINT64_MAX;
        if (!full) d->digits = (uint64_t)longer;
        d->exponent += full;
        d->truncated |= full && *at != '0';
    }
}

static ALWAYS_INLINE const char *take_exponent(const char *at, decimal *d) {
    bool negative = *at == '-';
    at += negative || *at == '+';
    if (!is_digit(*at)) return NULL;
    int64_t value = 0;
    for (; is_digit(*at); at++)
        if (value < INT64_MAX / 100) value = value * 10 + (*at - '0');
    d->exponent += negative ? -value : value;
    return at;
}

/* Returns the end of the number, or NULL if JSON does not allow it. */
static ALWAYS_INLINE const char *scan(const char *at, decimal *d) {
    *d = (decimal){.negative = *at == '-'};
    at += d->negative;

    const char *first = at;
    for (; is_digit(*at); at++)
        d->digits = d->digits * 10 + (unsigned)(*at - '0');
    ptrdiff_t count = at - first;
    if (count != 1 && (count == 0 || *first == '0')) return NULL;

    if (*at == '.') {
        const char *fraction = at + 1;
        at = take_digits(fraction, &d->digits);
        if (at == fraction) return NULL;
        d->exponent = fraction - at;
        count += at - fraction;
    }
    if (count > 19) {
        for (; *first == '0' || *first == '.'; first++)
            count -= *first == '0';
        if (count > 19) take_long_digits(first, at, d);
    }
    return (*at | 0x20) == 'e' ? take_exponent(at + 1, d) : at;
}

/* Rounds significand * 2^(exponent - 63), whose top bit is set. Returns false if an error of
 * `doubt` in the significand could change the result. */
static ALWAYS_INLINE bool round_to(float_layout f, uint64_t significand, int exponent,
                                   uint64_t doubt, uint64_t *bits) {
    int biased = exponent + float_bias(f);
    if (biased < 1) {
        int shift = 1 - biased;
        significand = shift < 64 ? significand >> shift | (significand << (64 - shift) != 0) : 1;
        biased = 1;
    }
    int dropped = 63 - f.fraction_bits;
    uint64_t half = UINT64_C(1) << (dropped - 1);
    uint64_t kept = significand >> dropped, rest = significand & (2 * half - 1);

    /* The leading one of `kept`, and any carry out of it, lands in the exponent. */
    *bits = ((uint64_t)(biased - 1) << f.fraction_bits) + kept + (rest + (kept & 1) > half);
    return rest - half + doubt > 2 * doubt;
}

static uint64_t strtod_bits(const char *text, int direction) {
    fesetround(direction);
    double value = strtod(text, NULL);
    fesetround(FE_TONEAREST);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

__attribute__((cold)) static uint64_t settle_tie(const char *digits, float_layout f) {
    if (f.fraction_bits == 52) return strtod_bits(digits, FE_TONEAREST);

    /* The nearest double may be the tie itself. The one below, and whether it is exact, is not. */
    uint64_t below = strtod_bits(digits, FE_DOWNWARD), bits;
    bool inexact = below != strtod_bits(digits, FE_UPWARD);
    round_to(f, UINT64_C(1) << 63 | below << 11 | inexact, (int)(below >> 52) - 1023, 0, &bits);
    return bits;
}

static ALWAYS_INLINE number_status to_float(const decimal *d, const char *text, float_layout f,
                                            uint64_t *bits) {
    uint64_t magnitude = 0;
    if (d->digits != 0 && d->exponent >= POW10_MIN) {
        if (d->exponent > POW10_MAX) return NUMBER_OUT_OF_RANGE;
        int k = (int)d->exponent, zeros = __builtin_clzll(d->digits);
        uint64_t product = (uint64_t)((pow10_significand(k) >> 64) * (d->digits << zeros) >> 64);
        int spare = !(product >> 63);
        int exponent = pow10_exponent(k) + 64 - zeros - spare;
        if (!round_to(f, product << spare, exponent, d->truncated ? 64 : 4, &magnitude))
            magnitude = settle_tie(text + d->negative, f);
    }
    *bits = magnitude | float_sign(f) * d->negative;
    return magnitude < float_infinity(f) ? NUMBER_OK : NUMBER_OUT_OF_RANGE;
}

static number_status to_integer(decimal d, datatype type, uint64_t *bits) {
    for (; d.digits != 0 && d.exponent < 0; d.exponent++, d.digits /= 10)
        if (d.digits % 10 != 0) return NUMBER_NOT_WHOLE;
    for (; d.digits != 0 && d.exponent > 0; d.exponent--)
        if (__builtin_mul_overflow(d.digits, 10, &d.digits)) return NUMBER_OUT_OF_RANGE;

    uint64_t limit = UINT64_MAX >> (64 - 8 * datatype_width(type));
    if (datatype_is_signed(type))
        limit = limit / 2 + d.negative;
    else if (d.negative)
        limit = 0;
    if (d.digits > limit || (d.truncated && d.digits > UINT64_MAX - 10)) return NUMBER_OUT_OF_RANGE;
    *bits = d.negative ? -d.digits : d.digits;
    return d.truncated ? NUMBER_NOT_WHOLE : NUMBER_OK;
}

number_status number_read(const char **text, datatype type, uint64_t *bits) {
    decimal d;
    const char *start = *text, *end = scan(start, &d);
    if (!end) return NUMBER_MALFORMED;
    *text = end;
    /* The commonest type gets a copy with its layout folded in. */
    if (type == TYPE_FP32) return to_float(&d, start, float_layout_of(TYPE_FP32), bits);
    if (datatype_is_float(type)) return to_float(&d, start, float_layout_of(type), bits);
    return to_integer(d, type, bits);
}
