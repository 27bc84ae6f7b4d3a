/* A model's file, as graph/ reads it. The input is the file, in either format.
 *
 * It is read, or refused with a reason. Reading only its external data finds every file that its
 * initializers name. The judge of its rows comes to an end, and finds a quantiser that takes an
 * input to an output. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "graph/coupling/coupling.h"
#include "graph/external_data.h"
#include "graph/onnx.h"
#include "graph/summary.h"

static const char *file_holding(bytes content) {
    static char path[32];
    static int fd = -1;
    if (fd < 0) {
        fd = memfd_create("model", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    REQUIRE(fd >= 0 && ftruncate(fd, 0) == 0);
    REQUIRE(pwrite(fd, content.data, content.size, 0) == (ssize_t)content.size);
    return path;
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

void fuzz_one(bytes input) {
    const char *path = file_holding(input);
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
    onnx_free(model);
    external_files_free(&files);
}
