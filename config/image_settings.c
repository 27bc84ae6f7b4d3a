#include "config/image_settings.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

#define AT(field) offsetof(image_settings, field)
#define FILTERS "bilinear|bicubic|lanczos|area|nearest|linear|box|hamming"
#define FITS "stretch|crop|letterbox|keep|pad|none"

enum { LONGEST_SIDE = IMAGE_SETTINGS_LONGEST_SIDE };

const char *const image_task_names[TASK_COUNT] = {"auto",      "cutout",  "mask",  "classify",
                                                  "detect",    "segment", "embed", "depth",
                                                  "transform", "ocr"};
const char *const picture_range_names[RANGE_COUNT] = {"auto", "0..1", "-1..1", "0..255", "input"};

const setting image_table[] = {
    {"family", SETTING_TEXT, .at = AT(family)},
    {"task", SETTING_CHOICE, AT(task),
     .choices = "auto|cutout|mask|classify|detect|segment|embed|depth|transform|ocr"},
    {"input", SETTING_TEXT, .at = AT(input)},
    {"layout", SETTING_CHOICE, AT(layout), .choices = "auto|NCHW|NHWC"},
    {"width", SETTING_COUNT, AT(width), .min = 1, .max = LONGEST_SIDE},
    {"height", SETTING_COUNT, AT(height), .min = 1, .max = LONGEST_SIDE},
    {"fit", SETTING_CHOICE, AT(fit), .choices = FITS},
    {"short_side", SETTING_COUNT, AT(short_side), .min = 1, .max = LONGEST_SIDE},
    {"long_side", SETTING_COUNT, AT(long_side), .min = 1, .max = LONGEST_SIDE},
    {"either_side", SETTING_NUMBERS, AT(either_side), .max = 2},
    {"multiple", SETTING_COUNT, AT(multiple), .min = 1, .max = IMAGE_SETTINGS_LONGEST_STEP},
    {"crop_fraction", SETTING_NUMBERS, AT(crop_fraction), .max = 2},
    {"anchor", SETTING_CHOICE, AT(anchor), .choices = "auto|center|corner|center_even"},
    {"rounding", SETTING_CHOICE, AT(rounding), .choices = "auto|down|nearest|half_up|up"},
    {"pad", SETTING_NUMBERS, AT(pad), .max = 3},
    {"pad_with", SETTING_CHOICE, AT(pad_with), .choices = "sample|zero|mirror"},
    {"filter", SETTING_CHOICE, AT(filter), .choices = FILTERS},
    {"channels", SETTING_CHOICE, AT(channels), .choices = "RGB|BGR"},
    {"scale", SETTING_NUMBERS, AT(scale), .max = 1},
    {"scale_by_max", SETTING_SWITCH, .at = AT(scale_by_max)},
    {"mean", SETTING_NUMBERS, AT(mean), .max = 3},
    {"std", SETTING_NUMBERS, AT(std), .max = 3},
    {"output", SETTING_TEXT, .at = AT(output)},
    {"activation", SETTING_CHOICE, AT(activation), .choices = "auto|none|sigmoid|softmax"},
    {"min_max", SETTING_SWITCH, .at = AT(min_max)},
    {"mask_filter", SETTING_CHOICE, AT(mask_filter), .choices = FILTERS},
    {"align_corners", SETTING_SWITCH, .at = AT(align_corners)},
    {"tile", SETTING_COUNT, AT(tile), .min = 16, .max = LONGEST_SIDE},
    {"tile_margin", SETTING_COUNT, AT(tile_margin), .min = 1, .max = LONGEST_SIDE},
    {"range", SETTING_CHOICE, AT(range), .choices = "auto|0..1|-1..1|0..255|input"},
    {"boxes", SETTING_CHOICE, AT(boxes), .choices = "auto|corners|yolo|yolov5|rows|detr"},
    {"background", SETTING_CHOICE, AT(background), .choices = "auto|none|first|last"},
    {"threshold", SETTING_NUMBERS, AT(threshold), .max = 1},
    {"iou", SETTING_NUMBERS, AT(iou), .max = 1},
    {0},
};

