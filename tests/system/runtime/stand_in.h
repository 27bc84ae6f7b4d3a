/* What the stand-in libraries share: the record that they write, and the switches that they obey.
 * Any thread may call these. harness/recorder.py and harness/stand_in.py are the other end. */
#pragma once

#include <stdbool.h>

/* Appends a line of JSON to $RECORDER_FILE. The subject must need no escapes. */
void record(const char *name, const char *subject_format, ...)
    __attribute__((format(printf, 2, 3)));

/* A switch is on while a file of its name is in $STAND_IN_SWITCHES, so a test can flip it at any
 * time. The file NAME.SCOPE turns it on for only one GPU, model or process. */
bool switch_is_on(const char *name, const char *scope);
void switch_turn_on(const char *name, const char *scope);
/* Turns it off, and tells whether it was on. Only one of many callers is told so. */
bool switch_take(const char *name);

/* $CUDA_VISIBLE_DEVICES, which in a GPU's runner names that GPU; else empty. */
const char *visible_gpus(void);

/* Once this process is poisoned, it stays so. */
void poison(void);
bool is_poisoned(void);
