#include "config/recipe_outputs.h"

#include "config/shapes.h"
#include "config/side_outputs.h"

#define GRAPH "the graph"

/* More planes than this are features, not classes. */
enum { MOST_PLANES = 256 };

typedef bool spec_test(const tensor_spec *spec);

static bool is_named_as_embedding(const tensor_spec *spec) {
    return strcasestr(spec->name, "embed") || strcasestr(spec->name, "pooler") ||
           strcasestr(spec->name, "feature");
}

static bool is_hidden_state(const tensor_spec *spec) {
    return strcasestr(spec->name, "hidden_state");
}

static bool is_named_as_scores(const tensor_spec *spec) {
    return strcasestr(spec->name, "logit") || strcasestr(spec->name, "score") ||
           strcasestr(spec->name, "conf");
}

static bool holds_numbers(const tensor_spec *spec) {
    return spec->type != TYPE_BYTES;
}

static bool holds_boxes(const tensor_spec *spec) {
    size_t rank = spec->shape.rank;
    int64_t last = rank > 0 ? spec->shape.dims[rank - 1] : 0;
    bool named = strcasestr(spec->name, "box");
    return datatype_is_float(spec->type) && (rank == 3 || (rank == 2 && named)) &&
           (last == 4 || (last == DYNAMIC && named)) && !is_named_as_scores(spec);
}

/* Some classifiers give their best classes first, and then the scores, which may be bytes. */
static bool holds_more_than_classes(const tensor_spec *spec) {
    size_t most_rank = spec->type == TYPE_INT32 || spec->type == TYPE_INT64 ? 2 : 1;
    return holds_numbers(spec) && !(datatype_is_integer(spec->type) &&
                                    spec->shape.rank <= most_rank && shape_is_vector(&spec->shape));
}

static bool holds_classes(const tensor_spec *spec) {
    return spec->shape.rank <= 2 && !strcasestr(spec->name, "num") && !is_named_as_scores(spec) &&
           (datatype_is_integer(spec->type) || strcasestr(spec->name, "label") ||
            strcasestr(spec->name, "class"));
}

static bool may_hold_scores(const tensor_spec *spec) {
    return datatype_is_float(spec->type) && !holds_classes(spec) && !is_hidden_state(spec);
}

static size_t find(const spec_list *outputs, spec_test *test, size_t except) {
    for (size_t i = 0; i < outputs->count; i++)
        if (i != except && test(&outputs->items[i])) return i;
    return NO_TENSOR;
}

static size_t find_either(const spec_list *outputs, spec_test *first, spec_test *second,
                          size_t except) {
    size_t found = find(outputs, first, except);
    return found != NO_TENSOR ? found : find(outputs, second, except);
}

/* Another output of the same shape as the one at `place`. */
static size_t find_twin(const spec_list *outputs, spec_test *test, size_t place) {
    const shape *form = &outputs->items[place].shape;
    for (size_t i = 0; i < outputs->count; i++)
        if (i != place && test(&outputs->items[i]) &&
            shape_equal(&outputs->items[i].shape, form, 0))
            return i;
    return NO_TENSOR;
}

/* The number of boxes may come before their classes, and is an integer too. */
static size_t find_classes(const spec_list *outputs, size_t scores) {
    size_t twin = find_twin(outputs, holds_classes, scores);
    return twin != NO_TENSOR ? twin : find(outputs, holds_classes, NO_TENSOR);
}

/* Boxes in one output, and their scores in another. */
static bool find_box_pair(const spec_list *outputs, const image_settings *s, recipe *r,
                          error *err) {
    size_t boxes = find(outputs, holds_boxes, NO_TENSOR);
    size_t scores =
        s->output ? r->output : find_either(outputs, is_named_as_scores, may_hold_scores, boxes);
    if (boxes == NO_TENSOR || scores == NO_TENSOR || scores == boxes) return true;
    bool is_sure = s->output || is_named_as_scores(&outputs->items[scores]);
    if (!is_sure && find(outputs, holds_boxes, boxes) != NO_TENSOR)
        return error_set(
            err, ERR_INVALID,
            "its boxes lie in several outputs, as raw anchors that inferd does not decode");
    size_t twin = find_twin(outputs, may_hold_scores, scores);
    if (!is_sure && twin != NO_TENSOR && outputs->items[twin].shape.rank <= 2)
        return error_set(
            err, ERR_INVALID,
            "nothing tells which of its outputs '%s' and '%s' has the scores and which "
            "the classes; name them so, and set its \"family\" if its boxes have y first",
            outputs->items[scores].name, outputs->items[twin].name);
    r->detector.parts[PART_BOXES][0] = boxes;
    r->output = scores;
    r->detector.parts[PART_CLASSES][0] = find_classes(outputs, scores);
    return true;
}

