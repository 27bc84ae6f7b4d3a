#include "providers/runtime_message.h"

#include <ctype.h>

#include "base/buffer.h"

/* Moves past `prefix` if `*text` starts with it. */
static bool take(const char **text, const char *prefix) {
    size_t size = strlen(prefix);
    if (strncmp(*text, prefix, size) != 0) return false;
    *text += size;
    return true;
}

/* `text` starts with an opening bracket. */
static const char *after_brackets(const char *text) {
    int depth = 0;
    do
        depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
    while (*++text && depth > 0);
    return text;
}

/* Such as "void* ns::Type::method(size_t, bool) const [with T = float]". */
static const char *after_signature(const char *text) {
    const char *at = strchr(text, '(');
    if (!at) return text;
    while (*at && *at != ' ')
        at = *at == '(' ? after_brackets(at) : at + 1;
    take(&at, " const");
    return strncmp(at, " [with ", 7) == 0 ? after_brackets(at + 1) : at;
}

/* "/path/file.cc:123 signature" or "file.cc:123 function". Returns `text` if it is neither. */
static const char *after_location(const char *text) {
    static const char *const endings[] = {".cc:", ".h:", ".cpp:", ".cu:"};
    size_t size = strcspn(text, " ");
    const char *number = text + size;
    while (number > text && isdigit((unsigned char)number[-1]))
        number--;
    if (number == text + size || text[size] != ' ') return text;

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t ending = strlen(endings[i]);
        if ((size_t)(number - text) < ending || memcmp(number - ending, endings[i], ending) != 0)
            continue;
        const char *function = text + size + 1;
        return memchr(text, '/', size) ? after_signature(function)
                                       : function + strcspn(function, " ");
    }
    return text;
}

static const char *after_boilerplate(const char *text) {
    const char *at = text, *end;
    if (take(&at, "Load model from ") && (end = strstr(at, " failed:"))) return end + 8;
    /* CUDA's failures go on "; GPU=0 ; hostname=NAME ; file=PATH ; line=1 ; expr=CALL". */
    if (strncmp(at, "; GPU=", 6) == 0 && (end = strstr(at, "; expr="))) return end;
    if (take(&at, "Non-zero status code returned while running") || take(&at, "Name:''") ||
        take(&at, "Status Message:") || take(&at, "Exception during initialization:") ||
        take(&at, "Exception during loading:"))
        return at;
    return after_location(text);
}

char *runtime_message_clean(const char *text) {
    buffer out = {0};
    while (*(text += strspn(text, " \t\r\n"))) {
        const char *next = after_boilerplate(text);
        if (next == text) {
            next += strcspn(text, " \t\r\n");
            if (out.size > 0) buffer_putc(&out, ' ');
            buffer_append(&out, text, (size_t)(next - text));
        }
        text = next;
    }
    return buffer_text(&out);
}
