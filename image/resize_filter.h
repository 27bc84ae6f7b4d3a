/* The ways to weigh a picture's pixels when it is resized. */
#pragma once

/* Results equal Pillow 13's. Those of RESIZE_AREA are within 1 of OpenCV's INTER_AREA. */
typedef enum resize_filter {
    RESIZE_BILINEAR,
    RESIZE_BICUBIC,
    RESIZE_LANCZOS,
    RESIZE_AREA,
    RESIZE_NEAREST,
} resize_filter;
