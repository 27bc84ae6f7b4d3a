#include "config/text_inputs.h"

#include <strings.h>

#include "base/text.h"
#include "config/padding.h"

/* transformers' names first, and then those of TensorFlow's BERTs and of hand-made exports. */
static const char *const role_names[] = {
    [ROLE_IDS] = "input_ids input_word_ids token_ids ids tokens",
    [ROLE_MASK] = "attention_mask input_mask padding_mask mask",
    [ROLE_TYPES] = "token_type_ids segment_ids input_type_ids type_ids",
    [ROLE_POSITIONS] = "position_ids",
};

static text_role role_by_name(const char *name) {
    size_t size = strcspn(name, ":"); /* TensorFlow adds ":0" */
    for (text_role role = ROLE_IDS; role <= ROLE_POSITIONS; role++) {
        const char *names = role_names[role];
        for (bytes each; take_word(&names, " ", &each);)
            if (each.size == size && strncasecmp(each.data, name, size) == 0) return role;
    }
    return bytes_start_with(bytes_of(name), bytes_of("past_key_values.")) ? ROLE_PAST : ROLE_NONE;
}

bool text_inputs_have_ids(const spec_list *inputs) {
    for (size_t i = 0; i < inputs->count; i++)
        if (bytes_start_with(bytes_of(inputs->items[i].name), bytes_of("input_ids"))) return true;
    return false;
}

static bool is_one_row(const shape *s) {
    return s->dims[0] == DYNAMIC || s->dims[0] == 1;
}

static bool can_feed(const tensor_spec *spec, text_role role) {
    const shape *s = &spec->shape;
    if (role == ROLE_PAST)
        return s->rank == 4 && is_one_row(s) && s->dims[1] > 0 && s->dims[2] == DYNAMIC &&
               s->dims[3] > 0 && spec->type != TYPE_BYTES;
    bool counts_far = datatype_width(spec->type) >= 4;
    bool is_small = role == ROLE_MASK || role == ROLE_TYPES;
    return (counts_far || (is_small && spec->type != TYPE_BYTES)) &&
           (spec->any_rank ||
            (s->rank == 2 && is_one_row(s) && s->dims[1] != 0 && s->dims[1] <= MOST_TOKENS));
}

static bool read_input(const tensor_spec *spec, text_role role, text_recipe *r, error *err) {
    if (role == ROLE_NONE)
        return spec->presence != REQUIRED ||
               error_set(err, ERR_INVALID,
                         "its input '%.60s' cannot be made from text, as input_ids, "
                         "attention_mask, token_type_ids and position_ids can",
                         spec->name);
    if (!can_feed(spec, role))
        return error_set(err, ERR_INVALID, "its input '%.60s' is %s %s, and not %s", spec->name,
                         datatype_name(spec->type), shape_text(&spec->shape).text,
                         role == ROLE_PAST ? "a cache that may be empty"
                                           : "[batch, sequence] of INT64 or INT32");
    if (role == ROLE_PAST || spec->any_rank || spec->shape.dims[1] == DYNAMIC) return true;
    if (r->fixed_length && r->fixed_length != (size_t)spec->shape.dims[1])
        return error_set(err, ERR_INVALID, "its input '%.60s' is %s, but another has %zu tokens",
                         spec->name, shape_text(&spec->shape).text, r->fixed_length);
    r->fixed_length = (size_t)spec->shape.dims[1];
    return true;
}

bool text_inputs_read(const spec_list *inputs, text_recipe *r, error *err) {
    size_t required = 0, with_ids = 0;
    for (size_t i = 0; i < inputs->count; i++)
        required += inputs->items[i].presence == REQUIRED;
    r->roles = xcalloc(inputs->count + 1, sizeof *r->roles);
    for (size_t i = 0; i < inputs->count; i++) {
        const tensor_spec *spec = &inputs->items[i];
        text_role role = spec->presence == DEFAULTED ? ROLE_NONE : role_by_name(spec->name);
        if (role == ROLE_NONE && required == 1 && spec->presence == REQUIRED &&
            datatype_is_integer(spec->type))
            role = ROLE_IDS;
        if (!read_input(spec, r->roles[i] = role, r, err)) return false;
        if (role == ROLE_IDS) r->ids = i, with_ids++;
    }
    return with_ids == 1 || error_set(err, ERR_INVALID,
                                      "it has %zu inputs for token ids, and needs one, such as "
                                      "'input_ids'",
                                      with_ids);
}

static bool is_paddable(const tensor_spec *spec, text_role role) {
    return role == ROLE_NONE ||
           (role != ROLE_PAST && spec->presence == REQUIRED && !spec->any_rank);
}

bool text_inputs_pad(const text_recipe *r, signature *s) {
    for (size_t i = 0; i < s->inputs.count; i++)
        if (r->fixed_length || !is_paddable(&s->inputs.items[i], r->roles[i])) return false;
    for (size_t i = 0; i < s->inputs.count; i++)
        if (r->roles[i] != ROLE_NONE) s->inputs.items[i].pad_axis = 1;
    tensor_spec *ids = &s->inputs.items[r->ids];
    tensor_store(ids->type, &ids->pad_value, 0, r->pad_id);

    /* Exporters make names up for the axes of an output that they were told nothing of. */
    for (tensor_spec *out = s->outputs.items; out < s->outputs.items + s->outputs.count; out++)
        if (out->shape.rank == 3 && out->shape.dims[1] == DYNAMIC && out->type != TYPE_BYTES)
            out->pad_axis = 1;
    padding_trim_by_name(s);
    return true;
}

void text_inputs_stop_padding(signature *s) {
    for (size_t i = 0; i < s->inputs.count; i++)
        s->inputs.items[i].pad_axis = 0;
    for (size_t i = 0; i < s->outputs.count; i++)
        s->outputs.items[i].pad_axis = 0;
}
