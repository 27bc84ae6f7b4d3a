#include "server/tasks/text/text_feed.h"

enum { ALIGNMENT = 8 };

size_t text_fed_length(const text_recipe *rules, size_t tokens) {
    return MAX(rules->fixed_length, tokens);
}

size_t text_fed_start(const text_recipe *rules, size_t tokens) {
    return rules->pads_start ? text_fed_length(rules, tokens) - tokens : 0;
}

size_t text_feed_size(const model_info *m, size_t texts, size_t length) {
    size_t size = 0;
    for (size_t i = 0; i < m->signature.inputs.count; i++)
        if (m->text.roles[i] != ROLE_NONE && m->text.roles[i] != ROLE_PAST)
            size += length * datatype_width(m->signature.inputs.items[i].type) + texts * ALIGNMENT;
    return size;
}

static uint32_t value_for(const text_recipe *rules, text_role role, const token *t, size_t n) {
    switch (role) {
        case ROLE_IDS: return t->id;
        case ROLE_TYPES: return t->type_id;
        case ROLE_POSITIONS: return rules->first_position + (uint32_t)n;
        default: return 1;
    }
}

static void fill(const text_recipe *rules, text_role role, const encoding *text, datatype type,
                 void *to) {
    size_t start = text_fed_start(rules, text->count);
    uint32_t padding = role == ROLE_IDS ? rules->pad_id : 0;
    for (size_t i = 0, length = text_fed_length(rules, text->count); i < length; i++) {
        bool is_token = i >= start && i - start < text->count;
        tensor_store(type, to, i,
                     is_token ? value_for(rules, role, &text->tokens[i - start], i - start)
                              : padding);
    }
}

char *text_feed(job *j, const encoding *text, char *room) {
    const text_recipe *rules = &j->model->text;
    size_t length = text_fed_length(rules, text->count);
    for (size_t i = 0; i < j->model->signature.inputs.count; i++) {
        const tensor_spec *spec = &j->model->signature.inputs.items[i];
        text_role role = rules->roles[i];
        tensor t = {spec->type, {2, {1, (int64_t)length}}, .data = room};
        if (role == ROLE_NONE) continue;
        if (role == ROLE_PAST) {
            t.shape = (shape){4, {1, spec->shape.dims[1], 0, spec->shape.dims[3]}};
        } else {
            t.size = length * datatype_width(t.type);
            fill(rules, role, text, t.type, room);
        }
        job_add_input(j, i, &t);
        room += (t.size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    job_want_output(j, rules->output);
    return room;
}
