#include "server/pull/hub_environment.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "config/text_file.h"
#include "config/user_folder.h"
#include "server/client/url_parts.h"

enum { LONGEST_TOKEN = 8192 };

/* Without the blanks and line ends that come with a pasted value. NULL if nothing is left. */
static char *trimmed(const char *value) {
    bytes text = bytes_trimmed(bytes_of(value ? value : ""));
    return text.size > 0 ? xstrndup(text.data, text.size) : NULL;
}

static bool is_on(const char *variable) {
    static const char *const truths[] = {"1", "true", "yes", "on"};
    const char *value = getenv(variable);
    for (size_t i = 0; value && i < COUNT_OF(truths); i++)
        if (strcasecmp(value, truths[i]) == 0) return true;
    return false;
}

bool hub_is_offline(void) {
    return is_on("HF_HUB_OFFLINE");
}

/* Puts the value of the $NAME or ${NAME} that `text` starts with, and returns what follows it. NULL
 * if there is no such variable. */
static const char *put_variable(buffer *out, const char *text) {
    bool braced = text[1] == '{';
    const char *start = text + 1 + braced, *end = start;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    char *name = xstrndup(start, (size_t)(end - start));
    const char *value = !braced || *end == '}' ? getenv(name) : NULL;
    free(name);
    if (value) buffer_puts(out, value);
    return value ? end + braced : NULL;
}

/* No shell has expanded a path that comes from a Dockerfile or a unit, so the library does. */
static char *expanded(const char *path) {
    buffer out = {0};
    char *home = strncmp(path, "~/", 2) == 0 ? user_home() : NULL;
    if (home) buffer_puts(&out, home);
    for (path += home != NULL; *path;) {
        const char *rest = *path == '$' ? put_variable(&out, path) : NULL;
        if (!rest) buffer_putc(&out, *path);
        path = rest ? rest : path + 1;
    }
    free(home);
    return buffer_text(&out);
}

static char *find_token_file(void) {
    static const struct {
        const char *variable, *below;
    } places[] = {
        {"HF_TOKEN_PATH", ""}, {"HF_HOME", "/token"}, {"XDG_CACHE_HOME", "/huggingface/token"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *value = getenv(places[i].variable);
        if (!value || !*value) continue;
        char *written = xasprintf("%s%s", value, places[i].below), *path = expanded(written);
        free(written);
        return path;
    }
    return expanded("~/.cache/huggingface/token");
}

/* Anything else could end the header that carries it. */
static bool is_token(const char *text) {
    for (const char *c = text; *c; c++)
        if (!isgraph((unsigned char)*c)) return false;
    return strlen(text) <= LONGEST_TOKEN;
}

/* Nobody has asked for this token, and a public model needs none: so its faults are warnings. */
static void read_saved_token(hub_environment *e) {
    char *path = find_token_file(), *token = NULL;
    buffer text = {0};
    error err;
    if (path_is_file(path) && !text_file_read(path, &text, &err))
        log_warning("going on without the saved token: %s", err.text);
    else if ((token = trimmed(buffer_text(&text))) && !is_token(token))
        log_warning("going on without %s, which holds more than a token; run 'hf auth login'",
                    path);
    else if (token)
        *e = (hub_environment){e->endpoint, xstrdup(token), xstrdup(path)};
    buffer_free(&text);
    free(token);
    free(path);
}

bool hub_environment_read(hub_environment *out, error *err) {
    *out = (hub_environment){.endpoint = trimmed(getenv("HF_ENDPOINT"))};
    if (!out->endpoint) out->endpoint = xstrdup(HUB_USUAL_ENDPOINT);
    for (size_t size = strlen(out->endpoint); size > 0 && out->endpoint[size - 1] == '/';)
        out->endpoint[--size] = '\0';
    if (!url_is_web(out->endpoint))
        return error_set(err, ERR_INVALID, "HF_ENDPOINT must start with https:// or http://");

    if (!(out->token = trimmed(getenv("HF_TOKEN"))))
        out->token = trimmed(getenv("HUGGING_FACE_HUB_TOKEN"));
    if (!out->token && !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) read_saved_token(out);
    return !out->token || is_token(out->token) ||
           error_set(err, ERR_INVALID, "HF_TOKEN holds more than a token; copy it again");
}

void hub_environment_free(hub_environment *e) {
    free(e->endpoint);
    free(e->token);
    free(e->token_file);
}
