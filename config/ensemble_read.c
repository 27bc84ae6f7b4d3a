#include "config/ensemble_read.h"

#include <stdlib.h>

enum { MOST_STEPS = 256, MOST_TENSORS = 1024 };

/* For a tensor that has so far only been read. */
#define UNWRITTEN (NO_STEP - 1)

static size_t find_tensor(const pipeline_settings *p, const char *name) {
    size_t at = 0;
    while (at < p->tensor_count && strcmp(p->tensors[at].name, name) != 0)
        at++;
    return at;
}

static size_t add_tensor(fields *f, pipeline_settings *p, const char *name) {
    size_t at = find_tensor(p, name);
    if (at < p->tensor_count) return at;
    if (at == MOST_TENSORS) fields_fail(f, "an ensemble may have up to %d tensors", MOST_TENSORS);
    p->tensors = xrealloc(p->tensors, ++p->tensor_count, sizeof *p->tensors);
    p->tensors[at] = (ensemble_tensor){xstrdup(name), UNWRITTEN};
    return at;
}

static void check_ports(fields *f, const char *noun, const port_list *ports) {
    if (ports->count == 0 || ports->count > MOST_TENSORS)
        fields_fail(f, "an ensemble must list from 1 to %d of '%s'", MOST_TENSORS, noun);
    for (size_t i = 0; i < ports->count && !f->failed; i++) {
        const triton_port *port = &ports->items[i];
        if (!port->has_type || !port->has_dims)
            fields_fail(f, "%s '%s' needs data_type and dims, since an ensemble has no graph", noun,
                        port->name);
        if (triton_find_port(ports, port->name) != port)
            fields_fail(f, "%s '%s' is listed twice", noun, port->name);
    }
}

static void read_map(fields *f, json_t *step, const char *map, pipeline_settings *p,
                     link_list *out) {
    json_t *entry;
    EACH_MESSAGE (f, step, map, entry) {
        const char *key = "", *value = "";
        field_text(f, entry, "key", &key);
        field_text(f, entry, "value", &value);
        if (!*key || !*value) fields_fail(f, "each %s needs a 'key' and a 'value'", map);
        if (out->count == MOST_TENSORS)
            fields_fail(f, "it may have up to %d of %s", MOST_TENSORS, map);
        if (links_find(out, key)) fields_fail(f, "%s has the key '%s' twice", map, key);
        out->items = xrealloc(out->items, out->count + 1, sizeof *out->items);
        out->items[out->count++] = (tensor_link){xstrdup(key), add_tensor(f, p, value)};
    }
    if (out->count == 0) fields_fail(f, "it has no %s", map);
}

static void note_writes(fields *f, pipeline_settings *p, size_t step) {
    const link_list *outputs = &p->steps[step].outputs;
    for (size_t i = 0; i < outputs->count; i++) {
        ensemble_tensor *t = &p->tensors[outputs->items[i].tensor];
        if (t->writer == NO_STEP)
            fields_fail(f, "it writes '%s', which is an input of the ensemble", t->name);
        else if (t->writer != UNWRITTEN)
            fields_fail(f, "the tensor '%s' is written twice: here, and by step %zu ('%s')",
                        t->name, t->writer + 1, p->steps[t->writer].model);
        t->writer = step;
    }
}

static void read_step(fields *f, json_t *group, pipeline_settings *p) {
    size_t at = p->step_count;
    const char *name = "";
    error err;
    field_text(f, group, "model_name", &name);
    if (!*name) fields_fail(f, "it has no model_name");
    if (!pipeline_add_step(p, name, &err)) fields_fail(f, "%s", err.text);

    pipeline_step *step = &p->steps[at];
    step->version = 0; /* as any number that protobuf is not given */
    field_integer(f, group, "model_version", &step->version);
    if (step->version < HIGHEST_VERSION)
        fields_fail(f, "'model_version' must be a version, or -1 for the highest");
    read_map(f, group, "input_map", p, &step->inputs);
    read_map(f, group, "output_map", p, &step->outputs);
    note_writes(f, p, at);
    if (f->failed) pipeline_blame_step(p, at, f->err);
}

/* The first of a step's inputs that does not exist once the steps in `has_run` have, or NULL. */
static const ensemble_tensor *find_awaited(const pipeline_settings *p, size_t step,
                                           const bool *has_run) {
    const link_list *inputs = &p->steps[step].inputs;
    for (size_t i = 0; i < inputs->count; i++) {
        const ensemble_tensor *t = &p->tensors[inputs->items[i].tensor];
        if (t->writer == UNWRITTEN || (t->writer != NO_STEP && !has_run[t->writer])) return t;
    }
    return NULL;
}

