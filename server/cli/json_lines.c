#include "server/cli/json_lines.h"

#include <unistd.h>

#include "base/file.h"
#include "base/json_write.h"
#include "base/log.h"
#include "base/progress.h"
#include "server/cli/input_file.h"
#include "server/cli/naming.h"

bool json_lines_open(json_lines *l, const char *output, error *err) {
    l->out = stdout;
    if (!output || is_standard_stream(output)) return true;
    if (!naming_is_json(output)) {
        log_warning("-o has no effect here, unless it names a .jsonl file");
        return true;
    }
    return path_make_parents(output, err) &&
           ((l->out = fopen(output, "we")) ||
            error_set(err, ERR_INTERNAL, "cannot write %s: %m", output));
}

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

bool json_lines_close(json_lines *l, error *err) {
    for (size_t i = 0; i < MOST_WAITING_LINES; i++)
        print_next(l);
    if (l->out != stdout && fclose(l->out) != 0)
        error_format(&l->error, ERR_INTERNAL, "cannot write the results: %m");
    if (l->error.kind != ERR_NONE) *err = l->error;
    return l->error.kind == ERR_NONE;
}
