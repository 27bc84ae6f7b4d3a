/* The families that read text. A text detector's map has the shape of a mask, and a direction
 * model's scores that of any two classes, so it takes Paddle's names to tell them. */
#include "config/families_ocr.h"

#include "config/families.h"
#include "config/shapes.h"

#define PADDLE_SAMPLES "channels=BGR mean=0.5 std=0.5"
#define A_STEP "it is a step of an OCR pipeline, whose inferd.json names it as the "

enum { TALLEST_LINE = 128 };

bool is_only_a_step(const char *family_name) {
    return family_name &&
           (strcmp(family_name, TEXT_DETECTOR) == 0 || strcmp(family_name, TEXT_DIRECTION) == 0);
}

bool may_be_text_map(const tensor_spec *output, const image_settings *s) {
    map_shape map;
    return datatype_is_float(output->type) && output->shape.rank >= 3 &&
           shape_as_map(&output->shape, s->width, s->height, &map) && map.planes <= 1;
}

bool may_be_text_direction(const tensor_spec *output) {
    const shape *s = &output->shape;
    return datatype_is_float(output->type) && s->rank == 2 && s->dims[0] <= 1 && s->dims[1] == 2;
}

static bool is_from_paddle(const evidence *e) {
    const tensor_spec *out = evidence_main_output(e);
    return out && e->outputs->count == 1 && strcmp(e->input->name, "x") == 0 &&
           (strstr(out->name, ".tmp_") || strncmp(out->name, "fetch_name_", 11) == 0);
}

static bool has_input(const image_settings *s, uint64_t width, uint64_t height) {
    return s->width == width && s->height == height;
}

static match is_detector(const evidence *e) {
    return is_from_paddle(e) && may_be_text_map(evidence_main_output(e), e->settings) &&
                   operators_include(e->operators, "ConvTranspose") &&
                   operators_include(e->operators, "Sigmoid")
               ? BY_NAMES
               : NO_MATCH;
}

static match is_direction(const evidence *e) {
    const image_settings *s = e->settings;
    return is_from_paddle(e) && may_be_text_direction(evidence_main_output(e)) &&
                   (has_input(s, 0, 0) || has_input(s, 192, 48) || has_input(s, 160, 80))
               ? BY_NAMES
               : NO_MATCH;
}

static bool takes_line(const image_settings *s) {
    return s->height && s->height <= TALLEST_LINE && (!s->width || s->width >= 2 * s->height);
}

/* A batch, steps and classes, with either of the first two first; and not the input's own rows. */
static bool gives_steps(const evidence *e) {
    const tensor_spec *out = evidence_main_output(e);
    if (!out || out->shape.rank != 3 || e->outputs->count > 1 ||
        output_is_named(out, "hidden_state embed feature"))
        return false;
    const int64_t *dims = out->shape.dims;
    int64_t width = e->settings->width ? (int64_t)e->settings->width : DYNAMIC;
    bool is_map = dims[1] == (int64_t)e->settings->height && dims[2] == width;
    return !is_map && dims[2] != 1 && (dims[0] <= 1 || dims[1] <= 1);
}

static match is_paddle_recognizer(const evidence *e) {
    if (*evidence_metadata(e, DICTIONARY_KEY)) return BY_METADATA;
    return is_from_paddle(e) && gives_steps(e) && evidence_main_output(e)->shape.dims[2] > 1 &&
                   (takes_line(e->settings) || has_input(e->settings, 0, 0))
               ? BY_NAMES
               : NO_MATCH;
}

/* A line keeps its proportions, and is padded on the right. */
static bool adapt_paddle_recognizer(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)e, (void)r, (void)err;
    family_suggest(s, s->width ? "height=48 fit=letterbox anchor=corner"
                               : "height=48 fit=pad multiple=16 long_side=16384");
    return true;
}

/* Its output is declared with two axes, and has three. */
static match is_ddddocr(const evidence *e) {
    const tensor_spec *out = evidence_main_output(e);
    return out && strcmp(e->input->name, "input1") == 0 && takes_line(e->settings) &&
                   !e->settings->width && out->shape.rank == 2 && out->shape.dims[1] == DYNAMIC
               ? BY_NAMES
               : NO_MATCH;
}

/* Boxes have those three axes too, but with four or five columns more than there are labels. */
static match is_recognizer(const evidence *e) {
    const image_settings *s = e->settings;
    if (s->task == TASK_OCR) return BY_OPERATORS;
    if (!gives_steps(e) || !(takes_line(s) || has_input(s, 0, 0))) return NO_MATCH;
    const tensor_spec *out = evidence_main_output(e);
    int64_t unnamed = out->shape.dims[2] - (int64_t)e->labels;
    bool has_dictionary = e->labels > 0 && unnamed >= 0 && unnamed < 4;
    bool ends_in_softmax = operators_end_in_any(e->operators, out->name, "Softmax LogSoftmax");
    return has_dictionary || (s->height && (!s->width || ends_in_softmax)) ? BY_SHAPES : NO_MATCH;
}

static bool adapt_recognizer(const evidence *e, image_settings *s, recipe *r, error *err) {
    if (!e->knows_normalization) family_suggest(s, PADDLE_SAMPLES);
    return (s->width && s->height) || adapt_paddle_recognizer(e, s, r, err);
}

const family ocr_families[] = {
    {TEXT_DETECTOR, is_detector, .feeding = PADDLE_SAMPLES, .refusal = A_STEP "\"detector\""},
    {TEXT_DIRECTION, is_direction, .feeding = "width=192 height=48 " PADDLE_SAMPLES,
     .refusal = A_STEP "\"direction\""},
    {TEXT_RECOGNIZER, is_paddle_recognizer, TASK_OCR, "pad_with=zero filter=linear " PADDLE_SAMPLES,
     .adapt = adapt_paddle_recognizer},
    {"ddddocr", is_ddddocr, TASK_OCR, .feeding = "filter=lanczos long_side=16384"},
    {"other CTC recogniser", is_recognizer, TASK_OCR, "pad_with=zero", .adapt = adapt_recognizer,
     .unsure = "mean std"},
    {0},
};
