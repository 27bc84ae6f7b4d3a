#include "config/hints_timm.h"

#include <math.h>

#include "base/log.h"

#define CONFIG "config.json"

/* timm floors each side over crop_pct, even where the quotient is short only by rounding. */
static void read_margin(double fraction, image_settings *s) {
    double fractions[] = {(double)s->height, (double)s->width};
    for (size_t i = 0; i < COUNT_OF(fractions); i++)
        fractions[i] /= floor(fractions[i] / fraction);
    if (s->width && s->height) image_suggest_numbers(s, CONFIG, "crop_fraction", fractions, 2);
}

static image_fit fit_of(const char *mode) {
    if (!mode || !*mode || strcmp(mode, "center") == 0) return FIT_CROP;
    if (strcmp(mode, "squash") == 0) return FIT_STRETCH;
    if (strcmp(mode, "border") == 0) return FIT_LETTERBOX;
    log_warning("the crop_mode '%s' in a " CONFIG " is not understood, and is taken for 'center'",
                mode);
    return FIT_CROP;
}

static void read_crop(const json_t *timm, image_settings *s) {
    image_fit fit = fit_of(json_string_value(json_object_get(timm, "crop_mode")));
    double fraction = json_number_value(json_object_get(timm, "crop_pct"));
    if (!image_suggest_fit(s, CONFIG, fit)) return;
    read_margin(fraction ? fraction : 0.875, s);
    image_suggest(s, CONFIG, "anchor", "center_even");
    if (fit == FIT_CROP && s->width != s->height) image_suggest(s, CONFIG, "rounding", "nearest");
    if (fit != FIT_LETTERBOX) return;
    double fill[3];
    for (size_t c = 0; c < s->mean.count; c++)
        fill[c] = rint(255 * s->mean.values[c]);
    image_suggest_numbers(s, CONFIG, "pad", fill, s->mean.count);
}

/* What is wrong in it would otherwise give way to a default, with no sign of that. */
static bool check_values(const json_t *timm, error *err) {
    static const struct {
        const char *key, *setting;
    } keys[] = {{"mean", "mean"},
                {"std", "std"},
                {"interpolation", "filter"},
                {"crop_pct", "crop_fraction"}};
    image_settings trial = {0};
    const char *wrong = NULL;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *value = json_object_get(timm, keys[i].key);
        image_suggest_json(&trial, CONFIG, keys[i].setting, value);
        if (value && !json_is_null(value) && !image_origin(&trial, keys[i].setting))
            wrong = keys[i].key;
    }
    image_settings_free(&trial);
    return !wrong ||
           error_set(err, ERR_INVALID,
                     "'%s' in the pretrained_cfg of its " CONFIG " is not understood", wrong);
}

bool hints_from_timm(const json_t *timm, image_settings *s, error *err) {
    if (!check_values(timm, err)) return false;
    const json_t *size = json_object_get(timm, "input_size");
    image_suggest_canvas(s, CONFIG, json_number_value(json_array_get(size, 1)),
                         json_number_value(json_array_get(size, 2)));
    image_suggest_json(s, CONFIG, "filter", json_object_get(timm, "interpolation"));
    image_suggest_json(s, CONFIG, "mean", json_object_get(timm, "mean"));
    image_suggest_json(s, CONFIG, "std", json_object_get(timm, "std"));

    /* Its defaults. */
    image_suggest_canvas(s, CONFIG, 224, 224);
    image_suggest(s, CONFIG, "filter", "bicubic");
    image_suggest_numbers(s, CONFIG, "mean", (double[]){0.485, 0.456, 0.406}, 3);
    image_suggest_numbers(s, CONFIG, "std", (double[]){0.229, 0.224, 0.225}, 3);
    read_crop(timm, s);
    return true;
}
