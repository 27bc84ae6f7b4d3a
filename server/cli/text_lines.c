#include "server/cli/text_lines.h"

#include <stdlib.h>

#include "base/file.h"
#include "config/text_file.h"
#include "image/decode.h"

static bool read_lines(const char *file, line_list *out, error *err) {
    buffer raw = {0}, text = {0};
    bool ok = (!path_is_folder(file) ||
               error_set(err, ERR_INVALID, "%s is a folder; name files of text", file)) &&
              input_file_read(file, LARGEST_TEXT_FILE, &raw, err) &&
              text_file_decode(input_file_title(file), buffer_view(&raw), &text, err);
    if (!ok && raw.size > 0 && image_is_recognised(buffer_view(&raw)))
        error_format(err, ERR_INVALID, "%s is a photo, and this model takes text",
                     input_file_title(file));
    text_split_lines(ok ? buffer_text(&text) : "", out);
    buffer_free(&text);
    buffer_free(&raw);
    return ok;
}

void text_lines_read(const char *const *files, size_t file_count, text_lines *out) {
    buffer items = {0};
    size_t blank = 0;
    for (const char *const *file = files; file < files + file_count; file++) {
        line_list lines;
        error err;
        if (!read_lines(*file, &lines, &err))
            buffer_append(&items, &(text_line){*file, 0, xstrdup(err.text)}, sizeof(text_line));
        for (size_t i = 0; i < lines.count; i++) {
            if (!*lines.items[i]) {
                blank++;
                continue;
            }
            buffer_append(&items, &(text_line){*file, i + 1, lines.items[i]}, sizeof(text_line));
            lines.items[i] = NULL;
        }
        line_list_free(&lines);
    }
    *out = (text_lines){(text_line *)items.data, items.size / sizeof(text_line), blank};
}

void text_lines_free(text_lines *lines) {
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i].text);
    free(lines->items);
}
