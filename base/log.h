/* The log: one line per event on standard error, plain or JSON. Any thread may write to it once it
 * is configured. Whatever a message quotes, it stays one line. */
#pragma once

#include "base/buffer.h"

typedef enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR } log_level;
typedef enum log_format { LOG_PLAIN, LOG_JSON } log_format;

void log_configure(log_level least, log_format format);
bool log_shows(log_level level);

/* For a process that serves, before it has other threads: from now on no writer waits for the
 * reader of standard error. Lines that it does not keep up with are dropped, and a later one counts
 * them. */
void log_never_block(void);
uint64_t log_dropped_lines(void);
/* Needed only before _exit(). */
void log_flush(void);

/* `model` names the model that the line is about, or is NULL. */
void log_write(log_level level, const char *model, const char *format, ...) PRINTF_LIKE(3);

typedef struct log_field {
    const char *name;
    bytes value;     /* if it is empty, the field is left out */
    bool is_literal; /* a number or `true`, and so never a user's text */
} log_field;

/* A line with fields: name=value when plain, and members in JSON. It is written at any level. */
void log_event(log_level level, const char *message, const log_field *fields, size_t count);

#define log_debug(...) log_write(LOG_DEBUG, NULL, __VA_ARGS__)
#define log_info(...) log_write(LOG_INFO, NULL, __VA_ARGS__)
#define log_warning(...) log_write(LOG_WARNING, NULL, __VA_ARGS__)
#define log_error(...) log_write(LOG_ERROR, NULL, __VA_ARGS__)
