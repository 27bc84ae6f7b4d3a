#include "ipc/records.h"

#include <stdio.h>

void pairs_put(buffer *b, const pair_list *p) {
    message_put(b, p->count);
    for (size_t i = 0; i < p->count; i++) {
        message_put_text(b, p->keys[i]);
        message_put_text(b, p->values[i]);
    }
}

void pairs_get(message *m, pair_list *out) {
    for (size_t count = message_get_count(m); count > 0; count--) {
        bytes key = bytes_of(message_get_text(m));
        pairs_set(out, key, bytes_of(message_get_text(m)));
    }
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

void hardware_put(buffer *b, const hardware *h) {
    message_put(b, h->ordinal);
    message_put_text(b, h->description);
    message_put_text(b, h->uuid);
    message_put(b, h->is_gpu);
    message_put(b, h->exclusive);
    message_put(b, h->lanes);
}

void hardware_get(message *m, hardware *out) {
    out->ordinal = message_get_below(m, MAX_ORDINAL + 1);
    snprintf(out->description, sizeof out->description, "%s", message_get_text(m));
    snprintf(out->uuid, sizeof out->uuid, "%s", message_get_text(m));
    out->is_gpu = message_get(m);
    out->exclusive = message_get(m);
    out->lanes = message_get_below(m, 1024);
    m->bad |= out->lanes == 0;
}

void finding_put(buffer *b, const finding *f) {
    message_put(b, f->level);
    message_put_text(b, f->topic);
    message_put_text(b, f->text);
    message_put_text(b, f->looked);
    message_put_text(b, f->cure);
}

void finding_get(message *m, finding *out) {
    out->level = (finding_level)message_get_below(m, FINDING_LEVELS);
    out->topic = message_get_text(m);
    out->text = message_get_text(m);
    out->looked = message_get_text(m);
    out->cure = message_get_text(m);
}
