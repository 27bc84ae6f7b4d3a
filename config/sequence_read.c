#include "config/sequence_read.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

#define USUAL_IDLE_TIME SECOND

static char *read_name(fields *f, json_t *group, const char *owner, const char *key) {
    const char *name = "";
    field_text(f, group, key, &name);
    if (!*name) fields_fail(f, "a %s has no %s", owner, key);
    return xstrdup(name);
}

static bool suits_control(datatype type, double value) {
    if (type == TYPE_FP32) return isfinite((float)value);
    if (type == TYPE_BOOL) return value == 0 || value == 1;
    return value == floor(value) && value >= INT32_MIN && value <= INT32_MAX;
}

/* Returns whether the control has it. */
static bool read_pair(fields *f, json_t *control, const char *key, datatype type,
                      control_input *out) {
    size_t count = 0;
    for (double value; field_number_at(f, control, key, count, &value); count++) {
        if (!suits_control(type, value))
            fields_fail(f, "%s of '%s' cannot hold %g", key, out->name, value);
        if (count < 2) out->false_true[count] = value;
        out->type = type;
    }
    if (count > 0 && count != 2)
        fields_fail(f, "%s of '%s' must have two values, for false and true", key, out->name);
    return count > 0;
}

static bool holds_ids(datatype type) {
    return type == TYPE_BYTES || (datatype_is_integer(type) && datatype_width(type) >= 4);
}

static void read_control(fields *f, json_t *control, const char *name, sequence_settings *s) {
    const char *word = control_names[CONTROL_START];
    field_text(f, control, "kind", &word);
    control_kind kind = 0;
    while (kind < CONTROL_KIND_COUNT && strcmp(word, control_names[kind]) != 0)
        kind++;
    if (kind == CONTROL_KIND_COUNT || s->controls[kind].name) {
        fields_fail(f,
                    kind == CONTROL_KIND_COUNT ? "'%s' is no kind of control"
                                               : "%s is given more than once",
                    word);
        return;
    }
    control_input *out = &s->controls[kind];
    out->name = xstrdup(name);
    int pairs = read_pair(f, control, "int32_false_true", TYPE_INT32, out);
    pairs += read_pair(f, control, "fp32_false_true", TYPE_FP32, out);
    pairs += read_pair(f, control, "bool_false_true", TYPE_BOOL, out);
    datatype id_type;
    bool has_type = field_datatype(f, control, "data_type", &id_type);
    if (kind != CONTROL_ID && pairs != 1)
        fields_fail(f, "%s needs one of int32_false_true, fp32_false_true and bool_false_true",
                    word);
    else if (kind == CONTROL_ID && (pairs > 0 || !has_type || !holds_ids(id_type)))
        fields_fail(f,
                    "%s needs no false and true, but a data_type of TYPE_UINT64, TYPE_INT64, "
                    "TYPE_UINT32, TYPE_INT32 or TYPE_STRING",
                    word);
    else if (kind == CONTROL_ID)
        out->type = id_type;
}

static void read_control_input(fields *f, json_t *input, sequence_settings *s) {
    char *name = read_name(f, input, "control_input", "name");
    json_t *control;
    if (!field_message(f, input, "control", 0))
        fields_fail(f, "the control_input '%s' has no control", name);
    EACH_MESSAGE (f, input, "control", control)
        read_control(f, control, name, s);
    free(name);
}

static void read_initial_state(fields *f, json_t *initial, state_tensor *out) {
    const char *name = out->input_name, *file = "";
    datatype type = out->type;
    size_t count;
    field_drop(f, initial, "name");
    if (field_datatype(f, initial, "data_type", &type) && type != out->type)
        fields_fail(f, "the initial_state of '%s' is %s, but the state is %s", name,
                    datatype_name(type), datatype_name(out->type));
    out->has_initial_dims = true;
    field_shape(f, initial, "dims", &out->initial_dims);
    if (!shape_count(&out->initial_dims, &count) || !shape_fits(&out->initial_dims, &out->dims))
        fields_fail(f, "the initial_state of '%s' has dims %s, and needs real sizes that fit %s",
                    name, shape_text(&out->initial_dims).text, shape_text(&out->dims).text);
    bool is_zero = field_flag(f, initial, "zero_data");
    field_text(f, initial, "data_file", &file);
    if (is_zero == (*file != '\0'))
        fields_fail(f, "the initial_state of '%s' needs either zero_data: true or a data_file",
                    name);
    if (*file) out->data_file = xstrdup(file);
}

static void read_state(fields *f, json_t *state, state_tensor *out) {
    *out = (state_tensor){.input_name = read_name(f, state, "state", "input_name")};
    out->output_name = read_name(f, state, "state", "output_name");
    if (!field_datatype(f, state, "data_type", &out->type) ||
        !field_shape(f, state, "dims", &out->dims))
        fields_fail(f, "the state '%s' needs a data_type and dims", out->input_name);
    /* They say only how Triton keeps it. */
    field_drop(f, state, "use_same_buffer_for_input_output");
    field_drop(f, state, "use_growable_memory");

    json_t *initial = field_message(f, state, "initial_state", 0);
    if (initial) read_initial_state(f, initial, out);
    if (field_message(f, state, "initial_state", 1))
        fields_fail(f, "the state '%s' has more than one initial_state", out->input_name);
}

/* All state is in tensors, so no sequence needs a slot. That leaves how long a run may wait. */
static void read_strategy(fields *f, json_t *group, model_settings *s) {
    json_t *direct = field_message(f, group, "direct", 0),
           *oldest = field_message(f, group, "oldest", 0);
    if (direct && oldest) fields_fail(f, "sequence_batching is either direct or oldest");
    s->batch_delay =
        field_microseconds(f, direct ? direct : oldest, "max_queue_delay_microseconds");

    double share = 0;
    for (size_t n = 0; field_number_at(f, direct, "minimum_slot_utilization", n, &share); n++)
        if (!(share >= 0 && share <= 1))
            fields_fail(f, "minimum_slot_utilization must be from 0 to 1");
    if (direct && !f->failed)
        s->batch_wanted = (uint64_t)MAX(ceil(share * (double)s->max_batch), 1);

    if (oldest) s->batch_wanted = field_least_count(f, oldest, "preferred_batch_size");
    field_drop(f, oldest, "max_candidate_sequences");
    field_drop(f, oldest, "preserve_ordering");
}

void sequence_read(fields *f, json_t *root, model_settings *s) {
    json_t *group = field_message(f, root, "sequence_batching", 0), *each;
    if (!group) return;
    if (json_object_get(root, "dynamic_batching") || s->pipeline.kind != PIPELINE_NONE)
        fields_fail(f, "sequence_batching cannot stand beside dynamic_batching, or in an ensemble");
    if (field_flag(f, group, "iterative_sequence"))
        fields_fail(f, "inferd does not implement iterative_sequence");

    sequence_settings *out = &s->triton.sequences;
    out->is_on = true;
    out->idle_time = field_microseconds(f, group, "max_sequence_idle_microseconds");
    if (out->idle_time == 0) out->idle_time = USUAL_IDLE_TIME;
    read_strategy(f, group, s);
    EACH_MESSAGE (f, group, "control_input", each)
        read_control_input(f, each, out);
    EACH_MESSAGE (f, group, "state", each) {
        out->states = xrealloc(out->states, out->state_count + 1, sizeof *out->states);
        read_state(f, each, &out->states[out->state_count++]);
    }
}