/* Follows what a step waits for, back to a tensor that nothing writes or round to a step again. */
static bool explain_wait(const pipeline_settings *p, size_t step, const bool *has_run, error *err) {
    bool is_seen[MOST_STEPS] = {0};
    const ensemble_tensor *t = find_awaited(p, step, has_run);
    while (t->writer != UNWRITTEN && !is_seen[step]) {
        is_seen[step] = true;
        step = t->writer;
        t = find_awaited(p, step, has_run);
    }
    if (t->writer == UNWRITTEN)
        error_format(err, ERR_INVALID,
                     "it reads '%s', which is no input of the ensemble, and which no step writes",
                     t->name);
    else
        error_format(
            err, ERR_INVALID,
            "it is part of a cycle: it reads '%s' from step %zu ('%s'), which waits for it "
            "in turn",
            t->name, t->writer + 1, p->steps[t->writer].model);
    return pipeline_blame_step(p, step, err);
}

static bool check_every_step_runs(const pipeline_settings *p, error *err) {
    bool has_run[MOST_STEPS] = {0};
    for (bool any = true; any;) {
        any = false;
        for (size_t i = 0; i < p->step_count; i++)
            if (!has_run[i] && !find_awaited(p, i, has_run)) any = has_run[i] = true;
    }
    for (size_t i = 0; i < p->step_count; i++)
        if (!has_run[i]) return explain_wait(p, i, has_run, err);
    return true;
}

static bool check_every_tensor_is_read(const pipeline_settings *p, const port_list *outputs,
                                       error *err) {
    bool is_read[MOST_TENSORS] = {0};
    for (const pipeline_step *s = p->steps; s < p->steps + p->step_count; s++)
        for (size_t i = 0; i < s->inputs.count; i++)
            is_read[s->inputs.items[i].tensor] = true;
    for (size_t i = 0; i < p->tensor_count; i++) {
        const ensemble_tensor *t = &p->tensors[i];
        if (is_read[i] || triton_find_port(outputs, t->name)) continue;
        if (t->writer == NO_STEP)
            return error_set(err, ERR_INVALID, "no step reads the ensemble's input '%s'", t->name);
        error_format(err, ERR_INVALID,
                     "it writes '%s', which is no output of the ensemble, and which no step reads",
                     t->name);
        return pipeline_blame_step(p, t->writer, err);
    }
    return true;
}

static bool find_results(pipeline_settings *p, const port_list *outputs, error *err) {
    p->results = xcalloc(outputs->count, sizeof *p->results);
    for (size_t i = 0; i < outputs->count; i++)
        if ((p->results[i] = find_tensor(p, outputs->items[i].name)) == p->tensor_count)
            return error_set(err, ERR_INVALID, "no step writes the ensemble's output '%s'",
                             outputs->items[i].name);
    return true;
}

/* A misspelt name is several faults at once. Those that a step can be named for go first. */
static bool check_flow(pipeline_settings *p, const port_list *outputs, error *err) {
    if (!check_every_step_runs(p, err)) return false;
    error unwritten;
    bool has_results = find_results(p, outputs, &unwritten);
    if (!check_every_tensor_is_read(p, outputs, err))
        return !has_results && error_within(err, "%s", unwritten.text);
    if (!has_results) *err = unwritten;
    return has_results;
}

void ensemble_read(fields *f, json_t *root, const triton_config *t, pipeline_settings *out) {
    static const char *const for_steps[] = {"instance_group", "optimization", "model_warmup",
                                            "dynamic_batching"};
    for (size_t i = 0; i < COUNT_OF(for_steps); i++)
        if (json_array_size(json_object_get(root, for_steps[i])) > 0)
            fields_fail(f, "an ensemble cannot have %s; give it to the steps' models",
                        for_steps[i]);

    json_t *scheduling = field_message(f, root, "ensemble_scheduling", 0), *step;
    size_t count = json_array_size(json_object_get(scheduling, "step"));
    if (count == 0 || count > MOST_STEPS)
        fields_fail(f, "an ensemble needs ensemble_scheduling, with from 1 to %d of 'step'",
                    MOST_STEPS);
    if (field_message(f, root, "ensemble_scheduling", 1))
        fields_fail(f, "'ensemble_scheduling' is given more than once");
    field_count(f, scheduling, "max_inflight_requests", UINT32_MAX, &out->most_inflight);
    check_ports(f, "input", &t->inputs);
    check_ports(f, "output", &t->outputs);

    for (size_t i = 0; i < t->inputs.count && !f->failed; i++) {
        size_t at = add_tensor(f, out, t->inputs.items[i].name);
        out->tensors[at].writer = NO_STEP;
    }
    EACH_MESSAGE (f, scheduling, "step", step)
        read_step(f, step, out);
    f->failed = f->failed || !check_flow(out, &t->outputs, f->err);
}
