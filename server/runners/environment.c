#include "server/runners/environment.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/util.h"

/* Only at the end of a word, so that APIKEY counts and XAUTHORITY, which Vulkan reads, does not. */
static bool has_word_ending(const char *name, size_t size, const char *ending) {
    size_t length = strlen(ending);
    for (size_t end = length; end <= size; end++)
        if ((end == size || name[end] == '_') &&
            strncasecmp(name + end - length, ending, length) == 0)
            return true;
    return false;
}

/* As in https://user:password@proxy. */
static bool has_login(const char *value) {
    const char *scheme_end = strstr(value, "://");
    return scheme_end && strchr(scheme_end, '@');
}

static bool looks_secret(const char *entry) {
    static const char *const endings[] = {
        "AUTH",       "CREDENTIAL", "CREDENTIALS", "HEADERS", "KEY",     "KEYS", "PASS",
        "PASSPHRASE", "PASSWD",     "PASSWORD",    "SECRET",  "SECRETS", "TOKEN"};
    size_t name_size = strcspn(entry, "=");
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (has_word_ending(entry, name_size, endings[i])) return true;
    return has_login(entry + name_size);
}

char **environment_without_secrets(void) {
    size_t count = 0;
    while (environ[count])
        count++;
    char **kept = (char **)xcalloc(count + 1, sizeof *kept), **next = kept;
    for (size_t i = 0; i < count; i++)
        if (!looks_secret(environ[i])) *next++ = environ[i];
    return kept;
}
