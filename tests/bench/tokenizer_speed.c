/* tokenizer_speed TOKENIZER_JSON TEXTS LIMIT: the texts are separated by NULs. Prints the seconds
 * that loading took, those that the texts took, each the best of five, and the sum of their ids. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "text/tokenizer.h"

enum { ROUNDS = 5 };

static bool encode_all(const tokenizer *t, buffer *texts, size_t limit, uint64_t *sum, error *err) {
    *sum = 0;
    for (const char *text = buffer_text(texts); text < texts->data + texts->size;) {
        tokenize_order order = {.first = bytes_of(text), .limit = limit};
        encoding e;
        if (!tokenizer_encode(t, &order, &e, err)) return false;
        for (size_t i = 0; i < e.count; i++)
            *sum += e.tokens[i].id;
        encoding_free(&e);
        text += order.first.size + 1;
    }
    return true;
}

int main(int argc, char **argv) {
    error err = {.text = "usage: tokenizer_speed TOKENIZER_JSON TEXTS LIMIT"};
    buffer texts = {0};
    bool ok = argc == 4 && file_read(argv[2], SIZE_MAX, &texts, &err);
    double loading = INFINITY, encoding_time = INFINITY;
    uint64_t sum = 0;
    for (int round = 0; ok && round < ROUNDS; round++) {
        uint64_t start = clock_now();
        tokenizer *t = tokenizer_load(argv[1], &err);
        uint64_t loaded = clock_now();
        ok = t && encode_all(t, &texts, strtoul(argv[3], NULL, 10), &sum, &err);
        encoding_time = fmin(encoding_time, clock_seconds(clock_now() - loaded));
        loading = fmin(loading, clock_seconds(loaded - start));
        tokenizer_free(t);
    }
    buffer_free(&texts);
    if (ok)
        printf("%f %f %" PRIu64 "\n", loading, encoding_time, sum);
    else
        fprintf(stderr, "%s\n", err.text);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
