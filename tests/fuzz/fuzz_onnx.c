/* A model's file, as graph/ reads it. The input is the file, in either format.
 *
 * It is read, or refused with a reason. Reading only its external data finds every file that its
 * initializers name. The judge of its rows comes to an end, and finds a quantiser that takes an
 * input to an output. The rewriter refuses it with a reason, or writes a probe and a copy that read
 * back, and in which each value is made once before it is read. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "graph/coupling/coupling.h"
#include "graph/external_data.h"
#include "graph/onnx.h"
#include "graph/rewrite/edges.h"
#include "graph/rewrite/rewriter.h"
#include "graph/summary.h"

enum { GIVEN, WRITTEN, FILES };

static const char *file_holding(int which, bytes content) {
    static char paths[FILES][32];
    static int fds[FILES];
    if (!*paths[which]) {
        fds[which] = memfd_create("model", MFD_CLOEXEC);
        snprintf(paths[which], sizeof paths[which], "/proc/self/fd/%d", fds[which]);
    }
    REQUIRE(fds[which] >= 0 && ftruncate(fds[which], 0) == 0);
    REQUIRE(pwrite(fds[which], content.data, content.size, 0) == (ssize_t)content.size);
    return paths[which];
}

static bool is_listed(const external_files *files, const char *name) {
    if (strncmp(name, "./", 2) == 0) name += 2;
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->names[i], name) == 0) return true;
    return false;
}

static void check_initializer(const onnx_tensor *t, const external_files *files) {
    for (size_t i = 0; i < t->n_external_data; i++) {
        const char *name = t->external_data[i]->value;
        if (*name && strcmp(t->external_data[i]->key, "location") == 0)
            REQUIRE(is_listed(files, name));
    }
}

static bool only_quantizes(const onnx_model *model) {
    const onnx_graph *g = model->graph;
    if (g->n_node != 1 || g->n_input != 1 || g->n_output != 1 || model->n_functions > 0)
        return false;
    const onnx_node *node = g->node[0];
    return strcmp(node->op_type, "DynamicQuantizeLinear") == 0 && node->n_input > 0 &&
           node->n_output > 0 && *node->input[0] && *node->output[0] &&
           strcmp(node->input[0], g->input[0]->name) == 0 &&
           strcmp(node->output[0], g->output[0]->name) == 0;
}

static void check_summary(const onnx_model *model) {
    operator_summary summary = {0};
    graph_summarize(model, &summary);
    REQUIRE(summary.endings.count <= model->graph->n_output);
    operator_summary_free(&summary);
}

static void check_coupling(const onnx_model *model) {
    char *reason = coupling_find(model);
    REQUIRE(reason ? *reason : !only_quantizes(model));
    free(reason);
}

static const onnx_graph *read_back(const char *path, region *memory) {
    const onnx_model *model = onnx_read_whole(path, memory, &(error){0});
    REQUIRE(model && edges_index(&(edges){0}, model->graph, memory, &(error){0}));
    return model->graph;
}

/* The file's own bytes stand in for what the probe would give. */
static bool observe(rewriter *r, const onnx_graph *probe, bytes input, region *memory) {
    size_t count = (size_t)probe->output[0]->type->tensor_type->shape->dim[1]->dim_value;
    float *statistics = REGION_NEW(memory, float, count);
    for (size_t i = 0; i < count; i++)
        statistics[i] = (float)(int8_t)input.data[input.size - 1 - i / 4 % input.size] + (float)i;
    error err = {0};
    bool ok = rewriter_observe(r, statistics, count, &err);
    REQUIRE(ok || is_explained(&err));
    return ok;
}

static void check_copy(rewriter *r, bytes input, const char *path, region *memory) {
    size_t count;
    const model_layer *layers = rewriter_layers(r, &count);
    layer_method *methods = REGION_NEW(memory, layer_method, count);
    for (size_t i = 0; i < count; i++) {
        methods[i] = layers[i].methods[(input.size >> i % 8) % layers[i].method_count];
        double noise = rewriter_noise(r, i, methods[i]);
        REQUIRE(noise >= 0 && noise <= 2);
    }
    error err = {0};
    if (rewriter_write(r, methods, path, &err))
        read_back(path, memory);
    else
        REQUIRE(strstr(err.text, "need samples"));
}

static void check_rewriting(const char *path, bytes input, precision to) {
    error err = {0};
    rewriter *r = rewriter_open(path, to, &err);
    REQUIRE(r || is_explained(&err));
    if (!r) return;
    region memory = {0};
    const char *written = file_holding(WRITTEN, bytes_of(""));
    REQUIRE(rewriter_write_probe(r, written, &err));
    if (observe(r, read_back(written, &memory), input, &memory))
        check_copy(r, input, written, &memory);
    region_free(&memory);
    rewriter_close(r);
}

void fuzz_one(bytes input) {
    const char *path = file_holding(GIVEN, input);
    external_files files;
    error err = {0};
    REQUIRE(external_files_find(path, &files, &err) || is_explained(&err));
    for (size_t i = 1; i < files.count; i++)
        REQUIRE(strcmp(files.names[i - 1], files.names[i]) < 0);

    err = (error){0};
    onnx_model *model = onnx_read(path, &err);
    REQUIRE(model || is_explained(&err));
    for (size_t i = 0; model && i < model->graph->n_initializer; i++)
        check_initializer(model->graph->initializer[i], &files);
    if (model) check_coupling(model);
    if (model) check_summary(model);
    check_rewriting(path, input, PRECISION_INT8);
    check_rewriting(path, input, PRECISION_FP16);
    onnx_free(model);
    external_files_free(&files);
}