static bool has_part(const recipe *r, detector_part part) {
    return r->detector.parts[part][0] != NO_TENSOR;
}

/* Bytes and floats may also be a mask, so for them the task or the last operator decides. */
static bool gives_indices(const tensor_spec *spec, const operator_summary *operators,
                          image_task task) {
    bool ends_in_choice = operators_end_in_any(operators, spec->name,
                                               "ArgMax Greater GreaterOrEqual Less LessOrEqual");
    if (spec->type == TYPE_UINT8) return ends_in_choice || task == TASK_SEGMENT;
    return datatype_is_integer(spec->type) ||
           (task == TASK_SEGMENT && operators_end_in(operators, spec->name, "ArgMax"));
}

static image_task guess_task(const tensor_spec *spec, const operator_summary *operators,
                             const model_settings *settings, const recipe *r) {
    const image_settings *s = &settings->image;
    map_shape map;
    bool transposed;
    if (has_part(r, PART_BOXES) || s->boxes != BOXES_AUTO) return TASK_DETECT;
    if (is_named_as_embedding(spec) || is_hidden_state(spec) ||
        operators_end_in(operators, spec->name, "LayerNormalization"))
        return TASK_EMBED;
    if (shape_as_map(&spec->shape, s->width, s->height, &map)) {
        if (map.planes > MOST_PLANES) return TASK_EMBED;
        return map.planes > 2 || gives_indices(spec, operators, TASK_AUTO) ? TASK_SEGMENT
                                                                           : TASK_CUTOUT;
    }
    if (spec->any_rank) return TASK_AUTO;
    if (shape_is_vector(&spec->shape)) return TASK_CLASSIFY;
    return shape_as_boxes(&spec->shape, settings->labels.count, &transposed) ? TASK_DETECT
                                                                             : TASK_AUTO;
}

static void suggest_boxes(const tensor_spec *spec, model_settings *settings, const recipe *r) {
    static const char *const names[] = {"auto", "corners", "yolo", "yolov5", "rows", "detr"};
    size_t classes = r->detector.classes ? r->detector.classes : settings->labels.count;
    bool transposed, paired = has_part(r, PART_BOXES);
    box_layout layout = !paired ? shape_as_boxes(&spec->shape, classes, &transposed)
                        : strcasestr(spec->name, "logit") && !has_part(r, PART_CLASSES)
                            ? BOXES_DETR
                            : BOXES_CORNERS;
    image_settings *s = &settings->image;
    /* Six columns are also those of YOLOv5 with one class. Only the number of rows tells. */
    if (layout != BOXES_ROWS || spec->shape.dims[spec->shape.rank - 2] != DYNAMIC)
        image_suggest(s, GRAPH, "boxes", names[layout]);
    image_suggest_number(s, "the default", "threshold", paired ? 0.5 : 0.25);
    if (detector_needs_thinning(&r->detector, s->boxes))
        image_suggest_number(s, "the default", "iou", paired ? 0.3 : 0.45);
}

static void complete_detector(const tensor_spec *spec, model_settings *settings, recipe *r) {
    r->detector.parts[PART_SCORES][0] = r->output;
    if (r->detector.layout == BOXES_AUTO) suggest_boxes(spec, settings, r);
}

static bool choose_output(const spec_list *outputs, const image_settings *s, recipe *r,
                          error *err) {
    if (s->output)
        return (spec_find(outputs, bytes_of(s->output), &r->output) &&
                holds_numbers(&outputs->items[r->output])) ||
               error_set(err, ERR_INVALID, "%s names '%s', which is not an output of numbers",
                         image_origin(s, "output"), s->output);
    if (r->output != NO_TENSOR) return true;
    r->output = s->task == TASK_CLASSIFY
                    ? find_either(outputs, is_named_as_scores, may_hold_scores, NO_TENSOR)
                    : NO_TENSOR;
    if (r->output == NO_TENSOR)
        r->output = find_either(outputs, holds_more_than_classes, holds_numbers, NO_TENSOR);
    if (r->output == NO_TENSOR) return error_set(err, ERR_INVALID, "it has no output of numbers");
    choose_finest_map(outputs, s, r);
    return true;
}

