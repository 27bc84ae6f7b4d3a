#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json_write.h"

static const char *const level_names[] = {"debug", "info", "warning", "error"};

static log_level least_level = LOG_INFO;
static log_format line_format = LOG_PLAIN;

void log_configure(log_level least, log_format format) {
    least_level = least;
    line_format = format;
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
    buffer_putc(line, '}');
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

void log_write(log_level level, const char *model, const char *format, ...) {
    if (level < least_level) return;
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    buffer line = {0};
    (line_format == LOG_JSON ? put_json : put_plain)(&line, level, model, message);
    buffer_putc(&line, '\n');
    /* One write, or the lines of threads and runners would interleave. */
    fwrite(line.data, 1, line.size, stderr);
    buffer_free(&line);
}
