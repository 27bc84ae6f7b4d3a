#include "server/tasks/vision/ocr_plan.h"

#include <stdlib.h>

#include "config/families_ocr.h"
#include "server/tasks/vision/canvas.h"

static bool is_of_family(const model_info *m, const char *name) {
    return m->recipe.family && strcmp(m->recipe.family, name) == 0;
}

/* Whether nothing but its shapes says what it is, so that its place in a pipeline can. */
static bool is_unknown(const model_info *m) {
    const recipe *r = &m->recipe;
    for (size_t i = 0; i < r->guess_count; i++)
        if (strcmp(r->guesses[i], "task") == 0 || strcmp(r->guesses[i], "family") == 0) return true;
    return !r->family && !image_origin(&m->settings.image, "task");
}

static bool fail_as(const model_info *m, const tensor_spec *output, const char *wanted,
                    error *err) {
    const recipe *r = &m->recipe;
    const shape *input = &m->signature.inputs.items[r->input].shape;
    if (r->family)
        return error_set(err, ERR_INVALID, "it is of the family '%s', and not %s", r->family,
                         wanted);
    return error_set(err, ERR_INVALID, "it takes %s and gives %s, for the task '%s', and is not %s",
                     shape_text(input).text, shape_text(&output->shape).text,
                     image_task_names[m->settings.image.task], wanted);
}

/* One of a fixed size is far likelier to be a background remover. */
static bool check_detector(const model_info *m, const tensor_spec *output, error *err) {
    const image_settings *s = &m->settings.image;
    bool may_be = is_of_family(m, TEXT_DETECTOR) || (is_unknown(m) && !s->width && !s->height);
    return (may_be && (output->any_rank || may_be_text_map(output, s))) ||
           fail_as(m, output,
                   "a text detector, which gives a probability for each pixel; if it is one, set "
                   "\"family\" to \"" TEXT_DETECTOR "\" under \"image\" in its inferd.json",
                   err);
}

static bool check_direction(const model_info *m, const tensor_spec *output, error *err) {
    const image_settings *s = &m->settings.image;
    bool may_be = is_of_family(m, TEXT_DIRECTION) ||
                  (!m->recipe.family && (!s->width || s->width > s->height));
    return (may_be && (output->any_rank || may_be_text_direction(output))) ||
           fail_as(m, output, "a direction model, which takes a line and gives two scores", err);
}

static bool check_recognizer(const model_info *m, const tensor_spec *output, error *err) {
    if (m->settings.image.task != TASK_OCR)
        return fail_as(m, output, "a recogniser, which scores each character at each step", err);
    *err = m->recipe.problem;
    return err->kind == ERR_NONE;
}

/* Whether a file of the model's, or its graph, has spoken of any of these. */
static bool is_given(const model_info *m, const char *const *keys) {
    for (; *keys; keys++) {
        const char *origin = image_origin(&m->settings.image, *keys);
        if (origin && strcmp(origin, "the default") != 0) return true;
    }
    return false;
}

#define IS_GIVEN(m, ...) is_given(m, (const char *const[]){__VA_ARGS__, NULL})

static bool examine_step(size_t role, const model_info *m, ocr_step *out, error *err) {
    static bool (*const checks[])(const model_info *, const tensor_spec *,
                                  error *) = {[OCR_DETECTOR] = check_detector,
                                              [OCR_RECOGNIZER] = check_recognizer,
                                              [OCR_DIRECTION] = check_direction};
    const char *output = m->settings.image.output;
    const spec_list *outputs = &m->signature.outputs;
    if (m->settings.pipeline.kind != PIPELINE_NONE)
        return error_set(err, ERR_INVALID, "it is a pipeline, and must be a model with a file");
    if (!m->recipe.takes_images || outputs->count == 0)
        return error_set(err, ERR_INVALID, "%s",
                         m->recipe.takes_images ? "it has no output" : m->recipe.problem.text);
    *out =
        (ocr_step){.model = m,
                   .has_own_size = IS_GIVEN(m, "width", "height", "short_side", "long_side"),
                   .reads_squeezed = is_of_family(m, TEXT_RECOGNIZER) && !m->settings.image.width};
    if (output && !spec_find(outputs, bytes_of(output), &out->output))
        return error_set(err, ERR_INVALID, "it has no output '%s'", output);
    return checks[role](m, &outputs->items[out->output], err);
}

static void *examine(const model_info *pipeline, const step_set *steps, error *err) {
    ocr_plan *plan = xcalloc(1, sizeof *plan);
    list_init(&plan->waiting);
    for (size_t i = 0; i < steps->count; i++) {
        if (examine_step(i, &steps->items[i].model->info, &plan->steps[i], err)) continue;
        pipeline_blame_step(&pipeline->settings.pipeline, i, err);
        free(plan);
        return NULL;
    }
    return plan;
}

const pipeline_examiner ocr_examiner = {examine, free};

pixel_format ocr_step_canvas(const ocr_step *s, image_size picture) {
    pixel_format f = canvas_for(s->model, picture);
    f.is_opaque = true;
    if (IS_GIVEN(s->model, "scale", "scale_by_max", "mean", "std", "channels")) return f;
    /* A step of no family is fed as PaddleOCR's are. */
    f.bgr = true;
    for (size_t c = 0; c < 3; c++)
        f.mean[c] = f.std[c] = 0.5F;
    return f;
}

bool ocr_step_feed(const ocr_step *s, const image *picture, const pixel_format *canvas, job *j,
                   error *err) {
    job_want_output(j, s->output);
    return canvas_feed(j, picture, canvas, err);
}
