/* A JSON reader that builds no tree: the caller asks for what it expects, in order. The first
 * failure is kept in `err` and makes every later call fail, so loops end by themselves.
 *
 *     for (bool fresh = json_open_object(r, "the request"); json_next_key(r, &fresh, &key);)
 *         bytes_are(key, "id") ? json_read_string(r, "'id'", &id) : json_skip(r);
 *
 * `what` names a value in the message for a wrong type. */
#pragma once

#include "base/error.h"
#include "base/number.h"

/* The text must be followed by this many NUL bytes. */
enum { JSON_PADDING = NUMBER_PADDING + 8 };

typedef struct json_reader {
    char *start, *at, *end;
    error *err;
    bool failed;
    size_t unescaped_breaks; /* line feeds that are in the text now, and were not at first */
} json_reader;

/* Strings are unescaped where they stand, so the text must be writable, and outlive them. */
json_reader json_reader_start(char *text, size_t size, error *err);
/* Such a text fails at once, with a message that says so. */
bool json_is_utf16(const json_reader *r);
/* Fails unless only white space is left. */
bool json_reader_finish(json_reader *r);

void json_fail_with(json_reader *r, const char *format, ...) PRINTF_LIKE(2);
#define json_fail(r, ...) (json_fail_with(r, __VA_ARGS__), error_failed())
/* Fails with the error that the caller has just put in `err`. */
static inline bool json_abandon(json_reader *r) {
    r->failed = true;
    return false;
}
/* Fails for bad syntax, saying where. */
bool json_fail_expecting(json_reader *r, const char *expected);
/* Fails with "`what` must be `wanted`, not ...", quoting the value that comes next. */
bool json_fail_type(json_reader *r, const char *what, const char *wanted);

static inline char json_peek(json_reader *r) {
    while (*r->at <= ' ' && (*r->at == ' ' || *r->at == '\n' || *r->at == '\r' || *r->at == '\t'))
        r->at++;
    return *r->at;
}

/* Consumes `word` if it comes next. */
static inline bool json_take(json_reader *r, const char *word) {
    size_t size = strlen(word);
    if (json_peek(r) != word[0] || strncmp(r->at, word, size) != 0) return false;
    r->at += size;
    return true;
}

/* Each returns whether the container is fresh; pass that to the matching "next" function, which is
 * true while a value waits to be read. [] counts as an empty object, since PHP writes one so.
 * Members whose value is null are passed over as absent, except by json_next_member(). */
bool json_open_object(json_reader *r, const char *what);
bool json_next_key(json_reader *r, bool *fresh, bytes *key);
bool json_next_member(json_reader *r, bool *fresh, bytes *key);
bool json_open_array(json_reader *r, const char *what);
bool json_next_element(json_reader *r, bool *fresh);

bool json_read_string(json_reader *r, const char *what, bytes *out);
bool json_read_bool(json_reader *r, const char *what, bool *out);
bool json_read_integer(json_reader *r, const char *what, int64_t *out);

/* Passes over one value. Skimming only matches brackets: use it on a value that is read later. */
bool json_skip(json_reader *r);
bool json_skim(json_reader *r);
