/* Triton's command line, so that inferd can take its place in a deployment. */
#pragma once

#include "base/buffer.h"

typedef struct triton_flag {
    const char *name;
    const char *ours; /* the option that it is another name for; "" for a PATH; NULL if none */
    bool value_is_optional;
} triton_flag;

/* NULL if it is not one of Triton's, or is one of ours too. */
const triton_flag *triton_flag_find(bytes name);
/* Puts a value into the words of our option. */
const char *triton_flag_translate(const char *ours, const char *value);
