/* Before the loader picks among twins, it has the compiler's runtime look at the processor. If that
 * does nothing, it finds no extension and picks the portable ones. */
#include <assert.h>
#include <stdbool.h>

static bool asked;

/* It runs before the sanitizers are ready. */
__attribute__((no_sanitize("address", "undefined"))) extern int
find_nothing(void) __asm__("__wrap___cpu_indicator_init");

int find_nothing(void) {
    asked = true;
    return 0;
}

/* Otherwise the test would compare the vector code with itself. */
__attribute__((constructor)) static void check_that_it_was_asked(void) {
    assert(asked);
}
