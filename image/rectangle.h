/* Rectangles at any angle. Coordinates are those of pixels' edges, with y downwards. */
#pragma once

#include <math.h>

#include "base/util.h"

typedef struct point {
    double x, y;
} point;

typedef struct rectangle {
    point centre;
    double width, height;
    double angle; /* of its width, from x towards y */
} rectangle;

/* Turns it about the origin, from x towards y. */
static inline point point_turn(point p, double angle) {
    double c = cos(angle), s = sin(angle);
    return (point){p.x * c - p.y * s, p.x * s + p.y * c};
}

/* The smallest around points that are sorted by y and then x, and of which there is at least one.
 * `hull` is room for count + 1 points. */
rectangle rectangle_around(const point *points, size_t count, point *hull);

/* The same area, described with its width so many quarter turns further on. */
rectangle rectangle_turn(rectangle r, int quarters);
/* The same area, described with its angle as near as can be to this one. */
rectangle rectangle_facing(rectangle r, double angle);
/* Moves each side out by ratio * area / perimeter, which undoes how a text detector's targets were
 * shrunk for its training. */
rectangle rectangle_unclip(rectangle r, double ratio);
/* What it becomes when the plane is stretched, as nearly as a rectangle can. */
rectangle rectangle_stretch(rectangle r, double across, double down);

/* Clockwise, from its own top left. */
void rectangle_corners(rectangle r, point out[4]);
/* Half the width and height of the upright box around it. */
point rectangle_reach(rectangle r);
bool rectangle_contains(rectangle r, point p);

/* Reads a rectangle row by row. */
typedef struct rectangle_rows {
    point corners[4];
    uint32_t first, end; /* the rows whose middles it covers */
    uint32_t width;
} rectangle_rows;

/* Keeps within a grid of this size. */
rectangle_rows rectangle_rows_of(rectangle r, uint32_t width, uint32_t height);
/* The cells of a row whose middles it covers. There may be none. */
void rectangle_row(const rectangle_rows *rows, uint32_t y, uint32_t *first, uint32_t *end);
