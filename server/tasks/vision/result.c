#include "server/tasks/vision/result.h"

#include "image/elements.h"

static bool is_cutout(image_task task) {
    return task == TASK_CUTOUT || task == TASK_MASK;
}

static bool is_map(image_task task) {
    return is_cutout(task) || task == TASK_SEGMENT || task == TASK_DEPTH;
}

void result_want_outputs(job *j, image_task task, const photo_options *o) {
    const recipe *r = &j->model->recipe;
    job_want_output(j, task == TASK_EMBED ? r->embedding : r->output);
    j->wants_best = task == TASK_OCR;
    for (size_t i = 0; is_map(task) && i < r->rival_count; i++)
        job_want_output(j, r->rivals[i]);
    size_t parts[MOST_DETECTOR_OUTPUTS];
    size_t count = task == TASK_DETECT ? detector_list_outputs(&r->detector, o->masks, parts) : 0;
    for (size_t i = 0; i < count; i++)
        job_want_output(j, parts[i]);
}

bool result_needs_pixels(image_task task, const photo_options *o) {
    return is_cutout(task) && (!o->mask_only || o->refine);
}

uint64_t result_memory(image_task task, const photo_options *o, uint64_t pixels) {
    if (task == TASK_TRANSFORM) return 4 * pixels + cutout_bytes(o, pixels);
    if (task == TASK_SEGMENT || task == TASK_DEPTH) return 3 * pixels;
    return is_cutout(task) ? cutout_bytes(o, pixels) : 0;
}

image_encoding result_encoding(const photo_options *o) {
    return o->format == FORMAT_WEBP   ? ENCODING_WEBP
           : o->format == FORMAT_JPEG ? ENCODING_JPEG
                                      : ENCODING_PNG;
}

const tensor *result_finest_map(const photo_run *run) {
    const tensor *finest = run->outputs;
    for (size_t i = 1; i <= run->model->recipe.rival_count; i++)
        if (run->outputs[i].size > finest->size) finest = &run->outputs[i];
    return finest;
}

/* NaN passes no threshold, so it would look like a photo with nothing in it. A recogniser's scores
 * were checked as they were reduced. */
static bool check_numbers(image_task task, const photo_run *run, error *err) {
    size_t places[MOST_DETECTOR_OUTPUTS], count = task != TASK_OCR;
    if (task == TASK_DETECT)
        count = detector_list_outputs(&run->model->recipe.detector, run->options->masks, places);
    for (size_t i = 0; i < count; i++)
        if (elements_overflowed(&run->outputs[i]))
            return error_set(err, ERR_INVALID,
                             "its output holds NaN or infinity; if it computes in half precision, "
                             "use full, and check how it is fed with 'inferd inspect'");
    return true;
}

bool result_make(image_task task, const photo_run *run, result *out, error *err) {
    static bool (*const makers[TASK_COUNT])(const photo_run *, result *, error *) = {
        [TASK_CUTOUT] = make_cutout,    [TASK_MASK] = make_cutout,
        [TASK_CLASSIFY] = make_classes, [TASK_DETECT] = make_objects,
        [TASK_SEGMENT] = make_segments, [TASK_EMBED] = make_embedding,
        [TASK_DEPTH] = make_depth,      [TASK_OCR] = make_line,
    };
    out->media_type = "application/json";
    photo_run finest = *run;
    if (is_map(task)) finest.outputs = result_finest_map(run);
    return (check_numbers(task, &finest, err) && makers[task](&finest, out, err)) ||
           (err->kind == ERR_INVALID && error_within(err, "model '%s'", run->model->name));
}

bool result_fail_output(const tensor *t, const char *complaint, error *err) {
    return error_set(err, ERR_INVALID,
                     "its output is %s %s, %s; see 'inferd inspect', and correct what "
                     "it concluded in the model's inferd.json",
                     datatype_name(t->type), shape_text(&t->shape).text, complaint);
}
