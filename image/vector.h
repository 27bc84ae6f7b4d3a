/* Arithmetic on bytes, in forms that the compiler turns into vector code. */
#pragma once

#include "base/util.h"
#include "base/vectorised.h"

/* Rounds a * b / 255, for bytes. Every step fits 16 bits, so a vector holds many. */
static inline uint8_t multiply_bytes(uint8_t a, uint8_t b) {
    uint16_t product = (uint16_t)(a * b + 128);
    return (uint8_t)((uint16_t)(product + (product >> 8)) >> 8);
}

/* ITU-R 601, in the fixed point that Pillow uses. */
static inline uint8_t luma_of(uint32_t pixel) {
    uint32_t red = pixel & 255, green = pixel >> 8 & 255, blue = pixel >> 16 & 255;
    return (uint8_t)((19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16);
}

/* Rounds and clamps. NaN becomes 0. */
static inline uint8_t byte_of(float value) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the value is positive there
    return value > 0 ? (uint8_t)(MIN(value, 255) + 0.5F) : 0;
}

/* Undoes multiply_bytes(), as far as that can be done. */
static inline uint8_t divide_bytes(uint8_t product, uint8_t by) {
    return by ? (uint8_t)MIN((product * 255 + by / 2) / by, 255) : 0;
}
