#include <stdlib.h>
#include <strings.h>

#include "config/image_hints.h"
#include "config/label_file.h"

#define METADATA "the graph's metadata"

static const char *entry(const pair_list *metadata, const char *key) {
    const char *value = pairs_find(metadata, bytes_of(key));
    return value ? value : "";
}

/* Ultralytics' "imgsz": one side, or the height and the width. */
static void read_size(const char *size, image_settings *s) {
    char *rest;
    double height = strtod(size + strspn(size, "[( "), &rest),
           width = strtod(rest + strspn(rest, ", "), NULL);
    image_suggest_canvas(s, METADATA, height, width > 0 ? width : height);
}

/* The well-known MNIST model claims 0..255 and is meant for 0..1, so only colour is believed. */
static void read_onnx_image(const pair_list *metadata, image_settings *s) {
    const char *format = entry(metadata, "Image.BitmapPixelFormat");
    const char *range = entry(metadata, "Image.NominalPixelRange");
    if (strcasecmp(format, "Bgr8") != 0 && strcasecmp(format, "Rgb8") != 0) return;
    image_suggest(s, METADATA, "channels", strcasecmp(format, "Bgr8") == 0 ? "BGR" : "RGB");
    if (image_origin(s, "mean") || image_origin(s, "std")) return;
    if (strcasecmp(range, "NominalRange_0_255") == 0) image_suggest_number(s, METADATA, "scale", 1);
    if (strcasecmp(range, "Normalized_1_1") == 0) {
        image_suggest_number(s, METADATA, "mean", 0.5);
        image_suggest_number(s, METADATA, "std", 0.5);
    }
}

void hints_from_metadata(const pair_list *metadata, image_settings *s, line_list *labels) {
    read_size(entry(metadata, "imgsz"), s);
    read_onnx_image(metadata, s);
    if (labels->count == 0) labels_from_literal(entry(metadata, "names"), labels);
}

size_t metadata_count_names(const pair_list *metadata) {
    line_list names = {0};
    labels_from_literal(entry(metadata, "names"), &names);
    size_t count = names.count;
    line_list_free(&names);
    return count;
}
