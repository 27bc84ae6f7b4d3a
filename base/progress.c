#include "base/progress.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/log.h"

#define WIPE_LINE "\r\033[K"
#define BAR_INTERVAL (100 * MILLISECOND)
#define FIRST_LINE_INTERVAL (2 * SECOND)
#define LAST_LINE_INTERVAL (60 * SECOND)

enum { NARROWEST_BAR = 8, WIDEST_BAR = 30, FIGURES_WIDTH = 50 };

struct progress {
    char *label;
    progress_unit unit;
    bool on_terminal;
    uint64_t done, total;
    uint64_t gained; /* since `started` */
    uint64_t started, shown, interval;
};

static bool bar_is_shown, uses_log;

short_text size_text(uint64_t size) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double value = (double)size;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit > 0 && value < 9.95, value, units[unit]);
    return out;
}

static void put_amount(buffer *line, const progress *p, uint64_t amount) {
    if (p->unit == PROGRESS_BYTES)
        buffer_puts(line, size_text(amount).text);
    else
        buffer_printf(line, "%" PRIu64, amount);
}

static void put_duration(buffer *line, double seconds) {
    unsigned whole = (unsigned)MIN(seconds + 0.5, 1e9);
    if (whole >= 3600)
        buffer_printf(line, "%u:%02u:%02u", whole / 3600, whole / 60 % 60, whole % 60);
    else
        buffer_printf(line, "%u:%02u", whole / 60, whole % 60);
}

static void put_figures(buffer *line, const progress *p, bool ended) {
    put_amount(line, p, p->done);
    if (p->total > 0) {
        buffer_puts(line, " of ");
        put_amount(line, p, p->total);
    }
    if (p->gained == 0) return;

    double elapsed = clock_seconds(MAX(clock_now() - p->started, MILLISECOND));
    double rate = (double)p->gained / elapsed;
    if (p->unit == PROGRESS_BYTES)
        buffer_printf(line, ", %s/s", size_text((uint64_t)rate).text);
    else
        buffer_printf(line, ", %.*f/s", rate < 1 ? 2 : 1, rate);

    if (ended) {
        buffer_puts(line, ", in ");
        put_duration(line, elapsed);
    } else if (p->total > p->done) {
        buffer_puts(line, ", ");
        put_duration(line, (double)(p->total - p->done) / rate);
        buffer_puts(line, " left");
    }
}

static int terminal_width(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

static void draw_bar(const progress *p) {
    /* A line that wrapped could not be drawn over. */
    int width = terminal_width() - 1, room = MAX(width - FIGURES_WIDTH, 0);
    int label = MIN((int)strlen(p->label), MAX(room - NARROWEST_BAR, 0));
    int cells = MIN(room - label, WIDEST_BAR);

    buffer line = {0};
    buffer_printf(&line, "%.*s ", label, p->label);
    if (p->total > 0 && cells >= NARROWEST_BAR) {
        double share = (double)MIN(p->done, p->total) / (double)p->total;
        buffer_putc(&line, '[');
        for (int i = 0; i < cells; i++)
            buffer_putc(&line, i < (int)(share * cells) ? '#' : '-');
        buffer_printf(&line, "] %3d%% ", (int)(share * 100));
    }
    put_figures(&line, p, false);
    fprintf(stderr, WIPE_LINE "%.*s", width, buffer_text(&line));
    bar_is_shown = true;
    buffer_free(&line);
}

void progress_say(const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    progress_clear();
    if (uses_log)
        log_info("%s", line);
    else
        fprintf(stderr, "%s\n", line);
}

void progress_use_log(void) {
    uses_log = true;
}

static void print_line(const progress *p, bool ended) {
    buffer figures = {0};
    put_figures(&figures, p, ended);
    progress_say("%s: %s", p->label, buffer_text(&figures));
    buffer_free(&figures);
}

progress *progress_start(const char *label, progress_unit unit, uint64_t done, uint64_t total) {
    const char *terminal = getenv("TERM");
    progress *p = xmalloc(sizeof *p);
    *p = (progress){.label = xstrdup(label), .unit = unit, .done = done, .total = total};
    p->on_terminal =
        !uses_log && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    p->interval = p->on_terminal ? BAR_INTERVAL : FIRST_LINE_INTERVAL;
    p->started = p->shown = clock_now();
    if (p->on_terminal) draw_bar(p);
    return p;
}

void progress_update(progress *p, uint64_t done) {
    if (done > p->done) p->gained += done - p->done;
    p->done = done;

    uint64_t now = clock_now();
    bool was_wiped = p->on_terminal && !bar_is_shown;
    if (now - p->shown < p->interval && !was_wiped) return;
    p->shown = now;
    if (p->on_terminal) {
        draw_bar(p);
    } else {
        print_line(p, false);
        p->interval = MIN(2 * p->interval, LAST_LINE_INTERVAL);
    }
}

void progress_end(progress *p) {
    if (!p) return;
    print_line(p, true);
    free(p->label);
    free(p);
}

void progress_clear(void) {
    if (bar_is_shown) fputs(WIPE_LINE, stderr);
    bar_is_shown = false;
}
