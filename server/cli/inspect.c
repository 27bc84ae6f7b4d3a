#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "config/sequence_ports.h"
#include "server/cli/commands.h"
#include "server/cli/examiners.h"
#include "server/cli/example.h"
#include "server/cli/inspect_profile.h"
#include "server/event/loop.h"
#include "server/event/signals.h"
#include "server/inference/describe.h"
#include "server/models/registry.h"
#include "server/scheduler/tuning.h"

enum { MOST_DEFAULTS_SHOWN = 4 };

/* A name comes from the file, and must not be able to drive the terminal. */
static void put_name(buffer *out, const char *name, size_t width) {
    size_t start = out->size;
    json_put_escaped(out, bytes_of(name), false);
    while (out->size - start < width)
        buffer_putc(out, ' ');
}

static void put_dims(buffer *out, const tensor_spec *spec) {
    buffer_putc(out, '[');
    for (size_t axis = 0; axis < spec->shape.rank; axis++) {
        if (axis > 0) buffer_puts(out, ", ");
        if (spec->shape.dims[axis] == DYNAMIC && *spec->dim_names[axis])
            put_name(out, spec->dim_names[axis], 0);
        else
            buffer_printf(out, "%" PRId64, spec->shape.dims[axis]);
    }
    buffer_putc(out, ']');
}

static void put_spec(buffer *out, const tensor_spec *spec, size_t width) {
    buffer_puts(out, "  ");
    put_name(out, spec->name, width);
    buffer_printf(out, "  %-6s ", datatype_name(spec->type));
    if (spec->any_rank)
        buffer_puts(out, "any shape");
    else
        put_dims(out, spec);
    if (spec->as_json) buffer_puts(out, ", a sequence or map, as one JSON text per element");
    if (spec->presence != REQUIRED) buffer_puts(out, ", optional");
    buffer_putc(out, '\n');
}

static void put_specs(buffer *out, const char *title, const spec_list *specs) {
    size_t defaults = 0, width = 0;
    for (size_t i = 0; i < specs->count; i++)
        defaults += specs->items[i].presence == DEFAULTED;
    /* The defaulted ones come last. */
    size_t shown = specs->count - (defaults > MOST_DEFAULTS_SHOWN ? defaults : 0);
    for (size_t i = 0; i < shown; i++)
        width = MAX(width, strlen(specs->items[i].name));

    buffer_printf(out, "\n%s\n", title);
    for (size_t i = 0; i < shown; i++)
        put_spec(out, &specs->items[i], width);
    if (shown < specs->count)
        buffer_printf(out, "  and %zu weights that a request may override\n", defaults);
}

/* Without those that the server fills, or keeps. */
static void put_ports(buffer *out, const model_info *m, bool are_inputs) {
    const triton_config *t = &m->settings.triton;
    const spec_list *all = are_inputs ? &m->wire.inputs : &m->wire.outputs;
    spec_list shown = {.items = xcalloc(all->count, sizeof *shown.items)};
    for (size_t i = 0; i < all->count; i++)
        if (!(are_inputs ? sequence_fills_input(&t->sequences, i) : sequence_keeps_output(t, i)))
            shown.items[shown.count++] = all->items[i];
    put_specs(out, are_inputs ? "Inputs" : "Outputs", &shown);
    free(shown.items);
}

static void put_sequences(buffer *out, const sequence_settings *s) {
    buffer_printf(out, "\nSequences\n  Each ends after %g s with no request\n",
                  clock_seconds(s->idle_time));
    for (size_t i = 0; i < s->state_count; i++) {
        const state_tensor *state = &s->states[i];
        buffer_puts(out, "  ");
        put_name(out, state->input_name, 0);
        buffer_printf(out, ", %s %s, is at first ", datatype_name(state->type),
                      shape_text(&state->shape).text);
        put_name(out, state->data_file ? state->data_file : "zeros", 0);
        buffer_puts(out, ", and then the latest ");
        put_name(out, state->output_name, 0);
        buffer_putc(out, '\n');
    }
    for (size_t kind = 0; kind < CONTROL_KIND_COUNT; kind++) {
        if (!s->controls[kind].name) continue;
        buffer_puts(out, "  ");
        put_name(out, s->controls[kind].name, 0);
        buffer_printf(out, " is %s\n", control_names[kind]);
    }
}

