#include "config/model_info.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "config/padding.h"
#include "config/recipe_builder.h"
#include "config/sequence_ports.h"

/* LightGBM's exporter declares one label, whatever the number of rows. Where the operators have
 * shown that every output goes by the rows, they are believed. */
static void correct_row_counts(const model_info *m, signature *s) {
    signature inputs_alone = {.inputs = s->inputs, .outputs = s->inputs};
    if (m->coupling || m->settings.batching == BATCHING_OFF || !signature_has_rows(&inputs_alone))
        return;
    for (tensor_spec *spec = s->outputs.items; spec < s->outputs.items + s->outputs.count; spec++)
        if (spec->shape.rank > 0 && spec->shape.dims[0] == 1) spec->shape.dims[0] = DYNAMIC;
}

static bool lacks_first_axis(const port_list *ports, const spec_list *specs) {
    size_t index;
    for (size_t i = 0; i < ports->count; i++) {
        const triton_port *port = &ports->items[i];
        if (port->has_dims && spec_find(specs, bytes_of(port->name), &index) &&
            !specs->items[index].any_rank &&
            (port->has_reshape ? port->reshape : port->dims).rank + 1 ==
                specs->items[index].shape.rank)
            return true;
    }
    return false;
}

/* Where a config lists only inputs or only outputs, Triton adds a batch if the graph has rows. So
 * such a config may leave that axis out without a max_batch_size. */
static void complete_batch_axis(model_settings *s, const signature *graph) {
    triton_config *t = &s->triton;
    if (t->max_batch_size > 0 || (t->inputs.count > 0 && t->outputs.count > 0) ||
        !signature_has_rows(graph) ||
        !(lacks_first_axis(&t->inputs, &graph->inputs) ||
          lacks_first_axis(&t->outputs, &graph->outputs)))
        return;
    t->decides_batch_axis = true;
    t->max_batch_size = s->max_batch;
}

bool model_info_recognizes(const model_info *m, signature *s) {
    correct_row_counts(m, s);
    return signature_equal(s, &m->signature);
}

static void learn_of_sequences(model_info *m) {
    triton_config *t = &m->settings.triton;
    recipe_init(&m->recipe);
    error_format(&m->recipe.problem, ERR_INVALID,
                 "it keeps state between the requests of a sequence, and takes no photo");
    hub_files_free(&m->settings.hub);
    if (!t->decides_batch_axis && sequence_graph_has_batch(&t->sequences, &m->signature))
        t->max_batch_size = m->settings.max_batch;
    t->decides_batch_axis = true;
    if (t->max_batch_size == 0) m->settings.batching = BATCHING_OFF;
}

bool model_info_learn(model_info *m, const signature *s, error *err) {
    m->signature = *s;
    correct_row_counts(m, &m->signature);
    complete_batch_axis(&m->settings, &m->signature);
    signature_copy(&m->signature, &m->wire);
    if (model_keeps_sequences(m))
        learn_of_sequences(m);
    else
        recipe_work_out(&m->signature, &m->operators, &m->settings, &m->recipe);
    const error *doubt = &m->settings.label_file.doubt;
    if (doubt->kind != ERR_NONE && m->settings.image.task != TASK_OCR)
        log_warning("%s", doubt->text);
    if (m->recipe.problem.kind ==
        ERR_UNAVAILABLE) { /* its hub files could not be opened just now */
        *err = m->recipe.problem;
        return false;
    }
    return triton_shape_signature(&m->settings.triton, &m->wire, err) &&
           (!model_keeps_sequences(m) ||
            sequence_ports_bind(&m->settings.triton, m->options->sequence_bytes, &m->wire, err)) &&
           table_layout_make(&m->wire, &m->operators, &m->settings.table, &m->table, err) &&
           (!m->settings.padding_object ||
            padding_apply(m->settings.padding_object, &m->signature, err));
}

bool model_info_declare(model_info *m, error *err) {
    recipe_init(&m->recipe);
    if (m->settings.pipeline.kind == PIPELINE_OCR)
        m->recipe.is_ocr_pipeline = true;
    else
        error_format(&m->recipe.problem, ERR_INVALID, "it is an ensemble, which takes no photo");
    hub_files_free(&m->settings.hub);
    triton_declare_signature(&m->settings.triton, &m->signature);
    signature_copy(&m->signature, &m->wire);
    return triton_shape_signature(&m->settings.triton, &m->wire, err) &&
           table_layout_make(&m->wire, &m->operators, &m->settings.table, &m->table, err);
}

void model_info_free(model_info *m) {
    model_settings_free(&m->settings);
    signature_free(&m->signature);
    signature_free(&m->wire);
    recipe_free(&m->recipe);
    table_layout_free(&m->table);
    text_recipe_free(&m->text);
    free(m->coupling);
    operator_summary_free(&m->operators);
}

static bool takes_rows(const model_info *m) {
    if (!signature_has_rows(&m->signature)) return false;
    /* With only one axis, Triton's config would have no dimensions left to list. */
    for (size_t i = 0; i < m->signature.inputs.count; i++) {
        const tensor_spec *spec = &m->signature.inputs.items[i];
        if (spec->presence == OPTIONAL || (spec->presence == REQUIRED && spec->shape.rank < 2))
            return false;
    }
    return true;
}

bool model_has_batch_axis(const model_info *m) {
    if (m->settings.triton.decides_batch_axis) return m->settings.triton.max_batch_size > 0;
    return !m->rows_coupled && takes_rows(m);
}

bool model_gave_rows(const model_info *m, const tensor *output, int64_t rows_sent) {
    const shape *s = &output->shape;
    if (s->rank == 0 || model_has_batch_axis(m)) return s->rank > 0;
    if (m->settings.triton.decides_batch_axis || s->dims[0] < 2) return false;
    /* One value for each place is a list of scores, such as [1000] or [1000,1,1], unless each has
     * come from a row. */
    return tensor_count(output) > (size_t)s->dims[0] || (s->dims[0] == rows_sent && takes_rows(m));
}

bool model_takes_tensors(const model_info *m, error *err) {
    return m->settings.pipeline.kind != PIPELINE_OCR ||
           error_set(
               err, ERR_INVALID,
               "model '%s' is an OCR pipeline, which takes no tensors; send a photo to its /ocr",
               m->name);
}

bool model_accepts(const model_info *m, const tensor_spec *spec, const tensor *t, error *err) {
    uint64_t most = m->settings.triton.max_batch_size;
    return spec_accepts(spec, t, err) &&
           (most == 0 || spec->presence == DEFAULTED || (uint64_t)t->shape.dims[0] <= most ||
            error_set(err, ERR_INVALID,
                      "it has %" PRId64 " rows, but the model's max_batch_size is %" PRIu64,
                      t->shape.dims[0], most));
}
