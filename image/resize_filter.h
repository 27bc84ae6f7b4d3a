/* The ways to weigh a picture's pixels when it is resized. */
#pragma once

/* Results equal Pillow 13's, unless noted. */
typedef enum resize_filter {
    RESIZE_BILINEAR,
    RESIZE_BICUBIC,
    RESIZE_LANCZOS,
    RESIZE_AREA, /* within 1 of OpenCV's INTER_AREA */
    RESIZE_NEAREST,
    RESIZE_BOX,
    RESIZE_HAMMING,
    RESIZE_LINEAR, /* OpenCV's INTER_LINEAR: two pixels each way, however much it shrinks */
} resize_filter;
