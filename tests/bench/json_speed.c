/* Times the reader and the writer of tensor JSON against jansson, on one image's worth of floats.
 * Each line of output has the task, our milliseconds and jansson's, separated by tabs. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json_tensor.h"
#include "base/json_write.h"

enum { COUNT = 3 * 224 * 224, ROUNDS = 21 };

static float values[COUNT], read_back[COUNT];
static const tensor written = {TYPE_FP32, {1, {COUNT}}, values, sizeof values};
static json_t *tree;

static void read_ours(buffer *text) {
    error err;
    tensor t = written;
    json_reader r = json_reader_start(text->data, text->size, &err);
    if (!json_read_data(&r, &t, read_back) ||
        !bytes_equal(tensor_bytes(&t), tensor_bytes(&written)))
        abort();
}

static void read_jansson(buffer *text) {
    json_decref(tree);
    tree = json_loadb(text->data, text->size, 0, NULL);
}

static void write_ours(buffer *text) {
    text->size = 0;
    json_put_data(text, &written);
}

static void write_jansson(buffer *text) {
    json_dumpb(tree, text->data, text->capacity, JSON_COMPACT);
}

static double best_milliseconds(void (*work)(buffer *), buffer *text) {
    uint64_t best = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = clock_now();
        work(text);
        uint64_t taken = clock_now() - start;
        best = MIN(best, taken);
    }
    return 1e3 * clock_seconds(best);
}

static void compare(const char *what, void (*ours)(buffer *), void (*theirs)(buffer *),
                    buffer *text) {
    memset(buffer_reserve(text, JSON_PADDING), 0, JSON_PADDING);
    double slow = best_milliseconds(theirs, text), quick = best_milliseconds(ours, text);
    printf("%s\t%f\t%f\n", what, quick, slow);
}

int main(void) {
    unsigned short seed[3] = {1, 2, 3};
    buffer text = {0};
    buffer_putc(&text, '[');
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = (float)(erand48(seed) * 5 - 2.5);
        buffer_printf(&text, "%s%.17g", i ? ", " : "", values[i]);
    }
    buffer_putc(&text, ']');

    compare("Read, as Python writes", read_ours, read_jansson, &text);
    compare("Write", write_ours, write_jansson, &text);
    compare("Read, shortest digits", read_ours, read_jansson, &text);
    json_decref(tree);
    buffer_free(&text);
    return 0;
}
