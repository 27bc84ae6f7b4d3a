#include "text/tokenizer_file.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

/* A tree takes many times the room of its text. */
#define MAX_TREE_TEXT (4 * MIB)

typedef struct reading {
    json_reader json;
    tokenizer_file *file;
    vocabulary *words;
    size_t tree_text_left;
} reading;

static void read_tree(reading *r, json_t *parent, bytes key) {
    size_t rest = (size_t)(r->json.end - r->json.at), size = MIN(rest, r->tree_text_left);
    json_error_t fault;
    json_t *value = json_loadb(r->json.at, size,
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &fault);
    size_t used = (size_t)fault.position;
    if (used + key.size >= r->tree_text_left) {
        json_decref(value);
        error_format(r->json.err, ERR_TOO_LARGE,
                     "it has more than %zu MiB besides its vocabulary and merges",
                     MAX_TREE_TEXT / MIB);
        json_abandon(&r->json);
    } else if (!value) {
        json_fail_with(&r->json, "invalid JSON at byte %zu, in '%.*s': %s",
                       (size_t)(r->json.at - r->json.start) + used, BYTES_ARG(key), fault.text);
    } else {
        char *name = xstrndup(key.data, key.size);
        json_object_set_new_nocheck(parent, name, value);
        free(name);
        r->json.at += used;
        r->tree_text_left -= used + key.size;
    }
}

/* The library divides the digits by a power of ten, which can be a bit off the nearest double. That
 * bit decides between splits that are otherwise equal, as those of "-------" are. */
static double as_the_library_reads(const char *number) {
    bool negative = *number == '-', in_fraction = false, full = false;
    uint64_t digits = 0;
    double exponent = 0;
    for (number += negative; isdigit((uint8_t)*number) || *number == '.'; number++) {
        if (*number == '.') {
            in_fraction = true;
            continue;
        }
        uint64_t digit = (uint64_t)(*number - '0');
        full = full || digits > (UINT64_MAX - digit) / 10;
        if (!full) digits = digits * 10 + digit;
        exponent += full - in_fraction;
    }
    if (*number == 'e' || *number == 'E') exponent += (double)strtol(number + 1, NULL, 10);
    double scale = pow(10, fabs(exponent));
    double size = exponent < 0 ? (double)digits / scale : (double)digits * scale;
    return negative ? -size : size;
}

static bool read_score(json_reader *json, double *out) {
    json_peek(json);
    const char *end = json->at;
    if (number_read(&end, TYPE_FP64, &(uint64_t){0}) != NUMBER_OK)
        return json_fail_type(json, "a token's score", "a number");
    *out = as_the_library_reads(json->at);
    json->at += end - json->at;
    return true;
}

static bool expect(json_reader *json, const char *mark) {
    return json_take(json, mark) || json_fail_expecting(json, "a token as [text, score]");
}

static void add_token(reading *r, bytes text, uint64_t id) {
    if (!vocabulary_add(r->words, text, id, r->json.err)) json_abandon(&r->json);
}

static void read_scored_tokens(reading *r) {
    json_reader *json = &r->json;
    buffer *scores = &r->file->scores;
    for (bool fresh = json_open_array(json, "'vocab'"); json_next_element(json, &fresh);) {
        bytes text;
        double score = 0;
        if (!expect(json, "[") || !json_read_string(json, "a token", &text) || !expect(json, ",") ||
            !read_score(json, &score) || !expect(json, "]"))
            return;
        add_token(r, text, scores->size / sizeof score);
        buffer_append(scores, &score, sizeof score);
        r->words->size = scores->size / sizeof score;
    }
}

static void read_numbered_tokens(reading *r) {
    bytes text;
    int64_t id;
    for (bool fresh = json_open_object(&r->json, "'vocab'");
         json_next_key(&r->json, &fresh, &text);)
        if (json_read_integer(&r->json, "a token's id", &id)) add_token(r, text, (uint64_t)id);
}

static void read_model(reading *r) {
    json_reader *json = &r->json;
    json_t *model = json_object();
    json_object_set_new(r->file->root, "model", model);
    bytes key;
    for (bool fresh = json_open_object(json, "'model'"); json_next_key(json, &fresh, &key);) {
        if (bytes_are(key, "merges")) {
            /* They may come before the vocabulary that they speak of. */
            r->file->merges = *json;
            json_skim(json);
        } else if (!bytes_are(key, "vocab")) {
            read_tree(r, model, key);
        } else if (r->words->size > 0) {
            json_fail_with(json, "it has two vocabularies");
        } else if (json_peek(json) == '[') {
            read_scored_tokens(r);
        } else {
            read_numbered_tokens(r);
        }
    }
}

bool tokenizer_file_read(buffer *json, tokenizer_file *out, vocabulary *words, error *err) {
    memset(buffer_reserve(json, JSON_PADDING), 0, JSON_PADDING);
    *out = (tokenizer_file){.root = json_object()};
    reading r = {json_reader_start(json->data, json->size, err), out, words, MAX_TREE_TEXT};
    bytes key;
    for (bool fresh = json_open_object(&r.json, "it"); json_next_key(&r.json, &fresh, &key);)
        bytes_are(key, "model") ? read_model(&r) : read_tree(&r, out->root, key);
    return json_reader_finish(&r.json) &&
           (words->size > 0 || error_set(err, ERR_INVALID, "it has no 'model' with a 'vocab'"));
}

void tokenizer_file_free(tokenizer_file *file) {
    json_decref(file->root);
    buffer_free(&file->scores);
}