static void put_photos(buffer *out, const model *m, const example_server *server) {
    const image_settings *s = &m->info.settings.image;
    if (!image_origin(s, "layout") && !m->info.settings.image_object) return;
    buffer_puts(out, "\nPhotos\n");
    for (const setting *row = image_table; m->info.recipe.takes_images && row->name; row++) {
        const char *value = pairs_find(&s->texts, bytes_of(row->name));
        if (value)
            buffer_printf(out, "  %-14s %-26s from %s\n", row->name, value,
                          image_origin(s, row->name));
    }
    if (m->info.recipe.label_doubt.kind != ERR_NONE)
        buffer_printf(out, "  It %s\n", m->info.recipe.label_doubt.text);
    else if (m->info.recipe.dictionary.entries.count > 0)
        buffer_printf(out, "  A dictionary of %zu entries, from %s\n",
                      m->info.recipe.dictionary.entries.count, m->info.recipe.dictionary.origin);
    else if (m->info.settings.labels.count > 0)
        buffer_printf(out, "  %zu labels\n", m->info.settings.labels.count);
    if (m->info.recipe.guess_count > 0) {
        buffer_puts(out, "  A guess: ");
        recipe_put_guess(out, &m->info.recipe, s);
        buffer_putc(out, '\n');
    }
    buffer_puts(out, "  ");
    if (m->info.recipe.problem.kind != ERR_NONE) {
        put_name(out, m->info.recipe.problem.text, 0);
        buffer_putc(out, '\n');
    } else {
        buffer_puts(out, "To try: ");
        example_put_photo(out, &m->info, server);
    }
}

static void put_texts(buffer *out, const model_info *m, const example_server *server) {
    const text_recipe *r = &m->text;
    if (!r->is_meant_for_text) return;
    buffer_puts(out, "\nText\n");
    if (!r->takes_text) {
        buffer_puts(out, "  ");
        put_name(out, r->problem.text, 0);
        buffer_putc(out, '\n');
        return;
    }
    for (size_t i = 0; i < r->values.count; i++)
        buffer_printf(out, "  %-14s %-26s from %s\n", r->values.keys[i], r->values.values[i],
                      r->origins.values[i]);
    if (r->labels.count > 0)
        buffer_printf(out, "  %zu label%s\n", r->labels.count, plural(r->labels.count));
    buffer guess = {0};
    if (text_recipe_put_guess(&guess, r))
        buffer_printf(out, "  A guess: %s\n", buffer_text(&guess));
    buffer_free(&guess);
    buffer_puts(out, "  To try: ");
    example_put_text(out, m, server);
}

static void put_paths(buffer *out, const model *m) {
    for (const site *s = m->deployment.sites; s < m->deployment.sites + m->deployment.site_count;
         s++) {
        if (s->instances == 0 || device_is_cpu(s->device)) continue;
        buffer_printf(out, "\nIt runs %s on %s: ", path_names[s->tuning.path], s->device->name);
        put_name(out, tuning_reason(s), 0);
        buffer_putc(out, '.');
    }
}

static void put_links(buffer *out, const pipeline_settings *p, const link_list *links) {
    for (size_t i = 0; i < links->count; i++) {
        if (i > 0) buffer_puts(out, ", ");
        put_name(out, p->tensors[links->items[i].tensor].name, 0);
    }
}

static void put_steps(buffer *out, const model *m) {
    const pipeline_settings *p = &m->info.settings.pipeline;
    buffer_puts(out, "\nSteps\n");
    for (size_t i = 0; i < p->step_count; i++) {
        const pipeline_step *step = &p->steps[i];
        if (step->role)
            buffer_printf(out, "  %-10s  ", step->role);
        else
            buffer_printf(out, "  %zu  ", i + 1);
        put_name(out, step->model, 0);
        buffer_printf(out, ", version %s", m->steps->items[i].model->info.version);
        if (p->kind == PIPELINE_ENSEMBLE) {
            buffer_puts(out, ": ");
            put_links(out, p, &step->inputs);
            buffer_puts(out, " -> ");
            put_links(out, p, &step->outputs);
        }
        buffer_putc(out, '\n');
    }
}

