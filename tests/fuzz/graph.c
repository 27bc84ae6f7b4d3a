#include "graph.h"

#include <stdlib.h>

#include "fuzz.h"
#include "server/inference/describe.h"
#include "server/models/registry.h"

static void add_spec(spec_list *specs, presence need, char *line) {
    const char *name = strsep(&line, " "), *type = line ? strsep(&line, " ") : "";
    tensor_spec spec = {.presence = need, .any_rank = !line};
    size_t index;
    if (!datatype_find(bytes_of(type), &spec.type) || spec_find(specs, bytes_of(name), &index))
        return;
    spec.name = xstrdup(name);
    do {
        int64_t dim = line ? strtoll(strsep(&line, " "), NULL, 10) : DYNAMIC;
        spec.dim_names[spec.shape.rank] = xstrdup(dim < 0 ? "n" : "");
        spec.shape.dims[spec.shape.rank++] = MAX(dim, DYNAMIC);
    } while (line && spec.shape.rank < MAX_RANK);
    specs->items = xrealloc(specs->items, specs->count + 1, sizeof spec);
    specs->items[specs->count++] = spec;
}

static void add_line(char *line, signature *out) {
    bytes kind = bytes_of(strsep(&line, " "));
    if (!line) return;
    if (bytes_are(kind, "in")) add_spec(&out->inputs, REQUIRED, line);
    if (bytes_are(kind, "optional")) add_spec(&out->inputs, OPTIONAL, line);
    if (bytes_are(kind, "out")) add_spec(&out->outputs, REQUIRED, line);
    if (bytes_are(kind, "meta")) {
        bytes key = bytes_of(strsep(&line, " "));
        pairs_set(&out->metadata, key, bytes_of(line ? line : ""));
    }
}

void graph_read(bytes text, signature *out) {
    signature_copy(&(signature){0}, out);
    while (text.size > 0) {
        char *line = copy_text(take_line(&text));
        add_line(line, out);
        free(line);
    }
}

static void check_descriptions(const model *m) {
    buffer text = {0};
    buffer_puts(&text, "[{");
    describe_metadata(&text, &(registry){0}, m);
    buffer_puts(&text, "},{");
    describe_config(&text, m);
    buffer_puts(&text, "}]");
    REQUIRE(is_json(buffer_view(&text)));
    buffer_free(&text);
}

static void check_recipe(const model *m) {
    const recipe *r = &m->info.recipe;
    const image_settings *s = &m->info.settings.image;
    if (r->takes_images) REQUIRE(r->input < m->info.signature.inputs.count);
    if (r->problem.kind != ERR_NONE) return;
    REQUIRE(r->takes_images && r->output < m->info.signature.outputs.count && s->task != TASK_AUTO);
    REQUIRE(s->fit == FIT_KEEP || s->fit == FIT_PAD || (s->width > 0 && s->height > 0));
    for (size_t i = 0; i < s->std.count; i++)
        REQUIRE(s->std.values[i] != 0);
}

static void check_states(const model_info *m) {
    const sequence_settings *all = &m->settings.triton.sequences;
    for (size_t i = 0; i < all->state_count; i++) {
        const state_tensor *s = &all->states[i];
        REQUIRE(m->wire.inputs.items[s->input].presence == DEFAULTED);
        REQUIRE(spec_accepts(&m->signature.inputs.items[s->input], &s->initial, &(error){0}));
        REQUIRE(s->output < m->signature.outputs.count && s->initial.size <= MIB);
    }
}

static void name_model(model *m) {
    static site nowhere;
    static const options usual = {.sequence_bytes = MIB};
    if (!m->info.options) m->info.options = &usual;
    m->deployment.sites = &nowhere;
    m->deployment.batching.reason = "it was not tried";
    m->info.name = "model";
    m->info.version = "1";
}

bool graph_declare(model *m) {
    error err = {0};
    name_model(m);
    bool ok = model_info_declare(&m->info, &err);
    REQUIRE(ok || is_explained(&err));
    if (ok) check_descriptions(m);
    return ok;
}

bool graph_learn(model *m) {
    error err = {0};
    name_model(m);
    signature graph = m->info.signature, copy;
    signature_copy(&graph, &copy);
    REQUIRE(signature_equal(&graph, &copy));
    signature_free(&copy);

    bool ok = model_info_learn(&m->info, &graph, &err);
    check_recipe(m);
    if (ok) check_states(&m->info);
    REQUIRE(ok || is_explained(&err));
    if (ok) check_descriptions(m);
    return ok;
}

void graph_free(model *m) {
    model_info_free(&m->info);
}
