#include "config/padding.h"

#include "config/setting.h"

typedef struct rule {
    uint64_t axis;
    number_list value;
} rule;

typedef struct sides {
    json_t *inputs, *outputs;
} sides;

static const setting side_table[] = {
    {"inputs", SETTING_OBJECT, .at = offsetof(sides, inputs)},
    {"outputs", SETTING_OBJECT, .at = offsetof(sides, outputs)},
    {0},
};

static const setting rule_table[] = {
    {"axis", SETTING_COUNT, offsetof(rule, axis), .max = MAX_RANK - 1},
    {"value", SETTING_NUMBERS, offsetof(rule, value), .max = 1},
    {0},
};

static bool apply_rule(json_t *object, bool is_input, tensor_spec *spec, error *err) {
    rule r = {.axis = 1};
    if (!settings_read_object(rule_table, object, &r, err)) return false;
    spec->pad_axis = r.axis;
    if (r.axis == 0 && !is_input) return true;
    if (spec->type == TYPE_BYTES) return error_set(err, ERR_INVALID, "strings cannot be padded");
    if (r.axis == 0 || r.axis >= spec->shape.rank || spec->shape.dims[r.axis] != DYNAMIC)
        return error_set(err, ERR_INVALID, "'axis' must be a dynamic one of %s, after the first",
                         shape_text(&spec->shape).text);
    if (datatype_is_integer(spec->type) &&
        !(r.value.values[0] >= -0x1p63 && r.value.values[0] < 0x1p63))
        return error_set(err, ERR_INVALID, "'value' is out of range");
    tensor_store(spec->type, &spec->pad_value, 0,
                 spec->type == TYPE_BOOL ? r.value.values[0] != 0 : r.value.values[0]);
    return true;
}

static bool apply_rules(json_t *rules, bool is_input, spec_list *specs, error *err) {
    for (void *at = json_object_iter(rules); at; at = json_object_iter_next(rules, at)) {
        const char *name = json_object_iter_key(at);
        size_t index;
        if (!spec_find(specs, bytes_of(name), &index))
            return error_set(err, ERR_INVALID, "the model has no %s '%s'",
                             is_input ? "input" : "output", name);
        if (!apply_rule(json_object_iter_value(at), is_input, &specs->items[index], err))
            return error_within(err, "'%s'", name);
    }
    return true;
}

void padding_trim_by_name(signature *s) {
    for (const tensor_spec *in = s->inputs.items; in < s->inputs.items + s->inputs.count; in++) {
        const char *name = in->pad_axis ? in->dim_names[in->pad_axis] : "";
        for (tensor_spec *out = s->outputs.items;
             *name && out < s->outputs.items + s->outputs.count; out++)
            for (size_t axis = out->shape.rank; axis-- > 1 && out->type != TYPE_BYTES;)
                if (strcmp(out->dim_names[axis], name) == 0) out->pad_axis = axis;
    }
}

bool padding_apply(json_t *padding, signature *s, error *err) {
    sides given = {0};
    bool ok = settings_read_object(side_table, padding, &given, err) &&
              (json_object_size(given.inputs) > 0 ||
               error_set(err, ERR_INVALID,
                         "it needs 'inputs', an object of each one's axis and value")) &&
              apply_rules(given.inputs, true, &s->inputs, err);
    if (ok) padding_trim_by_name(s);
    ok = ok && apply_rules(given.outputs, false, &s->outputs, err);
    settings_free(side_table, &given);
    return ok || error_within(err, "inferd.json: 'padding'");
}
