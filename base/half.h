/* The two 16-bit float formats: IEEE half (FP16) and the top half of a float (BF16). */
#pragma once

#include <stdint.h>
#include <string.h>

static inline float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t float_to_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float fp16_to_float(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, rest = (uint32_t)(half & 0x7fff) << 13;
    if ((half & 0x7c00) == 0x7c00) return float_from_bits(sign | 0x7f800000 | rest);
    /* Multiplying moves the exponent's bias, and normalises a subnormal on the way. */
    return float_from_bits(sign | float_to_bits(float_from_bits(rest) * 0x1p112F));
}

/* Rounds to nearest, ties to even. */
static inline uint16_t fp16_from_float(float value) {
    uint32_t bits = float_to_bits(value), sign = bits >> 16 & 0x8000, rest = bits & 0x7fffffff;
    if (rest > 0x7f800000) return (uint16_t)(sign | 0x7e00);
    if (rest >= float_to_bits(0x1p16F)) return (uint16_t)(sign | 0x7c00);
    /* Floats near 0.5 are as far apart as subnormal halves, so the addition does the rounding. */
    if (rest < float_to_bits(0x1p-14F))
        return (uint16_t)(sign | (float_to_bits(float_from_bits(rest) + 0.5F) & 0x7ff));
    return (uint16_t)(sign | (rest - (112U << 23) + 0xfff + (rest >> 13 & 1)) >> 13);
}

static inline float bf16_to_float(uint16_t half) {
    return float_from_bits((uint32_t)half << 16);
}

static inline uint16_t bf16_from_float(float value) {
    uint32_t bits = float_to_bits(value);
    if ((bits & 0x7fffffff) > 0x7f800000) return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
