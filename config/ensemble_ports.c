#include "config/ensemble_ports.h"

#include <inttypes.h>
#include <stdlib.h>

#include "config/sequence_ports.h"

static bool may_equal(int64_t a, int64_t b) {
    return a == b || a == DYNAMIC || b == DYNAMIC;
}

static bool take_if_it_fits(shape *s, shape candidate, const shape *wanted) {
    if (candidate.rank != wanted->rank) return false;
    for (size_t axis = 0; axis < wanted->rank; axis++)
        if (!may_equal(candidate.dims[axis], wanted->dims[axis])) return false;
    *s = candidate;
    return true;
}

static bool try_with_axis(shape *s, size_t axis, const shape *wanted) {
    if (s->rank == MAX_RANK) return false;
    shape more = *s;
    memmove(more.dims + axis + 1, more.dims + axis, (more.rank++ - axis) * sizeof *more.dims);
    more.dims[axis] = 1;
    return take_if_it_fits(s, more, wanted);
}

static bool try_without_axis(shape *s, size_t axis, const shape *wanted) {
    if (axis >= s->rank || !may_equal(s->dims[axis], 1)) return false;
    shape fewer = *s;
    memmove(fewer.dims + axis, fewer.dims + axis + 1, (--fewer.rank - axis) * sizeof *fewer.dims);
    return take_if_it_fits(s, fewer, wanted);
}

/* One value, or one for each row. Triton shows that as dims [1], and so its ensembles say it. */
static bool is_scalar(ensemble_port p) {
    const shape *s = &p.spec->shape;
    if (p.model->settings.triton.decides_batch_axis)
        return s->rank == model_has_batch_axis(p.model);
    return s->rank == 0 || (s->rank == 1 && s->dims[0] == DYNAMIC);
}

bool ensemble_adapt_shape(shape *s, ensemble_port from, ensemble_port to) {
    const shape *wanted = &to.spec->shape;
    if (to.spec->any_rank || take_if_it_fits(s, *s, wanted)) return true;
    bool gives_rows = model_has_batch_axis(from.model), takes_rows = model_has_batch_axis(to.model);
    return (is_scalar(from) && try_with_axis(s, s->rank, wanted)) ||
           (is_scalar(to) && try_without_axis(s, s->rank - 1, wanted)) ||
           (gives_rows && !takes_rows && try_without_axis(s, 0, wanted)) ||
           (takes_rows && !gives_rows && try_with_axis(s, 0, wanted));
}

typedef struct checker {
    const model_info *ensemble;
    const pipeline_settings *settings;
    ensemble_port *sources; /* of each tensor */
} checker;

static bool find_port(const model_info *m, const spec_list *specs, const char *noun,
                      const char *name, ensemble_port *out, error *err) {
    size_t index;
    if (!spec_require(specs, noun, bytes_of(name), &index, err))
        return error_within(err, "%s_map", noun);
    const triton_config *t = &m->settings.triton;
    if (specs == &m->wire.inputs ? sequence_fills_input(&t->sequences, index)
                                 : sequence_keeps_output(t, index))
        return error_set(err, ERR_INVALID, "%s_map: '%s' is the server's, by sequence_batching",
                         noun, name);
    *out = (ensemble_port){m, &specs->items[index]};
    return true;
}

static bool fits(ensemble_port from, ensemble_port to) {
    shape s = from.spec->shape;
    return from.spec->type == to.spec->type &&
           (from.spec->any_rank || ensemble_adapt_shape(&s, from, to));
}

static bool fail_unfit(const char *reader, ensemble_port to, const char *writer, ensemble_port from,
                       error *err) {
    return error_set(err, ERR_INVALID, "the %s differ: %s '%s' is %s %s, but %s '%s' is %s %s",
                     from.spec->type == to.spec->type ? "shapes" : "data types", reader,
                     to.spec->name, datatype_name(to.spec->type), shape_text(&to.spec->shape).text,
                     writer, from.spec->name, datatype_name(from.spec->type),
                     shape_text(&from.spec->shape).text);
}

