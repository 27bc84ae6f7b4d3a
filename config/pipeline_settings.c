#include "config/pipeline_settings.h"

#include <limits.h>
#include <stdlib.h>

#include "config/setting.h"

typedef struct ocr_names {
    char *models[OCR_STEP_COUNT];
} ocr_names;

static const setting ocr_table[] = {
    [OCR_DETECTOR] = {"detector", SETTING_TEXT, .at = offsetof(ocr_names, models[OCR_DETECTOR])},
    [OCR_RECOGNIZER] = {"recognizer", SETTING_TEXT,
                        .at = offsetof(ocr_names, models[OCR_RECOGNIZER])},
    [OCR_DIRECTION] = {"direction", SETTING_TEXT, .at = offsetof(ocr_names, models[OCR_DIRECTION])},
    {0},
};

const tensor_link *links_find(const link_list *links, const char *port) {
    for (size_t i = 0; i < links->count; i++)
        if (strcmp(links->items[i].port, port) == 0) return &links->items[i];
    return NULL;
}

const char *pipeline_platform(pipeline_kind kind) {
    static const char *const names[PIPELINE_KIND_COUNT] = {"onnxruntime_onnx", "ensemble", "ocr"};
    return names[kind];
}

bool pipeline_add_step(pipeline_settings *p, const char *model, error *err) {
    p->steps = xrealloc(p->steps, p->step_count + 1, sizeof *p->steps);
    p->steps[p->step_count++] =
        (pipeline_step){.model = xstrdup(model), .version = HIGHEST_VERSION};
    /* It may be looked for beside the pipeline's folder, and must not lead anywhere else. */
    return (*model && *model != '.' && !strchr(model, '/') && strlen(model) <= NAME_MAX) ||
           error_set(err, ERR_INVALID,
                     "'%.*s' cannot be a model's name; give the name of its folder, and no path",
                     BYTES_ARG(bytes_of(model)));
}

static bool add_ocr_steps(const ocr_names *names, pipeline_settings *p, error *err) {
    for (size_t i = 0; i < OCR_STEP_COUNT; i++) {
        const char *role = ocr_table[i].name;
        if (!names->models[i])
            return i == OCR_DIRECTION ||
                   error_set(err, ERR_INVALID, "it needs '%s', the name of a served model", role);
        if (!pipeline_add_step(p, names->models[i], err)) return error_within(err, "'%s'", role);
        p->steps[i].role = role;
    }
    return true;
}

bool pipeline_read_ocr(json_t *object, pipeline_settings *p, error *err) {
    if (p->kind != PIPELINE_NONE)
        return error_set(err, ERR_INVALID, "its config.pbtxt already makes it an ensemble");
    ocr_names names = {0};
    p->kind = PIPELINE_OCR;
    bool ok = settings_read_object(ocr_table, object, &names, err) && add_ocr_steps(&names, p, err);
    settings_free(ocr_table, &names);
    return ok;
}

static void free_links(link_list *links) {
    for (size_t i = 0; i < links->count; i++)
        free(links->items[i].port);
    free(links->items);
}

void pipeline_settings_free(pipeline_settings *p) {
    for (size_t i = 0; i < p->step_count; i++) {
        free(p->steps[i].model);
        free_links(&p->steps[i].inputs);
        free_links(&p->steps[i].outputs);
    }
    for (size_t i = 0; i < p->tensor_count; i++)
        free(p->tensors[i].name);
    free(p->steps);
    free(p->tensors);
    free(p->results);
    buffer_free(&p->ignored);
}

bool pipeline_blame_step(const pipeline_settings *p, size_t step, error *err) {
    const pipeline_step *s = &p->steps[step];
    return s->role ? error_within(err, "step '%s' ('%s')", s->role, s->model)
                   : error_within(err, "step %zu ('%s')", step + 1, s->model);
}
