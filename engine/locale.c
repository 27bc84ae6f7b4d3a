/* ONNX Runtime's StringNormalizer, which scikit-learn's text pipelines begin with, opens a locale
 * by name, en_US.UTF-8 unless the model says otherwise, and fails to load where that is not
 * installed. It wants only the case of letters, which C.UTF-8 has too. The runner exports this
 * function, which is the one that libstdc++ calls, and so it takes the place of glibc's. */
#include <locale.h>
#include <string.h>

#include "base/util.h"

// NOLINTNEXTLINE(misc-use-internal-linkage)
locale_t open_locale(int parts, const char *name, locale_t base) __asm__("__newlocale");

/* In these languages alone, the lower case of I is not i. */
static bool has_own_cases(const char *name) {
    static const char *const languages[] = {"tr_", "az_", "crh_", "ku_"};
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (strncmp(name, languages[i], strlen(languages[i])) == 0) return true;
    return false;
}

locale_t open_locale(int parts, const char *name, locale_t base) {
    locale_t found = newlocale(parts, name, base);
    return found || has_own_cases(name) ? found : newlocale(parts, "C.UTF-8", base);
}
