#include "config/processor_class.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "config/hub_json.h"

typedef struct processor_class {
    const char *names;       /* less their endings, with spaces between */
    const char *model_types; /* of the models that get it when their file names no class */
    const char *defaults;    /* beyond `usual`; it reads no key that neither has */
    const char *unread;      /* keys of `usual` that it passes over */
    resize_rule rule;
    bool skips_pixels;
} processor_class;

/* Defaults are members of a JSON object, in single quotes and each with a comma before it. */
// clang-format off
#define BICUBIC ", 'resample': 3"
#define SQUARE(side) ", 'size': {'height': " #side ", 'width': " #side "}"
#define NUMBER_IS_SHORT ", 'default_to_square': false"
#define SHORT(side) ", 'size': {'shortest_edge': " #side "}" NUMBER_IS_SHORT
#define CROP(side) ", 'do_center_crop': true, 'crop_size': " #side
#define IMAGENET ", 'image_mean': [0.485, 0.456, 0.406], 'image_std': [0.229, 0.224, 0.225]"
#define OPENAI ", 'image_mean': [0.48145466, 0.4578275, 0.40821073]"                               \
               ", 'image_std': [0.26862954, 0.26130258, 0.27577711]"
#define DETR ", 'size': 800, 'max_size': 1333, 'do_pad': true" NUMBER_IS_SHORT IMAGENET
#define NO_CROP "do_center_crop crop_size "
#define NO_PAD "do_pad pad_size "

static const char usual[] =
    ", 'do_resize': true, 'size': null, 'default_to_square': true, 'resample': 2"
    ", 'do_center_crop': false, 'crop_size': null, 'do_pad': false, 'pad_size': null"
    ", 'do_rescale': true, 'rescale_factor': null"
    ", 'do_normalize': true, 'image_mean': 0.5, 'image_std': 0.5";

static const processor_class classes[] = {
    {"Beit", "beit data2vec-vision", SQUARE(224) BICUBIC ", 'crop_size': 224", .unread = NO_PAD},
    {"Bit CLIP ChineseCLIP", "bit dinov2 focalnet hiera clip chinese_clip",
     .defaults = SHORT(224) CROP(224) BICUBIC OPENAI},
    {"Blip", "blip", .defaults = SQUARE(384) BICUBIC OPENAI},
    {"ConvNext", "convnext convnextv2 cvt regnet resnet", SHORT(384) BICUBIC ", 'crop_pct': 0.875",
     NO_PAD, .rule = RULE_CONVNEXT},
    {"DeiT", "deit", .defaults = SQUARE(256) CROP(224) BICUBIC},
    {"DepthPro", "depth_pro", SQUARE(1536), NO_CROP NO_PAD, .skips_pixels = true},
    {"Detr ConditionalDetr DeformableDetr GroundingDino",
     "detr conditional_detr deformable_detr lw_detr table-transformer", DETR, .unread = NO_CROP},
    {"DINOv3ViT", "dinov3_vit", SQUARE(224) IMAGENET, .unread = NO_PAD},
    {"DPT", "dpt depth_anything",
     SQUARE(384) BICUBIC ", 'keep_aspect_ratio': false, 'ensure_multiple_of': 1"
     ", 'size_divisor': null", NO_CROP "pad_size", .rule = RULE_DPT},
    {"EfficientNet", "efficientnet",
     SQUARE(346) BICUBIC ", 'crop_size': 289, 'include_top': true, 'rescale_offset': false",
     .unread = NO_PAD},
    {"GLPN", "glpn", ", 'size_divisor': 32, 'do_normalize': false",
     .unread = NO_CROP NO_PAD "size"},
    {"Levit", "levit", SHORT(224) CROP(224) BICUBIC IMAGENET, .rule = RULE_LEVIT},
    {"MaskFormer Mask2Former", "maskformer mask2former", DETR ", 'size_divisor': 32", NO_CROP,
     .rule = RULE_MASKFORMER},
    {"MobileNetV1 MobileNetV2", "mobilenet_v1 mobilenet_v2", .defaults = SHORT(256) CROP(224)},
    {"MobileViT", "mobilevit mobilevitv2",
     SHORT(224) CROP(256) BICUBIC ", 'do_flip_channel_order': true",
     .unread = NO_PAD "do_normalize"},
    {"OwlViT", "owlvit", .defaults = SQUARE(768) BICUBIC OPENAI ", 'crop_size': 768"},
    {"Owlv2", "owlv2", SQUARE(960) OPENAI ", 'do_pad': true", NO_CROP "pad_size resample",
     .rule = RULE_SQUARE},
    {"PoolFormer", "poolformer", SHORT(224) CROP(224) BICUBIC IMAGENET ", 'crop_pct': 0.9",
     .rule = RULE_POOLFORMER},
    {"Pvt", "pvt pvt_v2", .defaults = SQUARE(224) BICUBIC IMAGENET},
    {"RfDetr", "rf_detr", DETR, NO_CROP, .skips_pixels = true},
    {"RTDetr", "rt_detr rt_detr_v2 d_fine deimv2",
     SQUARE(640) NUMBER_IS_SHORT IMAGENET ", 'do_normalize': false", .unread = NO_CROP},
    {"Sam", "sam",
     .defaults = IMAGENET ", 'size': {'longest_edge': 1024}, 'do_pad': true, 'pad_size': 1024"},
    {"Sam2", "sam2", .defaults = SQUARE(1024) IMAGENET},
    {"Segformer", "segformer upernet", SQUARE(512) IMAGENET, .unread = NO_CROP NO_PAD},
    {"Siglip", "siglip", .defaults = SQUARE(224) NUMBER_IS_SHORT BICUBIC},
    {"Swin2SR", "swin2sr", ", 'do_pad': true, 'size_divisor': 8",
     NO_CROP "do_resize size do_normalize", .rule = RULE_MIRROR},
    {"ViT", "vit vit_mae vit_msn swin swinv2 dinat", .defaults = SQUARE(224)},
    {"Yolos", "yolos", DETR, NO_CROP, .rule = RULE_YOLOS},
};

