#include "config/provider_options.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "config/setting.h"

#define GRAPHS "an unproved graph can repeat an old answer; use --graph-capture"
#define POINTER "it takes an address in the runner's memory"

static const struct {
    const char *key, *why;
    bool may_be_off;
} refusals[] = {
    {"enable_cuda_graph", GRAPHS, true},
    {"enableGraphCapture", GRAPHS, true},
    {"device_id", "--device chooses devices", false},
    {"profile_prefix", "it would write a file; use 'inferd inspect --profile'", false},
    {"has_user_compute_stream", POINTER, true},
    {"user_compute_stream", POINTER, true},
    {"gpu_external_alloc", POINTER, true},
    {"gpu_external_free", POINTER, true},
    {"gpu_external_empty_cache", POINTER, true},
    {"webgpuInstance", POINTER, true},
    {"webgpuDevice", POINTER, true},
    {"dawnProcTable", POINTER, true},
};

static bool check_allowed(const char *key, const char *value, error *err) {
    bool off = strcmp(value, "0") == 0 || strcasecmp(value, "false") == 0;
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (strcmp(key, refusals[i].key) == 0 && !(off && refusals[i].may_be_off))
            return error_set(err, ERR_INVALID, "the provider option %s is refused, because %s", key,
                             refusals[i].why);
    return true;
}

static bool spell_out_size(pair_list *given, size_t i, error *err) {
    uint64_t size;
    char number[24];
    if (!setting_parse(&(setting){.type = SETTING_SIZE}, given->values[i], &size, err))
        return error_within(err, "%s", given->keys[i]);
    snprintf(number, sizeof number, "%" PRIu64, size);
    pairs_set(given, bytes_of(given->keys[i]), bytes_of(number));
    return true;
}

bool provider_options_check(pair_list *given, error *err) {
    for (size_t i = 0; i < given->count; i++) {
        const char *dot = strrchr(given->keys[i], '.'), *key = dot ? dot + 1 : given->keys[i];
        if (!check_allowed(key, given->values[i], err)) return false;
        if (strcmp(key, "gpu_mem_limit") == 0 && !spell_out_size(given, i, err)) return false;
    }
    return true;
}

void provider_options_select(const pair_list *given, provider_id provider, pair_list *out) {
    for (size_t i = 0; i < given->count; i++) {
        bytes key = bytes_of(given->keys[i]), prefix = {key.data, strcspn(key.data, ".")};
        provider_id meant;
        if (prefix.size == key.size || !provider_find(prefix, &meant))
            pairs_set(out, key, bytes_of(given->values[i]));
        else if (meant == provider)
            pairs_set(out, bytes_after(key, prefix.size + 1), bytes_of(given->values[i]));
    }
}
