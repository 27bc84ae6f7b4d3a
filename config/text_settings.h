/* The "text" object of a model's inferd.json, which overrides what its other files say. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

typedef enum text_task {
    TEXT_AUTO,
    TEXT_EMBED,
    TEXT_CLASSIFY,
    TEXT_ENTITIES,
    TEXT_RERANK,
    TEXT_TASK_COUNT,
} text_task;

extern const char *const text_task_names[TEXT_TASK_COUNT];
/* A body that its route takes, for messages. */
const char *text_task_example(text_task task);

/* How the vectors of a text's tokens become one. In the order in which sentence-transformers joins
 * several. */
typedef enum text_pooling {
    POOLING_AUTO,
    POOLING_CLS,
    POOLING_MAX,
    POOLING_MEAN,
    POOLING_MEAN_SQRT_LEN,
    POOLING_WEIGHTED_MEAN,
    POOLING_LAST,
    POOLING_COUNT,
} text_pooling;

extern const char *const pooling_names[POOLING_COUNT];
/* Also by the names that sentence-transformers and TEI give them. POOLING_AUTO if there is none. */
text_pooling pooling_find(const char *name);

/* A switch that may be left to the model. */
typedef enum text_switch { SWITCH_AUTO, SWITCH_ON, SWITCH_OFF } text_switch;
#define SWITCH_CHOICES "auto|on|off"

enum { MOST_TOKENS = 1 << 20, LONGEST_PREFIX = 1 << 16 };

/* Zeroed, it says nothing. */
typedef struct text_settings {
    text_task task;
    text_pooling pooling;
    text_switch normalize;
    uint64_t max_tokens;
    char *prefix;

    char *pooling_name; /* as it was written */
} text_settings;

bool text_settings_read(text_settings *s, json_t *object, error *err);
void text_settings_free(text_settings *s);
