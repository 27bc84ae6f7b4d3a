#include "base/signature.h"

#include <stdlib.h>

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

static void put_specs(buffer *b, const spec_list *specs) {
    message_put(b, specs->count);
    for (size_t i = 0; i < specs->count; i++) {
        const tensor_spec *spec = &specs->items[i];
        message_put_text(b, spec->name);
        message_put(b, spec->type);
        message_put(b, spec->presence);
        message_put(b, spec->any_rank);
        message_put(b, spec->as_json);
        message_put_shape(b, &spec->shape);
        for (size_t axis = 0; axis < spec->shape.rank; axis++)
            message_put_text(b, spec->dim_names[axis]);
    }
}

void signature_put(buffer *b, const signature *s) {
    put_specs(b, &s->inputs);
    put_specs(b, &s->outputs);
    pairs_put(b, &s->metadata);
}

static void get_specs(message *m, spec_list *specs) {
    specs->count = message_get_count(m);
    specs->items = xcalloc(specs->count, sizeof *specs->items);
    for (size_t i = 0; i < specs->count; i++) {
        tensor_spec *spec = &specs->items[i];
        spec->name = xstrdup(message_get_text(m));
        spec->type = (datatype)message_get_below(m, TYPE_COUNT);
        spec->presence = (presence)message_get_below(m, PRESENCE_COUNT);
        spec->any_rank = message_get(m);
        spec->as_json = message_get(m);
        message_get_shape(m, &spec->shape);
        for (size_t axis = 0; axis < spec->shape.rank; axis++)
            spec->dim_names[axis] = xstrdup(message_get_text(m));
    }
}

void signature_get(message *m, signature *out) {
    get_specs(m, &out->inputs);
    get_specs(m, &out->outputs);
    pairs_get(m, &out->metadata);
}

void signature_copy(const signature *from, signature *out) {
    buffer b = {0};
    signature_put(&b, &(signature){.inputs = from->inputs, .outputs = from->outputs});
    signature_get(&(message){.rest = buffer_view(&b)}, out);
    buffer_free(&b);
}

bool signature_equal(const signature *a, const signature *b) {
    buffer first = {0}, second = {0};
    signature_put(&first, &(signature){.inputs = a->inputs, .outputs = a->outputs});
    signature_put(&second, &(signature){.inputs = b->inputs, .outputs = b->outputs});
    bool equal = bytes_equal(buffer_view(&first), buffer_view(&second));
    buffer_free(&first);
    buffer_free(&second);
    return equal;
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
