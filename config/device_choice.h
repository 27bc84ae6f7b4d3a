/* The value of --device: "auto", "cpu", "cuda", "cuda:0,1" and so on. */
#pragma once

#include "base/hardware.h"

typedef struct device_choice {
    bool is_auto;
    provider_id provider;
    uint64_t ordinals; /* a bit for each that was named */
} device_choice;

/* NULL is "auto". */
bool device_choice_parse(const char *text, device_choice *out, error *err);
bool device_choice_includes(const device_choice *c, provider_id provider, uint64_t ordinal);
