/* Powers of ten in binary, for reading and writing numbers. */
#pragma once

#include <stdint.h>

__extension__ typedef unsigned __int128 uint128;

enum { POW10_MIN = -343, POW10_MAX = 324 };

extern uint128 pow10_table[POW10_MAX - POW10_MIN + 1];
extern uint64_t pow10_exact[20];

/* The leading 128 bits of 10^k, rounded up. */
static inline uint128 pow10_significand(int k) {
    return pow10_table[k - POW10_MIN];
}

/* floor(log2(10^k)) */
static inline int pow10_exponent(int k) {
    return (k * 1741647) >> 19;
}
