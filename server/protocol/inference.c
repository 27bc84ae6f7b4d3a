#include "server/protocol/inference.h"

#include <stdlib.h>

#include "base/clock.h"
#include "server/tasks/vision/photo.h"

/* So that it can be turned into nanoseconds, and added to the time. */
#define LONGEST_PATIENCE (INT64_MAX / 2 / MICROSECOND)

void inference_free(inference *i) {
    buffer_free(&i->id);
    buffer_free(&i->shared_inputs);
    free(i->forms);
}

static bool get_patience(const parameter *p, uint64_t *out, error *err) {
    uint64_t microseconds;
    if (!parameter_get_count(p, &microseconds, err)) return false;
    *out = MIN(microseconds, LONGEST_PATIENCE) * MICROSECOND;
    return true;
}

/* A negative number stands for its 64 bits, since some clients have no unsigned ones. */
static bool get_sequence_id(const parameter *p, sequence_id *out, error *err) {
    if (p->kind == PARAMETER_INTEGER) {
        *out = (sequence_id){.number = p->is_negative ? -p->magnitude : p->magnitude};
        return true;
    }
    if (p->kind != PARAMETER_TEXT) return parameter_refuse(p, "a whole number or a string", err);
    if (p->text.size > sizeof out->text)
        return error_set(err, ERR_INVALID, "'sequence_id' may have up to %zu bytes",
                         sizeof out->text);
    *out = (sequence_id){.size = p->text.size};
    if (out->size > 0) memcpy(out->text, p->text.data, out->size);
    return true;
}

static bool set_sequence_parameter(sequence_marks *marks, const parameter *p, error *err) {
    if (parameter_is(p, "sequence_id")) return get_sequence_id(p, &marks->id, err);
    if (parameter_is(p, "sequence_start")) return parameter_get_bool(p, &marks->starts, err);
    if (parameter_is(p, "sequence_end")) return parameter_get_bool(p, &marks->ends, err);
    return true;
}

bool inference_set_parameter(inference *i, const parameter *p, error *err) {
    if (parameter_is(p, "binary_data_output"))
        return parameter_get_bool(p, &i->binary_by_default, err);
    if (parameter_is(p, "priority")) return parameter_get_count(p, &i->job->priority, err);
    if (parameter_is(p, "timeout")) return get_patience(p, &i->job->patience, err);
    return !i->sequence || set_sequence_parameter(i->sequence, p, err);
}

static bool get_choice(const parameter *p, choice *out, error *err) {
    *out = p->is_true ? YES : NO;
    return parameter_get_bool(p, &(bool){0}, err);
}

bool output_set_parameter(output_form *form, const parameter *p, error *err) {
    if (parameter_is(p, "binary_data")) return get_choice(p, &form->binary, err);
    if (parameter_is(p, "classification")) return parameter_get_count(p, &form->classes, err);
    return place_set_parameter(&form->place, p, err);
}

static bool check_shared_output(const output_form *form, error *err) {
    if (form->classes > 0 || form->binary == YES)
        return error_set(err, ERR_INVALID, "'shared_memory_region' cannot go with '%s'",
                         form->classes > 0 ? "classification" : "binary_data");
    return place_check(&form->place, err);
}

bool inference_want_output(inference *i, bytes name, const output_form *form, error *err) {
    job *j = i->job;
    const spec_list *specs = &j->model->wire.outputs;
    size_t index;
    if (!spec_require(specs, "output", name, &index, err)) return false;
    if (!job_want_output(j, index))
        return error_set(err, ERR_INVALID, "output '%.*s' is asked for twice", BYTES_ARG(name));
    if (form->classes > 0 && specs->items[index].type == TYPE_BYTES)
        return error_set(err, ERR_INVALID, "output '%.*s' holds no numbers to classify by",
                         BYTES_ARG(name));
    if (place_is_given(&form->place) && !check_shared_output(form, err))
        return error_within(err, "output '%.*s'", BYTES_ARG(name));
    if (!i->forms) i->forms = xcalloc(specs->count, sizeof *i->forms);
    i->forms[j->output_count - 1] = *form;
    return true;
}

static bool check_complete(const job *j, error *err) {
    const spec_list *specs = &j->model->wire.inputs;
    const recipe *r = &j->model->recipe;
    for (size_t index = 0, given = 0; index < specs->count; index++) {
        const tensor_spec *spec = &specs->items[index];
        if (given < j->input_count && j->inputs[given].index == index)
            given++;
        else if (spec->presence == REQUIRED &&
                 !(photo_is_encoded(j) && (index == r->pixel_mask || index == r->canvas_size)))
            return error_set(err, ERR_INVALID, "input '%s' (%s %s) is missing from 'inputs'",
                             spec->name, datatype_name(spec->type), shape_text(&spec->shape).text);
    }
    return true;
}

static void want_usual_outputs(job *j) {
    const spec_list *specs = &j->model->wire.outputs;
    for (size_t index = 0; index < specs->count; index++)
        if (specs->items[index].presence != DEFAULTED) job_want_output(j, index);
}

bool inference_finish(inference *i, error *err) {
    if (i->job->output_count == 0) want_usual_outputs(i->job);
    return check_complete(i->job, err);
}

const output_form *inference_form(const inference *i, size_t n) {
    static const output_form usual;
    return i->forms ? &i->forms[n] : &usual;
}

const char *inference_output_name(const inference *i, size_t n) {
    return i->job->model->wire.outputs.items[i->job->wanted[n]].name;
}

bool output_is_shared(const inference *i, size_t n) {
    return place_is_given(&inference_form(i, n)->place);
}
