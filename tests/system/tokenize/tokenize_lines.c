/* tokenize_lines TOKENIZER_JSON: shows the tests all that text/ makes of a text, which no route
 * does. Each line of its input is an tokenize_order in JSON, and gets a line in reply. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "text/tokenizer.h"

static bytes text_of(json_t *order, const char *key) {
    json_t *text = json_object_get(order, key);
    return text ? (bytes){json_string_value(text), json_string_length(text)} : bytes_of("");
}

static void answer(const tokenizer *t, json_t *given) {
    tokenize_order order = {.first = text_of(given, "first"),
                            .second = text_of(given, "second"),
                            .pair = json_object_get(given, "second") != NULL,
                            .limit = (size_t)json_integer_value(json_object_get(given, "limit")),
                            .cut_left = json_is_true(json_object_get(given, "cut_left")),
                            .no_template = json_is_true(json_object_get(given, "no_template")),
                            .lowercase = json_is_true(json_object_get(given, "lowercase"))};
    encoding e;
    error err;
    if (!tokenizer_encode(t, &order, &e, &err)) {
        printf("{\"error\":\"%s\"}\n", err.text);
        return;
    }
    printf("{\"truncated\":%s,\"tokens\":[", e.truncated ? "true" : "false");
    for (size_t i = 0; i < e.count; i++) {
        const token *k = &e.tokens[i];
        printf("%s[%u,%u,%u,%u,%u,%u]", i ? "," : "", k->id, k->type_id, k->source, k->word,
               k->start, k->end);
    }
    puts("]}");
    encoding_free(&e);
}

int main(int argc, char **argv) {
    error err = {.text = "name a tokenizer.json"};
    tokenizer *t = argc == 2 ? tokenizer_load(argv[1], &err) : NULL;
    if (!t) {
        fprintf(stderr, "%s\n", err.text);
        return 2;
    }
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        json_t *order = json_loads(line, JSON_ALLOW_NUL, NULL);
        answer(t, order);
        json_decref(order);
    }
    free(line);
    tokenizer_free(t);
    return 0;
}
