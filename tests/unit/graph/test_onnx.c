#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/buffer.h"
#include "graph/external_data.h"
#include "graph/onnx.h"
#include "unit.h"

enum { GRAPH = 7, NODE = 1, INITIALIZER = 5, ATTRIBUTE = 5, SUBGRAPH = 6, RAW_DATA = 9 };

#define NAMES_WEIGHTS "\x6a\x11\x0a\x08location\x12\x05w.bin"

static void put_varint(buffer *b, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        buffer_putc(b, (char)(number | 0x80));
    buffer_putc(b, (char)number);
}

/* Makes `*b` a field of another message. `missing` more bytes of it are still to come. */
static void wrap(buffer *b, unsigned field, uint64_t missing) {
    buffer outer = {0};
    put_varint(&outer, field << 3 | 2);
    put_varint(&outer, b->size + missing);
    buffer_append(&outer, b->data, b->size);
    buffer_free(b);
    *b = outer;
}

/* It lasts until the next call. The zeros take no memory. */
static const char *file_of(bytes content, uint64_t zeros) {
    static char path[32];
    static int fd = -1;
    if (fd >= 0) close(fd);
    fd = memfd_create("model", MFD_CLOEXEC);
    assert_int_equal(write(fd, content.data, content.size), content.size);
    assert_int_equal(ftruncate(fd, (off_t)(content.size + zeros)), 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

static error failure_of(const char *path) {
    error err = {0};
    onnx_free(onnx_read(path, &err));
    return err;
}

static size_t files_named_by(const char *path) {
    external_files files;
    assert_true(external_files_find(path, &files, &(error){0}));
    for (size_t i = 0; i < files.count; i++)
        assert_string_equal(files.names[i], "w.bin");
    external_files_free(&files);
    return files.count;
}

/* A model whose one tensor lies that many subgraphs deep. */
static buffer nested(unsigned subgraphs) {
    buffer b = {0};
    buffer_puts(&b, NAMES_WEIGHTS);
    wrap(&b, INITIALIZER, 0);
    while (subgraphs-- > 0) {
        wrap(&b, SUBGRAPH, 0);
        wrap(&b, ATTRIBUTE, 0);
        wrap(&b, NODE, 0);
    }
    wrap(&b, GRAPH, 0);
    return b;
}

TEST(weights_are_found_as_deep_as_protobuf_allows) {
    buffer model = nested(32);
    assert_int_equal(files_named_by(file_of(buffer_view(&model), 0)), 1);
    buffer_free(&model);
}

/* The outline stops reading an attribute at a long list, but protobuf-c would not. */
TEST(a_whole_model_cannot_hide_its_depth_behind_a_list) {
    enum { TEXT = 4, LONG = 300 };
    buffer model = {0}, deep = nested(5000), subgraph = {0};
    buffer_append(&model, (char[LONG]){0}, LONG);
    wrap(&model, TEXT, 0);
    buffer_putc(&subgraph, SUBGRAPH << 3 | 2);
    buffer_append(&subgraph, deep.data + 1, deep.size - 1);
    buffer_append(&model, subgraph.data, subgraph.size);
    wrap(&model, ATTRIBUTE, 0);
    wrap(&model, NODE, 0);
    wrap(&model, GRAPH, 0);
    region memory = {0};
    error err = {0};
    assert_null(onnx_read_whole(file_of(buffer_view(&model), 0), &memory, &err));
    assert_mentions(err.text, "over 100 deep");
    assert_null(onnx_read_whole(file_of(bytes_of(""), 2 * GIB), &memory, &err));
    assert_mentions(err.text, "external data");
    region_free(&memory);
    buffer_free(&model);
    buffer_free(&deep);
    buffer_free(&subgraph);
}

TEST(deeper_nesting_is_refused) {
    buffer model = nested(5000);
    error err = failure_of(file_of(buffer_view(&model), 0));
    assert_mentions(err.text, "over 100 deep");
    buffer_free(&model);
}

TEST(bytes_that_only_look_like_a_name_are_none) {
    buffer model = {0};
    buffer_puts(&model, NAMES_WEIGHTS);
    wrap(&model, RAW_DATA, 0);
    wrap(&model, INITIALIZER, 0);
    wrap(&model, GRAPH, 0);
    assert_int_equal(files_named_by(file_of(buffer_view(&model), 0)), 0);
    buffer_free(&model);
}

TEST(a_model_that_is_cut_short_names_no_weights) {
    buffer model = nested(1);
    for (size_t size = 0; size < model.size; size++) {
        const char *path = file_of((bytes){model.data, size}, 0);
        assert_int_equal(failure_of(path).kind, ERR_UNSUPPORTED);
        assert_int_equal(files_named_by(path), 0);
    }
    buffer_free(&model);
}

static size_t peak_memory(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_maxrss * KIB;
}

TEST(weights_are_not_read) {
    buffer file = {0};
    wrap(&file, RAW_DATA, GIB);
    wrap(&file, INITIALIZER, GIB);
    wrap(&file, GRAPH, GIB);
    size_t before = peak_memory();

    onnx_model *model = onnx_read(file_of(buffer_view(&file), GIB), &(error){0});

    assert_non_null(model);
    assert_int_equal(model->graph->n_initializer, 1);
    assert_in_range(peak_memory() - before, 0, 16 * MIB);
    onnx_free(model);
    buffer_free(&file);
}

TEST(a_graph_past_the_limits_is_refused_but_its_weights_are_found) {
    buffer model = {0};
    buffer_puts(&model, NAMES_WEIGHTS);
    wrap(&model, INITIALIZER, 0);
    for (int i = 0; i < 200000; i++)
        buffer_append(&model, (char[]){NODE << 3 | 2, 0}, 2);
    wrap(&model, GRAPH, 0);
    const char *path = file_of(buffer_view(&model), 0);

    assert_int_equal(failure_of(path).kind, ERR_TOO_LARGE);
    assert_int_equal(files_named_by(path), 1);
    buffer_free(&model);
}

static size_t place_of(const onnx_graph *g, const char *op_type) {
    size_t i = 0;
    while (i < g->n_node && strcmp(g->node[i]->op_type, op_type) != 0)
        i++;
    assert_true(i < g->n_node);
    return i;
}

TEST(both_formats_give_nodes_in_order) {
    const char *paths[] = {"tests/fuzz/models/branches.onnx", "tests/fuzz/models/branches.ort"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        onnx_model *model = onnx_read(paths[i], &(error){0});
        assert_non_null(model);
        const onnx_graph *g = model->graph;
        assert_string_equal(g->input[0]->name, "x");
        assert_true(place_of(g, "Reshape") < place_of(g, "If"));
        assert_true(place_of(g, "If") < place_of(g, "Softmax"));
        assert_int_equal(g->node[place_of(g, "Softmax")]->attribute[0]->i, 1);
        assert_int_equal(g->node[place_of(g, "If")]->attribute[0]->g->n_node, 1);
        onnx_free(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_are_not_read), /* first, while the peak is low */
        cmocka_unit_test(weights_are_found_as_deep_as_protobuf_allows),
        cmocka_unit_test(a_whole_model_cannot_hide_its_depth_behind_a_list),
        cmocka_unit_test(deeper_nesting_is_refused),
        cmocka_unit_test(bytes_that_only_look_like_a_name_are_none),
        cmocka_unit_test(a_model_that_is_cut_short_names_no_weights),
        cmocka_unit_test(a_graph_past_the_limits_is_refused_but_its_weights_are_found),
        cmocka_unit_test(both_formats_give_nodes_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
