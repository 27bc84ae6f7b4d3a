/* rewrite_model MODEL int8|fp16: lets the tests choose each layer's method, which `inferd optimize`
 * does itself. Each line of its input is an order in JSON, and gets a line in reply, which may have
 * an `error`. The empty order lists the layers.
 *
 *   {}   {"probe": PATH}   {"observe": PATH_OF_FLOATS}   {"write": PATH, "methods": [NAME...]} */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "graph/coupling/coupling.h"
#include "graph/onnx.h"
#include "graph/rewrite/rewriter.h"
#include "graph/summary.h"

static bool observe(rewriter *r, const char *path, error *err) {
    buffer floats = {0};
    bool ok = file_read(path, GIB, &floats, err) &&
              rewriter_observe(r, (const float *)floats.data, floats.size / sizeof(float), err);
    buffer_free(&floats);
    return ok;
}

static void judge(const onnx_model *copy, json_t *reply) {
    char *coupling = coupling_find(copy);
    operator_summary summary = {0};
    graph_summarize(copy, &summary);
    json_object_set_new(reply, "coupling", coupling ? json_string(coupling) : json_null());
    json_object_set_new(reply, "ending", json_string(summary.endings.values[0]));
    operator_summary_free(&summary);
    free(coupling);
}

static bool write_copy(rewriter *r, const char *path, json_t *names, json_t *reply, error *err) {
    size_t count;
    rewriter_layers(r, &count);
    layer_method *methods = xcalloc(count, sizeof *methods);
    for (size_t i = 0; i < count; i++)
        while (strcmp(layer_method_name(methods[i]), json_string_value(json_array_get(names, i))) !=
               0)
            methods[i]++;
    onnx_model *copy = rewriter_write(r, methods, path, err) ? onnx_read(path, err) : NULL;
    bool ok = copy;
    if (ok) judge(copy, reply);
    onnx_free(copy);
    free(methods);
    return ok;
}

static void describe(const rewriter *r, json_t *reply) {
    size_t count;
    const model_layer *all = rewriter_layers(r, &count);
    json_t *layers = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *noise = json_object();
        for (const layer_method *m = all[i].methods; m < all[i].methods + all[i].method_count; m++)
            json_object_set_new(noise, layer_method_name(*m), json_real(rewriter_noise(r, i, *m)));
        json_array_append_new(layers, json_pack("{ss ss so}", "name", all[i].name, "op_type",
                                                all[i].op_type, "noise", noise));
    }
    json_object_set_new(reply, "layers", layers);
    json_object_set_new(reply, "notes", json_string(rewriter_notes(r)));
}

static bool obey(rewriter *r, json_t *order, json_t *reply, error *err) {
    const char *path;
    if ((path = json_string_value(json_object_get(order, "probe"))))
        return rewriter_write_probe(r, path, err);
    if ((path = json_string_value(json_object_get(order, "observe")))) return observe(r, path, err);
    if ((path = json_string_value(json_object_get(order, "write"))))
        return write_copy(r, path, json_object_get(order, "methods"), reply, err);
    describe(r, reply);
    return true;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    error err = {0};
    rewriter *r = rewriter_open(
        argv[1], strcmp(argv[2], "fp16") == 0 ? PRECISION_FP16 : PRECISION_INT8, &err);
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        json_t *order = json_loads(line, 0, NULL), *reply = json_object();
        if (!r || !obey(r, order, reply, &err))
            json_object_set_new(reply, "error", json_string(err.text));
        json_dumpf(reply, stdout, JSON_COMPACT);
        putchar('\n');
        fflush(stdout);
        json_decref(order);
        json_decref(reply);
    }
    free(line);
    rewriter_close(r);
    return 0;
}