static bool check_link(const checker *c, size_t at, ensemble_port to, error *err) {
    const ensemble_tensor *t = &c->settings->tensors[at];
    if (fits(c->sources[at], to)) return true;
    if (t->writer == NO_STEP)
        return fail_unfit("its input", to, "the ensemble's input", c->sources[at], err);
    char *writer =
        xasprintf("in step %zu ('%s'), output", t->writer + 1, c->settings->steps[t->writer].model);
    fail_unfit("its input", to, writer, c->sources[at], err);
    free(writer);
    return error_within(err, "tensor '%s'", t->name);
}

static bool check_inputs(const checker *c, const link_list *links, const model_info *m,
                         error *err) {
    const spec_list *specs = &m->wire.inputs;
    for (const tensor_link *link = links->items; link < links->items + links->count; link++) {
        ensemble_port to;
        if (!find_port(m, specs, "input", link->port, &to, err) ||
            !check_link(c, link->tensor, to, err))
            return false;
    }
    for (size_t i = 0; i < specs->count; i++)
        if (specs->items[i].presence == REQUIRED && !links_find(links, specs->items[i].name))
            return error_set(err, ERR_INVALID, "no input_map has its input '%s' as key",
                             specs->items[i].name);
    return true;
}

static bool find_outputs(const checker *c, const link_list *links, const model_info *m,
                         error *err) {
    for (const tensor_link *link = links->items; link < links->items + links->count; link++)
        if (!find_port(m, &m->wire.outputs, "output", link->port, &c->sources[link->tensor], err))
            return false;
    return true;
}

static bool check_model(const model_info *ensemble, const model_info *m, error *err) {
    uint64_t most = m->settings.triton.max_batch_size,
             needed = ensemble->settings.triton.max_batch_size;
    if (!model_takes_tensors(m, err)) return false;
    return most == 0 || most >= needed ||
           error_set(err, ERR_INVALID,
                     "its max_batch_size is %" PRIu64 ", and must be 0 or at least the ensemble's "
                     "%" PRIu64,
                     most, needed);
}

static bool check_results(const checker *c, error *err) {
    const spec_list *specs = &c->ensemble->signature.outputs;
    for (size_t i = 0; i < specs->count; i++) {
        size_t at = c->settings->results[i], writer = c->settings->tensors[at].writer;
        ensemble_port to = {c->ensemble, &specs->items[i]};
        if (fits(c->sources[at], to)) continue;
        fail_unfit("the ensemble's output", to,
                   writer == NO_STEP ? "its input" : "the step's output", c->sources[at], err);
        return writer != NO_STEP && pipeline_blame_step(c->settings, writer, err);
    }
    return true;
}

static bool check_steps(const checker *c, const model_info *const *steps, error *err) {
    const pipeline_settings *p = c->settings;
    for (size_t i = 0; i < p->step_count; i++)
        if (!check_model(c->ensemble, steps[i], err) ||
            !find_outputs(c, &p->steps[i].outputs, steps[i], err))
            return pipeline_blame_step(p, i, err);
    for (size_t i = 0; i < p->step_count; i++)
        if (!check_inputs(c, &p->steps[i].inputs, steps[i], err))
            return pipeline_blame_step(p, i, err);
    return true;
}

bool ensemble_check_ports(const model_info *ensemble, const model_info *const *steps, error *err) {
    const pipeline_settings *p = &ensemble->settings.pipeline;
    checker c = {ensemble, p, xcalloc(p->tensor_count, sizeof *c.sources)};
    for (size_t i = 0; i < ensemble->signature.inputs.count; i++)
        c.sources[i] = (ensemble_port){ensemble, &ensemble->signature.inputs.items[i]};
    bool ok = check_steps(&c, steps, err) && check_results(&c, err);
    free(c.sources);
    return ok;
}
