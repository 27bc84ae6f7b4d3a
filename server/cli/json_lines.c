#include "server/cli/json_lines.h"

#include <unistd.h>

#include "base/json_write.h"
#include "base/progress.h"

static buffer *line_of(json_lines *l, size_t index) {
    return &l->waiting[index % MOST_WAITING_LINES];
}

static void print_next(json_lines *l) {
    buffer *line = line_of(l, l->printed++);
    if (line->size == 0) return;
    if (isatty(fileno(l->out))) progress_clear();
    if (fwrite(line->data, 1, line->size, l->out) < line->size || fflush(l->out) != 0)
        error_format(&l->error, ERR_INTERNAL, "cannot write the results: %m");
    buffer_free(line);
}

bool json_lines_have_room(const json_lines *l, size_t index) {
    return index - l->printed < MOST_WAITING_LINES;
}

void json_lines_put(json_lines *l, size_t index, const char *name, bytes object) {
    buffer *line = line_of(l, index);
    buffer_puts(line, "{\"name\":");
    json_put_string(line, bytes_of(name));
    buffer_putc(line, ',');
    buffer_append(line, object.data + 1, object.size - 1);
    buffer_putc(line, '\n');
    while (line_of(l, l->printed)->size > 0)
        print_next(l);
}

void json_lines_put_error(json_lines *l, size_t index, const char *name, const char *why) {
    buffer object = {0};
    buffer_puts(&object, "{\"error\":");
    json_put_string(&object, bytes_of(why));
    buffer_putc(&object, '}');
    json_lines_put(l, index, name, buffer_view(&object));
    buffer_free(&object);
}

void json_lines_end(json_lines *l) {
    for (size_t i = 0; i < MOST_WAITING_LINES; i++)
        print_next(l);
}
