/* For LD_AUDIT: keeps a runner from finding the libraries that $HIDDEN_LIBRARIES names, separated
 * by spaces, wherever the machine has them. */
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

unsigned la_version(unsigned version) {
    return version;
}

char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    (void)cookie, (void)flag;
    const char *hidden = getenv("HIDDEN_LIBRARIES"), *file = strrchr(name, '/');
    /* The front needs zlib itself. A bare name is let through, so the search fails as usual. */
    if (!hidden || !file || strcmp(program_invocation_short_name, "inferd-runner") != 0)
        return (char *)name;

    char list[1024], word[256];
    snprintf(list, sizeof list, " %s ", hidden);
    snprintf(word, sizeof word, " %s ", file + 1);
    return strstr(list, word) ? "/nonexistent/library" : (char *)name;
}
