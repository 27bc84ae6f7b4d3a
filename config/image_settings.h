/* How a model is fed a photo, and how its answer is read. Several sources have a say, and the first
 * to speak of a key wins: inferd.json, Hugging Face's files, the graph's metadata, the model's
 * family, the graph, and the defaults. Each value remembers where it came from, for `inferd
 * inspect`. */
#pragma once

#include "config/setting.h"

enum {
    IMAGE_SETTINGS_LONGEST_SIDE = 16384,
    IMAGE_SETTINGS_LONGEST_STEP = 1024,
    IMAGE_SETTINGS_LONGEST_KEPT_SIDE = 4096, /* of a canvas that follows the photo, unless told */
};

typedef enum image_task {
    TASK_AUTO,
    TASK_CUTOUT,
    TASK_MASK,
    TASK_CLASSIFY,
    TASK_DETECT,
    TASK_SEGMENT,
    TASK_EMBED,
    TASK_DEPTH,
    TASK_TRANSFORM,
    TASK_OCR,
    TASK_COUNT,
} image_task;

extern const char *const image_task_names[TASK_COUNT];

typedef enum image_layout { LAYOUT_AUTO, LAYOUT_NCHW, LAYOUT_NHWC } image_layout;
typedef enum channel_order { CHANNELS_RGB, CHANNELS_BGR } channel_order;
typedef enum image_fit {
    FIT_STRETCH,
    FIT_CROP,
    FIT_LETTERBOX,
    FIT_KEEP,
    FIT_PAD,
    FIT_NONE
} image_fit;
typedef enum pad_filling { PAD_SAMPLE, PAD_ZERO, PAD_MIRROR } pad_filling;

typedef enum image_rounding {
    ROUNDING_AUTO,
    ROUNDING_DOWN,
    ROUNDING_NEAREST,
    ROUNDING_HALF_UP,
    ROUNDING_UP,
} image_rounding;

typedef enum image_anchor {
    ANCHOR_AUTO,
    ANCHOR_CENTER,
    ANCHOR_CORNER,
    ANCHOR_CENTER_EVEN, /* half the spare pixels, rounded half to even, as in torchvision */
} image_anchor;

typedef enum image_filter {
    FILTER_BILINEAR,
    FILTER_BICUBIC,
    FILTER_LANCZOS,
    FILTER_AREA,
    FILTER_NEAREST,
    FILTER_LINEAR,
    FILTER_BOX,
    FILTER_HAMMING,
} image_filter;

typedef enum activation {
    ACTIVATION_AUTO,
    ACTIVATION_NONE,
    ACTIVATION_SIGMOID,
    ACTIVATION_SOFTMAX,
} activation;

/* What black and white are in a picture that a model gives. */
typedef enum picture_range {
    RANGE_AUTO,
    RANGE_UNIT,
    RANGE_SIGNED,
    RANGE_BYTES,
    RANGE_INPUT, /* whatever they are in its input */
    RANGE_COUNT,
} picture_range;

extern const char *const picture_range_names[RANGE_COUNT];

typedef enum box_layout {
    BOXES_AUTO,
    BOXES_CORNERS, /* [N,4] as x1,y1,x2,y2, with [N,classes] scores, or [N] scores and classes */
    BOXES_YOLO,    /* [4+classes,N]: centre and size, then a score for each class */
    BOXES_YOLOV5,  /* [N,5+classes]: the same with an objectness between */
    BOXES_ROWS,    /* [N,6]: corners, score and class, already thinned out */
    BOXES_DETR,    /* [N,4] as centre and size in 0..1, with [N,classes] logits */
    /* Only a family can give these. */
    BOXES_YOLOV7, /* [N,7]: the image's index, corners, class and score */
    BOXES_YOLOX,  /* as BOXES_YOLOV5, but the box is relative to its cell of a grid */
    BOXES_YUNET,
    BOXES_SCRFD,
} box_layout;

typedef enum background_class {
    BACKGROUND_AUTO,
    BACKGROUND_NONE,
    BACKGROUND_FIRST,
    BACKGROUND_LAST
} background_class;

typedef struct image_settings {
    image_task task;
    char *family, *input, *output;
    image_layout layout;

    uint64_t width, height;
    image_fit fit;
    uint64_t short_side, long_side, multiple;
    number_list either_side, crop_fraction, pad;
    pad_filling pad_with;
    image_rounding rounding;
    image_anchor anchor;
    image_filter filter;

    channel_order channels;
    number_list scale, mean, std;
    bool scale_by_max;

    activation activation;
    bool min_max, align_corners;
    image_filter mask_filter;
    uint64_t tile, tile_margin;
    picture_range range;
    box_layout boxes;
    background_class background;
    number_list threshold, iou;

    pair_list texts, origins; /* by key: the value as JSON, and who gave it */
} image_settings;

extern const setting image_table[];

/* Takes the "image" object of inferd.json. */
bool image_settings_read(image_settings *s, json_t *object, error *err);
void image_settings_free(image_settings *s);

/* NULL if nobody has given the key. */
const char *image_origin(const image_settings *s, const char *key);
/* Whether inferd.json has given it. */
bool image_is_set(const image_settings *s, const char *key);

/* Each does nothing if the key has been given, or if the value is NULL or does not suit it. */
void image_suggest_json(image_settings *s, const char *origin, const char *key, json_t *value);
void image_suggest(image_settings *s, const char *origin, const char *key, const char *text);
void image_suggest_number(image_settings *s, const char *origin, const char *key, double number);
void image_suggest_numbers(image_settings *s, const char *origin, const char *key,
                           const double *numbers, size_t count);
/* Returns whether that is the fit now. */
bool image_suggest_fit(image_settings *s, const char *origin, image_fit fit);
/* Also nothing if the photo is to keep its proportions. */
void image_suggest_canvas(image_settings *s, const char *origin, double height, double width);
