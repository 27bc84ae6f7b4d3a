/* The table is computed at start, in some microseconds, with schoolbook arithmetic. */
#include "base/pow10.h"

#include "base/util.h"

uint128 pow10_table[POW10_MAX - POW10_MIN + 1];
uint64_t pow10_exact[20];

/* Wide enough that 2^(64 * (LIMBS - 1)) / 10^-POW10_MIN still has 128 bits to give. */
enum { LIMBS = 22 };

typedef struct big {
    uint64_t limbs[LIMBS]; /* least significant first */
} big;

static void times_ten(big *n) {
    uint128 carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        carry += (uint128)n->limbs[i] * 10;
        n->limbs[i] = (uint64_t)carry;
        carry >>= 64;
    }
}

static void over_ten(big *n) {
    uint128 rest = 0;
    for (int i = LIMBS - 1; i >= 0; i--) {
        rest = rest << 64 | n->limbs[i];
        n->limbs[i] = (uint64_t)(rest / 10);
        rest %= 10;
    }
}

static uint128 leading_bits(const big *n) {
    int top = LIMBS - 1;
    while (n->limbs[top] == 0)
        top--;
    int shift = __builtin_clzll(n->limbs[top]);
    uint128 high = (uint128)n->limbs[top] << 64 | n->limbs[top - 1];
    return high << shift | (uint128)n->limbs[top - 2] << shift >> 64;
}

__attribute__((constructor)) static void fill_tables(void) {
    enum { LAST_EXACT = 55 }; /* 5^55 < 2^128 < 5^56 */

    big n = {.limbs[2] = 1};
    for (int k = 0; k <= POW10_MAX; k++, times_ten(&n))
        pow10_table[k - POW10_MIN] = leading_bits(&n) + (k > LAST_EXACT);

    n = (big){.limbs[LIMBS - 1] = 1};
    for (int k = -1; k >= POW10_MIN; k--) {
        over_ten(&n);
        pow10_table[k - POW10_MIN] = leading_bits(&n) + 1;
    }

    pow10_exact[0] = 1;
    for (size_t k = 1; k < COUNT_OF(pow10_exact); k++)
        pow10_exact[k] = pow10_exact[k - 1] * 10;
}
