#include "server/protocol/file_text.h"

#include <ctype.h>

#include "base/base64.h"
#include "base/text.h"
#include "image/decode.h"

enum { LONGEST_PREFIX = 256, SAMPLE = 48 };

static bytes skip_blanks(bytes text) {
    while (text.size > 0 && isspace((unsigned char)*text.data))
        text = bytes_after(text, 1);
    return text;
}

static bool is_url(bytes text) {
    return bytes_start_like(text, "http://") || bytes_start_like(text, "https://");
}

bool is_file_text(bytes data) {
    data = skip_blanks(data);
    if (is_url(data) || bytes_start_like(data, "data:")) return true;
    for (size_t i = 0; i < MIN(data.size, SAMPLE); i++)
        if (!isalnum((unsigned char)data.data[i]) && !memchr("+/-_\r\n", data.data[i], 6))
            return false;
    return data.size >= SAMPLE;
}

/* False for a data URL that is not in base64. */
static bool skip_prefix(bytes *text) {
    if (!bytes_start_like(*text, "data:")) return true;
    const char *mark = memmem(text->data, MIN(text->size, LONGEST_PREFIX), ";base64,", 8);
    if (mark) *text = bytes_after(*text, (size_t)(mark + 8 - text->data));
    return mark;
}

bool file_text_holds_image(bytes text) {
    char start[SAMPLE];
    size_t size = 0;
    text = skip_blanks(text);
    if (bytes_start_like(text, "data:image/")) return true;
    if (!skip_prefix(&text) || text.size < SAMPLE) return false;
    /* The sample may end inside a byte, which is a failure; but the rest has been written. */
    base64_decode((bytes){text.data, SAMPLE}, start, &size);
    return image_is_recognised((bytes){start, size});
}

bool file_text_decode(bytes text, char *out, bytes *file, error *err) {
    text = skip_blanks(text);
    if (is_url(text)) return error_set(err, ERR_INVALID, NEVER_FETCHES);
    if (!skip_prefix(&text)) return error_set(err, ERR_INVALID, "a data URL must be in base64");
    file->data = out;
    return base64_decode(text, out, &file->size) ||
           error_set(err, ERR_INVALID, "the data is not an image, nor one in base64");
}
