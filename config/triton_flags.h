/* Triton's command line, so that inferd can take its place in a deployment. A flag with neither
 * `ours` nor `refusal` is the option of the same name, or else is ignored with a warning. */
#pragma once

#include "base/buffer.h"

typedef struct triton_flag {
    const char *name;
    const char *ours;    /* the option that it is another name for; "" for a PATH */
    const char *refusal; /* why it cannot be ignored, unless its value is false */
    bool value_is_optional;
} triton_flag;

/* NULL if it is not one of Triton's. */
const triton_flag *triton_flag_find(bytes name);
/* The only one that begins so, as getopt_long() lets --model-repo stand for --model-repository. */
const triton_flag *triton_flag_complete(bytes start);
/* Puts a value into the words of our option. */
const char *triton_flag_translate(const char *ours, const char *value);

/* Whether it is one of Triton's words for true or false, and whether for false. */
bool triton_is_truth(const char *word);
bool triton_is_false(const char *word);
