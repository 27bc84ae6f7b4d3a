/* The families that read text. A text detector's map has the shape of a mask, and a direction
 * model's scores that of any two classes, so it takes Paddle's names to tell them. */
#include "config/families_ocr.h"

#include "config/families.h"
#include "config/shapes.h"

#define PADDLE_SAMPLES "channels=BGR mean=0.5 std=0.5"

enum { TALLEST_LINE = 128, ROW_OF_A_BOX = 6 };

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

/* A U-Net has those operators too, but ends in a plain convolution. */
static match is_detector(const evidence *e) {
    const tensor_spec *out = evidence_main_output(e);
    return is_from_paddle(e) && may_be_text_map(out, e->settings) &&
                   (operators_end_in(e->operators, out->name, "Sigmoid ConvTranspose") ||
                    operators_end_in(e->operators, out->name, "Sigmoid Add ConvTranspose"))
               ? BY_NAMES
               : NO_MATCH;
}

static bool adapt_detector(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)e, (void)s, (void)err;
    r->marks_text = true;
    return true;
}

/* PaddleClas' classifiers may take any size too, but its MobileNets and LCNets have no MaxPool, and
 * its ResNets no HardSigmoid. */
static match is_direction(const evidence *e) {
    const image_settings *s = e->settings;
    bool has_its_layers = operators_include(e->operators, "HardSigmoid") &&
                          operators_include(e->operators, "MaxPool");
    return is_from_paddle(e) && may_be_text_direction(evidence_main_output(e)) &&
                   (has_input(s, 0, 0) ? has_its_layers
                                       : has_input(s, 192, 48) || has_input(s, 160, 80))
               ? BY_NAMES
               : NO_MATCH;
}

/* The middle of the line, as it is. Squeezed to fit, a long one is little better than a guess. */
static bool adapt_direction(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)e, (void)r, (void)err;
    if (image_origin(s, "fit")) return true;
    family_suggest(s, "width=192 height=48 fit=crop pad_with=zero");
    image_suggest_number(s, FAMILY, "short_side", (double)s->height);
    return true;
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
    /* A wider line has more steps; what grows along the last axis instead is a map, or boxes. */
    bool grows_last = dims[1] > 1 && dims[2] == DYNAMIC;
    bool is_one_row = dims[1] == 1 && dims[0] == 1;
    return !is_map && !grows_last && !is_one_row && dims[2] != 1 && (dims[0] <= 1 || dims[1] <= 1);
}

static bool ends_in_softmax(const evidence *e) {
    return operators_end_in_any(e->operators, evidence_main_output(e)->name, "Softmax LogSoftmax");
}

static match is_paddle_recognizer(const evidence *e) {
    const tensor_spec *out = evidence_main_output(e);
    if (!out) return NO_MATCH;
    /* The key is a common word, which a model that draws or tells characters may have too. */
    if (*evidence_metadata(e, DICTIONARY_KEY) && (out->any_rank || out->shape.rank == 3))
        return BY_METADATA;
    return is_from_paddle(e) && gives_steps(e) && out->shape.dims[2] > 1 &&
                   (takes_line(e->settings) || (has_input(e->settings, 0, 0) && ends_in_softmax(e)))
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

/* Boxes have those three axes too, but with four or five columns more than there are labels,
 * or else with corners, a score and a class. */
static match is_recognizer(const evidence *e) {
    const image_settings *s = e->settings;
    if (s->task == TASK_OCR) return BY_OPERATORS;
    if (!gives_steps(e) || !(takes_line(s) || has_input(s, 0, 0))) return NO_MATCH;
    const tensor_spec *out = evidence_main_output(e);
    int64_t unnamed = out->shape.dims[2] - (int64_t)e->labels;
    bool has_dictionary = e->labels > 0 && unnamed >= 0 && unnamed < 4;
    if (out->shape.dims[2] == ROW_OF_A_BOX && !ends_in_softmax(e)) return NO_MATCH;
    return has_dictionary || (s->height && (!s->width || ends_in_softmax(e))) ? BY_SHAPES
                                                                              : NO_MATCH;
}

static bool adapt_recognizer(const evidence *e, image_settings *s, recipe *r, error *err) {
    if (!e->knows_normalization) family_suggest(s, PADDLE_SAMPLES);
    return (s->width && s->height) || adapt_paddle_recognizer(e, s, r, err);
}

const family ocr_families[] = {
    {TEXT_DETECTOR, is_detector, TASK_MASK, PADDLE_SAMPLES, .adapt = adapt_detector},
    {TEXT_DIRECTION, is_direction, TASK_CLASSIFY, "width=192 height=48 " PADDLE_SAMPLES,
     .adapt = adapt_direction},
    {TEXT_RECOGNIZER, is_paddle_recognizer, TASK_OCR, "pad_with=zero filter=linear " PADDLE_SAMPLES,
     .adapt = adapt_paddle_recognizer},
    {"ddddocr", is_ddddocr, TASK_OCR, .feeding = "filter=lanczos long_side=16384"},
    {"other CTC recogniser", is_recognizer, TASK_OCR, "pad_with=zero", .adapt = adapt_recognizer,
     .unsure = "mean std"},
    {0},
};
