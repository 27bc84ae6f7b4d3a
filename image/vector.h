/* VECTORISED marks a function whose loops the compiler turns into vector code. On x86-64 it is
 * built twice, and the loader picks the AVX2 twin where it can run. Both give the same results.
 * SHIFT_HEAVY does likewise with BMI2, for code that shifts by variables. */
#pragma once

#include <stdint.h> /* defines __GLIBC__, without which there is no such loader */

#include "base/util.h"

/* The loader picks before ThreadSanitizer is ready, which crashes. */
#if defined(__SANITIZE_THREAD__)
#define UNDER_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_THREAD_SANITIZER
#endif
#endif

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(UNDER_THREAD_SANITIZER)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#define SHIFT_HEAVY __attribute__((target_clones("bmi2", "default")))
#else
#define VECTORISED
#define SHIFT_HEAVY
#endif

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
