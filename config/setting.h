/* One row of a table of settings. The server's options and a model's inferd.json are both such
 * tables, so they read values and word their errors alike. */
#pragma once

#include <jansson.h>

#include "base/pairs.h"

typedef enum setting_type {
    SETTING_TEXT,    /* char *, owned */
    SETTING_LIST,    /* the same, with commas between; each use adds to it */
    SETTING_SWITCH,  /* bool */
    SETTING_CHOICE,  /* an enum: the index into `choices` */
    SETTING_COUNT,   /* uint64_t */
    SETTING_SIZE,    /* uint64_t, with an optional unit such as MiB or M */
    SETTING_SECONDS, /* uint64_t nanoseconds, with an optional unit such as ms */
    SETTING_NUMBERS, /* number_list: one number, or an array of up to `max` */
    SETTING_PAIRS,   /* pair_list: "KEY=VALUE,..." or an object; each use adds to it */
    SETTING_OBJECT,  /* json_t *, owned: left for another table to read */
} setting_type;

typedef struct number_list {
    size_t count;
    double values[3];
} number_list;

/* A table ends with a row that has no name. */
typedef struct setting {
    const char *name;
    setting_type type;
    size_t at;
    const char *fallback; /* as a user would write it; NULL leaves the field zero */
    uint64_t min, max;    /* max 0: no limit */
    const char *choices;  /* "a|b|c" */

    /* For options only. */
    const char *argument, *help;
    unsigned commands;
} setting;

/* Blind to the difference between - and _, and to case. */
const setting *setting_find(const setting *table, bytes name);
/* Fails with "unknown `noun` '`prefix``name`'", and the nearest name if one is near. */
bool setting_fail_unknown(const setting *table, const char *noun, const char *prefix, bytes name,
                          error *err);

bool setting_parse(const setting *s, const char *text, void *target, error *err);
bool setting_read(const setting *s, json_t *value, void *target, error *err);

void settings_set_fallbacks(const setting *table, void *target);
bool settings_read_object(const setting *table, json_t *object, void *target, error *err);
/* Reads a JSON object. A missing file is ERR_NOT_FOUND. */
bool settings_read_file(const setting *table, const char *path, void *target, error *err);
void settings_free(const setting *table, void *target);