/* A backbone that was exported from a classifier's folder still has that config.json beside it. */
static void doubt_hub_task(const tensor_spec *spec, image_settings *s) {
    const char *origin = image_origin(s, "task");
    if (!origin || strcmp(origin, "config.json") != 0 ||
        !(is_hidden_state(spec) || is_named_as_embedding(spec)))
        return;
    s->task = TASK_EMBED;
    pairs_set(&s->texts, bytes_of("task"), bytes_of("\"embed\""));
    pairs_set(&s->origins, bytes_of("task"), bytes_of(GRAPH));
}

static void read_activation(const tensor_spec *spec, const operator_summary *operators,
                            image_settings *s, recipe *r) {
    if (datatype_is_float(spec->type) &&
        operators_end_in_any(operators, spec->name, "Sigmoid Softmax"))
        image_suggest(s, GRAPH, "activation", "none");
    if (strcasestr(spec->name, "logit"))
        image_suggest(s, GRAPH, "activation",
                      s->task == TASK_CLASSIFY || s->task == TASK_SEGMENT ? "softmax" : "sigmoid");
    r->ends_in_linear_layer = operators_end_in_any(operators, spec->name, "Gemm MatMul Conv") ||
                              operators_end_in(operators, spec->name, "Add MatMul") ||
                              operators_end_in(operators, spec->name, "GlobalAveragePool Conv");
}

/* Where the graph does not declare its classes, only a run can show a mismatch. */
static bool read_dictionary(const signature *graph, model_settings *settings, recipe *r,
                            error *err) {
    const shape *s = &graph->outputs.items[r->output].shape;
    int64_t classes = s->rank == 3 ? s->dims[2] : DYNAMIC;
    r->dictionary.blank_is_last = settings->image.background == BACKGROUND_LAST;
    return dictionary_read(buffer_text(&settings->label_file.text), &graph->metadata,
                           &r->dictionary, err) &&
           (classes == DYNAMIC || dictionary_check(&r->dictionary, (size_t)classes, err));
}

bool recipe_read_outputs(const signature *graph, const operator_summary *operators,
                         model_settings *settings, recipe *out, error *err) {
    const spec_list *outputs = &graph->outputs;
    image_settings *s = &settings->image;
    bool may_detect =
        out->output == NO_TENSOR && (s->task == TASK_AUTO || s->task == TASK_DETECT) &&
        (s->boxes == BOXES_AUTO || s->boxes == BOXES_CORNERS || s->boxes == BOXES_DETR);
    if (!choose_output(outputs, s, out, err) ||
        (may_detect && !find_box_pair(outputs, s, out, err)))
        return false;

    const tensor_spec *spec = &outputs->items[out->output];
    doubt_hub_task(spec, s);
    out->task_is_guess =
        s->task == TASK_AUTO && !is_named_as_embedding(spec) && !is_hidden_state(spec);
    image_suggest(s, GRAPH, "task", image_task_names[guess_task(spec, operators, settings, out)]);
    if (s->task == TASK_AUTO)
        return error_set(err, ERR_INVALID,
                         "its output '%s' of shape %s suits no task that inferd knows; if it does, "
                         "set \"task\" under \"image\" in its inferd.json",
                         spec->name, shape_text(&spec->shape).text);

    if (s->task == TASK_CLASSIFY && (operators_end_in(operators, spec->name, "TopK") ||
                                     operators_end_in(operators, spec->name, "Softmax TopK")))
        return error_set(
            err, ERR_INVALID,
            "its output '%s' is of the best classes in their order, and not a score for "
            "each class; export it again without its TopK",
            spec->name);

    out->gives_indices = gives_indices(spec, operators, s->task);
    if (s->task == TASK_EMBED || s->task == TASK_CLASSIFY) {
        out->embedding = s->task == TASK_EMBED && s->output
                             ? NO_TENSOR
                             : find(outputs, is_named_as_embedding, NO_TENSOR);
        if (out->embedding == NO_TENSOR || !holds_numbers(&outputs->items[out->embedding]))
            out->embedding = out->output;
    }
    if (s->task == TASK_DETECT) complete_detector(spec, settings, out);
    if (s->task <= TASK_CLASSIFY || s->task == TASK_SEGMENT)
        read_activation(spec, operators, s, out);
    if (out->rival_count == 0)
        image_suggest(s, GRAPH, "output",
                      outputs->items[s->task == TASK_EMBED ? out->embedding : out->output].name);
    return s->task != TASK_OCR || read_dictionary(graph, settings, out, err);
}
