/* transformers' image processors. A key that a model's file lacks takes its class's default, and a
 * key that its class does not read has no effect. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* How a class departs from the plain resize to `size`. */
typedef enum resize_rule {
    RULE_PLAIN,
    RULE_CONVNEXT,   /* below 384, a margin of `crop_pct` and a crop; from there on, a stretch */
    RULE_POOLFORMER, /* a margin of `crop_pct` */
    RULE_LEVIT,      /* a margin of 32 in 256 */
    RULE_YOLOS,      /* sides rounded down to 16 */
    RULE_MASKFORMER, /* sides rounded up to `size_divisor` */
    RULE_DPT,        /* `size_divisor` is for padding */
    RULE_SQUARE,     /* with `do_pad`, it is padded to a square first */
    RULE_MIRROR,     /* no resize; with `do_pad`, it is mirrored up to `size_divisor` */
} resize_rule;

typedef struct processor {
    json_t *keys; /* those that count, with the defaults filled in */
    resize_rule rule;
    bool is_known;     /* else the keys are taken at their word, and there are no defaults */
    bool skips_pixels; /* its bilinear filter does not smooth as it shrinks */
} processor;

/* Warns of whatever in `file` is not understood, calling it `path`. `config` is config.json, or
 * NULL. The caller releases `keys`. */
processor processor_from_file(json_t *file, const json_t *config, const char *path);
