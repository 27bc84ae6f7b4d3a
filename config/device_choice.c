#include "config/device_choice.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"

/* Takes "0,1" and "0,cuda:1" alike. */
static bool parse_ordinals(const char *at, bytes prefix, uint64_t *out) {
    for (char *end;; at = end + 1) {
        if (bytes_start_with(bytes_of(at), prefix)) at += prefix.size;
        unsigned long ordinal = strtoul(at, &end, 10);
        if (!isdigit((unsigned char)*at) || ordinal > MAX_ORDINAL) return false;
        *out |= UINT64_C(1) << ordinal;
        if (*end != ',') return *end == '\0';
    }
}

static bool fail_unknown(bytes name, error *err) {
    suggestion nearest = {.wrong = name};
    for (size_t i = 0; i < PROVIDER_COUNT; i++)
        suggestion_offer(&nearest, provider_names[i]);
    const char *hint = bytes_are(name, "gpu") ? "cuda" : nearest.best;
    return error_set(
        err, ERR_INVALID, "'%.*s' is not one of auto, cpu, cuda, webgpu and openvino%s%s%s",
        BYTES_ARG(name), hint ? "; did you mean '" : "", hint ? hint : "", hint ? "'?" : "");
}

bool device_choice_parse(const char *text, device_choice *out, error *err) {
    *out = (device_choice){.is_auto = !text || strcmp(text, "auto") == 0};
    if (out->is_auto) return true;

    bytes name = {text, strcspn(text, ":")};
    if (!provider_find(name, &out->provider)) return fail_unknown(name, err);
    if (text[name.size] == '\0') return true;
    if (out->provider == PROVIDER_CPU) return error_set(err, ERR_INVALID, "cpu takes no number");
    return parse_ordinals(text, (bytes){text, name.size + 1}, &out->ordinals) ||
           error_set(err, ERR_INVALID, "'%s' is not a list of devices such as %.*s:0,1", text,
                     BYTES_ARG(name));
}

bool device_choice_includes(const device_choice *c, provider_id provider, uint64_t ordinal) {
    return c->is_auto || (c->provider == provider && (!c->ordinals || c->ordinals >> ordinal & 1));
}