/* What a class that is not listed may have besides. */
static const char of_any_class[] =
    ", 'crop_pct': null, 'max_size': null, 'size_divisor': null, 'keep_aspect_ratio': null"
    ", 'ensure_multiple_of': null, 'do_flip_channel_order': null, 'include_top': null"
    ", 'rescale_offset': null";

/* Keys as older files spell them. */
static const struct { const char *old, *now; } renamed[] = {
    {"do_flip_channels", "do_flip_channel_order"}, {"rescale", "do_rescale"},
    {"size_divisibility", "size_divisor"}, {"pad_and_return_pixel_mask", "do_pad"},
};
// clang-format on

/* These concern labels, annotations or the library. A photo is always made RGB. */
static const char harmless[] =
    "image_processor_type feature_extractor_type processor_class transformers_version "
    "do_convert_rgb format do_convert_annotations do_reduce_labels reduce_labels ignore_index "
    "num_labels mask_size mask_pad_size return_segmentation_masks return_tensors data_format "
    "input_data_format device disable_grouping image_seq_length";

static bytes class_name(const json_t *file) {
    const char *name = hub_text(file, "image_processor_type");
    if (!*name) name = hub_text(file, "feature_extractor_type");
    const char *end = strstr(name, "ImageProcessor");
    if (!end) end = strstr(name, "FeatureExtractor");
    return end ? (bytes){name, (size_t)(end - name)} : bytes_of(name);
}

static const processor_class *find_class(const json_t *file, const json_t *config,
                                         const char *path) {
    bytes name = class_name(file), type = bytes_of(hub_text(config, "model_type"));
    for (const processor_class *c = classes; c < classes + COUNT_OF(classes); c++)
        if (name.size ? words_include(c->names, name) : words_include(c->model_types, type))
            return c;
    /* transformers.js calls its plain one ImageFeatureExtractor. */
    if (name.size && !bytes_are(name, "Image"))
        log_warning("%s: the processor class '%.*s' is not understood, so its own steps and "
                    "defaults are left out; check how the model is fed with 'inferd inspect'",
                    path, BYTES_ARG(name));
    return NULL;
}

static json_t *defaults_of(const processor_class *c) {
    /* Of a key that is there twice, the later counts. */
    char *text = xasprintf("{%s%s}", &usual[1], c ? c->defaults : of_any_class);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *keys = json_loads(text, 0, NULL);
    free(text);
    for (void *at = json_object_iter(keys); !c && at; at = json_object_iter_next(keys, at))
        json_object_iter_set_new(keys, at, json_null());
    return keys;
}

static const char *current_name(const json_t *file, const char *key, resize_rule rule) {
    const char *now = rule == RULE_MIRROR && strcmp(key, "pad_size") == 0 ? "size_divisor" : key;
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (strcmp(key, renamed[i].old) == 0) now = renamed[i].now;
    const json_t *newer = json_object_get(file, now);
    return now != key && newer && !json_is_null(newer) ? NULL : now;
}

static void take_key(processor *p, const char *key, json_t *value, const char *path) {
    if (json_is_null(value) || *key == '_' || words_include(harmless, bytes_of(key))) return;
    if (json_object_get(p->keys, key))
        json_object_set(p->keys, key, value);
    else if (!json_is_false(value))
        log_warning("%s: '%s' is not understood%s, and is passed over; if it changes the pixels, "
                    "say how under \"image\" in inferd.json",
                    path, key, p->is_known ? " for its class" : "");
}

/* With no class to say, the keys themselves must. */
static void guess_class(processor *p) {
    bool has_crop = !json_is_null(json_object_get(p->keys, "crop_size"));
    bool crops = has_crop && !json_is_false(json_object_get(p->keys, "do_center_crop"));
    bool has_margin = json_is_number(json_object_get(p->keys, "crop_pct"));
    p->rule = !has_margin ? RULE_PLAIN : crops ? RULE_POOLFORMER : RULE_CONVNEXT;
    json_object_set_new(p->keys, "do_center_crop", json_boolean(crops));
    if (crops || has_margin || json_is_number(json_object_get(p->keys, "max_size")))
        json_object_set_new(p->keys, "default_to_square", json_false());
}

processor processor_from_file(json_t *file, const json_t *config, const char *path) {
    const processor_class *c = find_class(file, config, path);
    processor p = {defaults_of(c), c ? c->rule : RULE_PLAIN, c != NULL, c && c->skips_pixels};
    for (void *at = json_object_iter(file); at; at = json_object_iter_next(file, at)) {
        const char *key = current_name(file, json_object_iter_key(at), p.rule);
        if (key && !(c && words_include(c->unread, bytes_of(key))))
            take_key(&p, key, json_object_iter_value(at), path);
    }
    /* A step that the class lacks is off. */
    const char *unread = c ? c->unread : NULL;
    for (bytes key; take_word(&unread, " ", &key);) {
        char *name = xstrndup(key.data, key.size);
        if (bytes_start_with(key, bytes_of("do_"))) json_object_set_new(p.keys, name, json_false());
        free(name);
    }
    if (!c) guess_class(&p);
    return p;
}