static bool check_range(const char *key, const number_list *n, double least, double most,
                        error *err) {
    for (size_t i = 0; i < n->count; i++)
        if (n->values[i] < least || n->values[i] > most)
            return error_set(err, ERR_INVALID, "'%s' must be from %g to %g", key, least, most);
    return true;
}

static bool check(const image_settings *s, error *err) {
    for (size_t i = 0; i < s->std.count; i++)
        if (s->std.values[i] == 0)
            return error_set(err, ERR_INVALID, "'std' is a divisor, so it cannot be 0");
    return check_range("crop_fraction", &s->crop_fraction, 0.01, 100, err) &&
           check_range("either_side", &s->either_side, 1, LONGEST_SIDE, err) &&
           check_range("pad", &s->pad, 0, 255, err) &&
           check_range("threshold", &s->threshold, 0, 1, err) &&
           check_range("iou", &s->iou, 0, 1, err);
}

static void note_origin(image_settings *s, const setting *row, const json_t *value,
                        const char *origin) {
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));
    if (text && strcmp(text, "null") != 0 && strcmp(text, "\"auto\"") != 0) {
        pairs_suggest(&s->texts, row->name, text);
        pairs_suggest(&s->origins, row->name, origin);
    }
    free(text);
}

bool image_settings_read(image_settings *s, json_t *object, error *err) {
    if (!settings_read_object(image_table, object, s, err) || !check(s, err)) return false;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        note_origin(s, setting_find(image_table, bytes_of(json_object_iter_key(at))),
                    json_object_iter_value(at), "inferd.json");
    return true;
}

void image_settings_free(image_settings *s) {
    settings_free(image_table, s);
    pairs_free(&s->texts);
    pairs_free(&s->origins);
}

const char *image_origin(const image_settings *s, const char *key) {
    return pairs_find(&s->origins, bytes_of(key));
}

bool image_is_set(const image_settings *s, const char *key) {
    const char *origin = image_origin(s, key);
    return origin && strcmp(origin, "inferd.json") == 0;
}

void image_suggest_json(image_settings *s, const char *origin, const char *key, json_t *value) {
    const setting *row = setting_find(image_table, bytes_of(key));
    image_settings trial = {0};
    error ignored;
    if (value && !image_origin(s, key) && setting_read(row, value, &trial, &ignored) &&
        check(&trial, &ignored)) {
        setting_read(row, value, s, &ignored);
        note_origin(s, row, value, origin);
    }
    image_settings_free(&trial);
}

static void suggest_and_free(image_settings *s, const char *origin, const char *key,
                             json_t *value) {
    image_suggest_json(s, origin, key, value);
    json_decref(value);
}

void image_suggest(image_settings *s, const char *origin, const char *key, const char *text) {
    suggest_and_free(s, origin, key, json_string(text));
}

void image_suggest_number(image_settings *s, const char *origin, const char *key, double number) {
    bool whole = number == floor(number) && fabs(number) < 1e15;
    suggest_and_free(s, origin, key, whole ? json_integer((json_int_t)number) : json_real(number));
}

void image_suggest_numbers(image_settings *s, const char *origin, const char *key,
                           const double *numbers, size_t count) {
    json_t *list = json_array();
    bool differ = false;
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(list, json_real(numbers[i]));
        differ |= numbers[i] != numbers[0];
    }
    if (differ)
        image_suggest_json(s, origin, key, list);
    else
        image_suggest_number(s, origin, key, numbers[0]);
    json_decref(list);
}

bool image_suggest_fit(image_settings *s, const char *origin, image_fit fit) {
    const char *names = FITS;
    bytes name = {0};
    for (image_fit each = 0; each <= fit; each++)
        take_word(&names, "|", &name);
    suggest_and_free(s, origin, "fit", json_stringn(name.data, name.size));
    return s->fit == fit;
}

void image_suggest_canvas(image_settings *s, const char *origin, double height, double width) {
    if (s->fit == FIT_KEEP) return;
    image_suggest_number(s, origin, "height", height);
    image_suggest_number(s, origin, "width", width);
}
