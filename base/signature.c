#include "base/signature.h"

#include <stdlib.h>

enum { NAMES_LISTED = 8 };

void spec_free(tensor_spec *spec) {
    free(spec->name);
    for (size_t axis = 0; axis < MAX_RANK; axis++)
        free(spec->dim_names[axis]);
}

static void free_specs(spec_list *specs) {
    for (size_t i = 0; i < specs->count; i++)
        spec_free(&specs->items[i]);
    free(specs->items);
    *specs = (spec_list){0};
}

void signature_free(signature *s) {
    free_specs(&s->inputs);
    free_specs(&s->outputs);
    pairs_free(&s->metadata);
}

static spec_list copy_specs(const spec_list *from) {
    spec_list out = {.items = xcalloc(from->count, sizeof *out.items), .count = from->count};
    for (size_t i = 0; i < from->count; i++) {
        const tensor_spec *spec = &from->items[i];
        out.items[i] = (tensor_spec){.name = xstrdup(spec->name),
                                     .type = spec->type,
                                     .presence = spec->presence,
                                     .any_rank = spec->any_rank,
                                     .as_json = spec->as_json,
                                     .shape = spec->shape};
        for (size_t axis = 0; axis < spec->shape.rank; axis++)
            out.items[i].dim_names[axis] = xstrdup(spec->dim_names[axis]);
    }
    return out;
}

void signature_copy(const signature *from, signature *out) {
    *out = (signature){.inputs = copy_specs(&from->inputs), .outputs = copy_specs(&from->outputs)};
}

static bool spec_equal(const tensor_spec *a, const tensor_spec *b) {
    bool equal = strcmp(a->name, b->name) == 0 && a->type == b->type &&
                 a->presence == b->presence && a->any_rank == b->any_rank &&
                 a->as_json == b->as_json && shape_equal(&a->shape, &b->shape, 0);
    for (size_t axis = 0; equal && axis < a->shape.rank; axis++)
        equal = strcmp(a->dim_names[axis], b->dim_names[axis]) == 0;
    return equal;
}

static bool specs_equal(const spec_list *a, const spec_list *b) {
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = spec_equal(&a->items[i], &b->items[i]);
    return equal;
}

bool signature_equal(const signature *a, const signature *b) {
    return specs_equal(&a->inputs, &b->inputs) && specs_equal(&a->outputs, &b->outputs);
}

static bool all_have_rows(const spec_list *specs) {
    size_t required = 0;
    for (size_t i = 0; i < specs->count; i++) {
        const tensor_spec *spec = &specs->items[i];
        if (spec->presence != REQUIRED) continue;
        if (spec->shape.rank == 0 || spec->shape.dims[0] != DYNAMIC) return false;
        required++;
    }
    return required > 0;
}

bool signature_has_rows(const signature *s) {
    for (size_t i = 0; i < s->inputs.count; i++)
        if (s->inputs.items[i].any_rank) return false;
    return all_have_rows(&s->inputs) && all_have_rows(&s->outputs);
}

bool signature_sole_input(const signature *s, size_t *index) {
    size_t required = 0;
    for (size_t i = 0; i < s->inputs.count; i++) {
        if (s->inputs.items[i].presence != REQUIRED) continue;
        *index = i;
        required++;
    }
    return required == 1;
}

bool spec_find(const spec_list *specs, bytes name, size_t *index) {
    for (*index = 0; *index < specs->count; ++*index)
        if (bytes_are(name, specs->items[*index].name)) return true;
    return false;
}

bool spec_require(const spec_list *specs, const char *noun, bytes name, size_t *index, error *err) {
    if (spec_find(specs, name, index)) return true;
    buffer names = {0};
    for (size_t i = 0, listed = 0; i < specs->count && listed <= NAMES_LISTED; i++) {
        if (specs->items[i].presence == DEFAULTED) continue;
        if (listed++ == NAMES_LISTED)
            buffer_puts(&names, " and more");
        else
            buffer_printf(&names, "%s'%s'", listed > 1 ? ", " : "", specs->items[i].name);
    }
    error_format(err, ERR_INVALID, "the model has no %s '%.*s'; it has %s", noun, BYTES_ARG(name),
                 names.size > 0 ? buffer_text(&names) : "none");
    buffer_free(&names);
    return false;
}

bool shape_fits(const shape *given, const shape *wanted) {
    if (given->rank != wanted->rank) return false;
    for (size_t axis = 0; axis < wanted->rank; axis++)
        if (wanted->dims[axis] != DYNAMIC && wanted->dims[axis] != given->dims[axis]) return false;
    return true;
}

bool spec_accepts(const tensor_spec *spec, const tensor *t, error *err) {
    if (t->type != spec->type)
        return error_set(err, ERR_INVALID, "the datatype is %s, but the model takes %s",
                         datatype_name(t->type), datatype_name(spec->type));
    if (spec->any_rank || shape_fits(&t->shape, &spec->shape)) return true;

    bool lacks_batch = t->shape.rank + 1 == spec->shape.rank && spec->shape.dims[0] <= 1;
    return error_set(err, ERR_INVALID, "the shape is %s, but the model takes %s%s",
                     shape_text(&t->shape).text, shape_text(&spec->shape).text,
                     lacks_batch && t->shape.rank > 0 ? "; is the batch dimension missing?" : "");
}