static void put_request(buffer *out, const model *m, const char *example) {
    buffer_printf(out, "\n%s\n%s",
                  m->is_pipeline ? "A request (these values have not been tried):"
                  : m->info.sample_length
                      ? "A request that works:"
                      : "A request (the model fails on these values; put in real ones):",
                  example);
}

static void put_text(buffer *out, const model *m, const example_server *server,
                     const char *example) {
    put_name(out, m->info.name, 0);
    buffer_printf(out, ", version %s, from ", m->info.version);
    put_name(out, m->info.origin, 0);
    for (const site *s = m->deployment.sites; s < m->deployment.sites + m->deployment.site_count;
         s++) {
        if (s->instances == 0) continue;
        buffer_printf(out, ", on %s", s->device->name);
        if (!device_is_cpu(s->device))
            buffer_printf(out, " (%" PRIu64 " of %" PRIu64 " nodes on the CPU)",
                          s->placement.cpu_nodes, s->placement.nodes);
    }
    buffer_putc(out, '\n');
    bool takes_tensors = model_takes_tensors(&m->info, &(error){0});
    if (takes_tensors) {
        put_ports(out, &m->info, true);
        put_ports(out, &m->info, false);
    }
    if (model_keeps_sequences(&m->info)) put_sequences(out, &m->info.settings.triton.sequences);
    if (m->steps) put_steps(out, m);
    if (!m->steps) put_photos(out, m, server);
    put_texts(out, &m->info, server);
    put_paths(out, m);
    buffer_printf(out, "\nBatching is %s: ", m->deployment.batching.on ? "on" : "off");
    put_name(out, m->deployment.batching.reason, 0);
    buffer_puts(out, ".\n");
    if (takes_tensors) put_request(out, m, example);
    if (m->info.recipe.is_ocr_pipeline) buffer_printf(out, "\nTo try: %s", example);
}

/* The object is left open. */
static void put_json(buffer *out, const registry *reg, const model *m, const char *example) {
    buffer_putc(out, '{');
    describe_metadata(out, reg, m);
    buffer_printf(out, ",\"version\":\"%s\",\"request\":", m->info.version);
    json_put_string(out, bytes_of(example));
}

/* False if it could not be profiled. */
static bool put_model(buffer *out, request_core *core, model *m, const example_server *server) {
    const options *o = m->info.options;
    buffer example = {0};
    if (m->info.recipe.is_ocr_pipeline)
        example_put_photo(&example, &m->info, server);
    else
        example_put_tensors(&example, m, server);
    if (o->json)
        put_json(out, core->registry, m, buffer_text(&example));
    else
        put_text(out, m, server, buffer_text(&example));
    buffer_free(&example);
    bool ok = !o->optimize.profile || inspect_profile_put(out, core, m);
    if (o->json) buffer_puts(out, "}\n");
    return ok;
}

static bool report(request_core *core, const options *o) {
    const registry *reg = core->registry;
    example_server server = example_server_at(o, (unsigned)o->port);
    buffer out = {0};
    bool ok = true;
    for (size_t i = 0; i < reg->model_count && !signals_want_stop(); i++) {
        model *m = reg->models[i];
        if (m->deployment.state != MODEL_READY || m->source.is_step) continue;
        if (out.size > 0 && !o->json) buffer_puts(&out, "\n\n");
        ok &= put_model(&out, core, m, &server);
    }
    fputs(buffer_text(&out), stdout);
    buffer_free(&out);
    return ok;
}

int command_inspect(const options *o) {
    registry reg;
    request_core core;
    error err;
    if (o->optimize.samples && !o->optimize.profile)
        log_warning("--samples has no effect without --profile");
    request_core_open(&core, &reg, o, FOREVER);
    bool ok = registry_open(&reg, o, REGISTRY_INSPECTS, &err) &&
              registry_load(&reg, pipeline_examiners, &err);
    if (!ok) log_error("%s", err.text);
    ok = ok && report(&core, o) && registry_count(&reg, MODEL_FAILED) == 0 && !signals_want_stop();
    ok &= registry_close(&reg);
    request_core_close(&core);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
