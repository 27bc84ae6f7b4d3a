/* Nearly all tensor data is floats such as -0.12345678901234567, one after another. Sixteen
 * decimals fix such a value between two doubles, and if both round to one float, that is the
 * answer. No branch depends on a number's length, which would be guessed wrongly half the time. */
#include "base/number.h"

#ifdef __x86_64__
#include <emmintrin.h>

enum { MOST_WHOLE_DIGITS = 15, KEPT_DECIMALS = 16 };

/* Far more than the arithmetic below can be out by. */
#define MARGIN 0x1p-48

static ALWAYS_INLINE __m128i load_digits(const char *at) {
    return _mm_sub_epi8(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8('0'));
}

/* A bit for each byte that is over 9. */
static ALWAYS_INLINE uint64_t others_in(__m128i digits) {
    return (uint64_t)_mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(0x7f - 9)));
}

static ALWAYS_INLINE __m128i keep_first(__m128i digits, int count) {
    __m128i places = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return _mm_and_si128(digits, _mm_cmplt_epi8(places, _mm_set1_epi8((char)count)));
}

static ALWAYS_INLINE int64_t value_of(__m128i digits) {
    __m128i twos = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)), 8);
    __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
    __m128i eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
    int64_t both = _mm_cvtsi128_si64(eights);
    return (both & UINT32_MAX) * 100000000 + (both >> 32);
}

/* Returns the end of the number, or NULL if it is not of that kind. */
static ALWAYS_INLINE const char *read_plain(const char *at, float *out) {
    static const double dropped[] = {0, 1e-16};
    static const float signs[] = {1, -1};
    bool negative = *at == '-';
    const char *first = at += negative;
    int64_t whole = 0;
    for (; *at >= '0' && *at <= '9' && at - first < MOST_WHOLE_DIGITS; at++)
        whole = whole * 10 + (*at - '0');
    if (*at != '.' || (at - first != 1 && (at == first || *first == '0'))) return NULL;

    __m128i decimals = load_digits(++at), more = load_digits(at + KEPT_DECIMALS);
    int count = __builtin_ctzll(others_in(decimals) | others_in(more) << 16 | UINT64_C(1) << 32);
    double least = (double)whole + (double)value_of(keep_first(decimals, count)) * 1e-16;
    double most = least + dropped[count > KEPT_DECIMALS];
    float value = (float)(least * (1 - MARGIN));
    if (count == 0 || value != (float)(most * (1 + MARGIN))) return NULL;
    *out = value * signs[negative];
    return at + count;
}
#else
/* number_read() does it all. */
static const char *read_plain(const char *at, float *out) {
    (void)at, (void)out;
    return NULL;
}
#endif

size_t number_read_plain_floats(const char **text, void *out, size_t most) {
    const char *at = *text, *end;
    size_t count = 0;
    for (float value; count < most && (end = read_plain(at, &value)) && *end == ','; count++) {
        memcpy((char *)out + count * sizeof value, &value, sizeof value);
        at = end + 1;
        if (*at == ' ') at++;
    }
    *text = at;
    return count;
}
