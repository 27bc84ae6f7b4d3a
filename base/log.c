#include "base/log.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "base/log_sink.h"

static const char *const level_names[] = {"debug", "info", "warning", "error"};

static log_level least_level = LOG_INFO;
static log_format line_format = LOG_PLAIN;

void log_configure(log_level least, log_format format) {
    least_level = least;
    line_format = format;
}

bool log_shows(log_level level) {
    return level >= least_level;
}

static void put_time(buffer *line) {
    uint64_t now = clock_read(CLOCK_REALTIME);
    struct tm utc;
    char text[32];
    strftime(text, sizeof text, "%FT%T", gmtime_r(&(time_t){(time_t)(now / SECOND)}, &utc));
    buffer_printf(line, "%s.%03dZ", text, (int)(now % SECOND / MILLISECOND));
}

static void put_json(buffer *line, log_level level, const char *model, const char *message) {
    buffer_puts(line, "{\"time\":\"");
    put_time(line);
    buffer_printf(line, "\",\"level\":\"%s\",\"pid\":%d,", level_names[level], getpid());
    if (model) {
        buffer_puts(line, "\"model\":");
        json_put_string(line, bytes_of(model));
        buffer_putc(line, ',');
    }
    buffer_puts(line, "\"message\":");
    json_put_string(line, bytes_of(message));
}

static void put_plain(buffer *line, log_level level, const char *model, const char *message) {
    put_time(line);
    buffer_printf(line, " %-7s ", level_names[level]);
    if (model) {
        buffer_puts(line, "model '");
        json_put_escaped(line, bytes_of(model), false);
        buffer_puts(line, "' ");
    }
    json_put_escaped(line, bytes_of(message), false);
}

/* Whether a reader can tell where it ends without quotes. */
static bool is_one_word(bytes text) {
    for (const char *c = text.data; c < text.data + text.size; c++)
        if (!isgraph((unsigned char)*c) || strchr("\"\\=", *c)) return false;
    return true;
}

static void put_field(buffer *line, const log_field *f) {
    bool json = line_format == LOG_JSON;
    buffer_puts(line, json ? ",\"" : " ");
    buffer_puts(line, f->name);
    buffer_puts(line, json ? "\":" : "=");
    if (f->is_literal || (!json && is_one_word(f->value)))
        buffer_append(line, f->value.data, f->value.size);
    else
        json_put_string(line, f->value);
}

static void put_line(buffer *line, log_level level, const char *model, const char *message,
                     const log_field *fields, size_t count) {
    (line_format == LOG_JSON ? put_json : put_plain)(line, level, model, message);
    for (size_t i = 0; i < count; i++)
        if (fields[i].value.size > 0) put_field(line, &fields[i]);
    buffer_puts(line, line_format == LOG_JSON ? "}\n" : "\n");
}

static void write_line(log_level level, const char *model, const char *message,
                       const log_field *fields, size_t count) {
    buffer line = {0};
    put_line(&line, level, model, message, fields, count);
    log_sink_put(buffer_view(&line));
    buffer_free(&line);
}

static void put_loss(buffer *line, uint64_t count) {
    char message[128];
    snprintf(message, sizeof message,
             "dropped %" PRIu64 " log line%s that standard error did not take", count,
             plural(count));
    put_line(line, LOG_WARNING, NULL, message, NULL, 0);
}

void log_never_block(void) {
    log_sink_detach(put_loss);
}

uint64_t log_dropped_lines(void) {
    return log_sink_dropped();
}

void log_flush(void) {
    log_sink_flush();
}

void log_write(log_level level, const char *model, const char *format, ...) {
    if (!log_shows(level)) return;
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    write_line(level, model, message, NULL, 0);
}

void log_event(log_level level, const char *message, const log_field *fields, size_t count) {
    write_line(level, NULL, message, fields, count);
}
