#include "server/tasks/vision/class_filter.h"

#include <stdlib.h>

#include "base/text.h"

enum { MOST_DIGITS = 9 };

static int rising(const void *a, const void *b) {
    size_t x = *(const size_t *)a, y = *(const size_t *)b;
    return (x > y) - (x < y);
}

static bool ends_word(const char *at) {
    at += strspn(at, " ");
    return *at == ',' || *at == '\0';
}

/* The longest that `at` starts with, since a label may itself hold commas. */
static bytes match_label(const char *at, const line_list *labels) {
    bytes longest = {at, 0};
    for (size_t i = 0; i < labels->count; i++) {
        size_t size = *labels->items[i] == *at ? strlen(labels->items[i]) : 0;
        if (size > longest.size && strncmp(at, labels->items[i], size) == 0 && ends_word(at + size))
            longest.size = size;
    }
    return longest;
}

static void add(class_filter *f, size_t index) {
    if (f->indices.size > 0 && class_filter_keeps(f, index)) return;
    buffer_append(&f->indices, &index, sizeof index);
    size_t *all = (size_t *)f->indices.data;
    for (size_t i = f->indices.size / sizeof index - 1; i > 0 && all[i - 1] > index; i--) {
        all[i] = all[i - 1];
        all[i - 1] = index;
    }
}

static bool fail_unknown(bytes word, const line_list *labels, error *err) {
    suggestion nearest = {.wrong = word};
    for (size_t i = 0; i < labels->count; i++)
        suggestion_offer(&nearest, labels->items[i]);
    if (nearest.best)
        return error_set(err, ERR_INVALID, "'classes': it has no class '%.*s'; did you mean '%s'?",
                         BYTES_ARG(word), nearest.best);
    return error_set(err, ERR_INVALID, "'classes': it has no class '%.*s'%s", BYTES_ARG(word),
                     labels->count > 0 ? "" : ", nor any labels; give indices");
}

bool class_filter_read(class_filter *f, const char *list, const line_list *labels, error *err) {
    for (const char *at = list; *(at += strspn(at, ", ")); at += strcspn(at, ",")) {
        bytes label = match_label(at, labels);
        size_t digits = strspn(at, "0123456789");
        if (label.size > 0) {
            for (size_t i = 0; i < labels->count; i++)
                if (bytes_are(label, labels->items[i])) add(f, i);
            at += label.size;
        } else if (digits > 0 && digits <= MOST_DIGITS && ends_word(at + digits)) {
            add(f, strtoul(at, NULL, 10));
        } else {
            return fail_unknown((bytes){at, strcspn(at, ",")}, labels, err);
        }
    }
    return true;
}

bool class_filter_keeps(const class_filter *f, size_t index) {
    return f->indices.size == 0 ||
           bsearch(&index, f->indices.data, f->indices.size / sizeof index, sizeof index, rising);
}

void class_filter_free(class_filter *f) {
    buffer_free(&f->indices);
}
