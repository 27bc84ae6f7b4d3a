#include "image/rectangle.h"

static bool bends_inwards(point a, point b, point c) {
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x) <= 0;
}

/* Andrew's monotone chain. The first corner is repeated at the end, and not counted. */
static size_t find_hull(const point *points, size_t count, point *hull) {
    size_t size = 0;
    for (size_t i = 0; i < count; hull[size++] = points[i++])
        while (size >= 2 && bends_inwards(hull[size - 2], hull[size - 1], points[i]))
            size--;
    for (size_t i = count - 1, kept = size; i > 0; hull[size++] = points[--i])
        while (size > kept && bends_inwards(hull[size - 2], hull[size - 1], points[i - 1]))
            size--;
    return size - 1;
}

static rectangle fit_at_angle(const point *hull, size_t count, double angle) {
    point least = {INFINITY, INFINITY}, most = {-INFINITY, -INFINITY};
    double c = cos(angle), s = sin(angle);
    for (const point *p = hull; p < hull + count; p++) {
        double along = p->x * c + p->y * s, across = p->y * c - p->x * s;
        least = (point){MIN(least.x, along), MIN(least.y, across)};
        most = (point){MAX(most.x, along), MAX(most.y, across)};
    }
    point middle = {(least.x + most.x) / 2, (least.y + most.y) / 2};
    return (rectangle){point_turn(middle, angle), most.x - least.x, most.y - least.y, angle};
}

/* One of its sides lies on an edge of the hull. */
rectangle rectangle_around(const point *points, size_t count, point *hull) {
    size_t corners = find_hull(points, count, hull);
    rectangle best = fit_at_angle(hull, MAX(corners, 1), 0);
    for (const point *p = hull; p < hull + corners; p++) {
        rectangle r = fit_at_angle(hull, corners, atan2(p[1].y - p->y, p[1].x - p->x));
        if (r.width * r.height < best.width * best.height) best = r;
    }
    return rectangle_facing(best, 0);
}

rectangle rectangle_turn(rectangle r, int quarters) {
    double angle = r.angle + quarters * M_PI_2;
    return quarters % 2 ? (rectangle){r.centre, r.height, r.width, angle}
                        : (rectangle){r.centre, r.width, r.height, angle};
}

rectangle rectangle_facing(rectangle r, double angle) {
    return rectangle_turn(r, (int)lround((angle - r.angle) / M_PI_2));
}

rectangle rectangle_unclip(rectangle r, double ratio) {
    double both_sides = ratio * r.width * r.height / (r.width + r.height);
    return (rectangle){r.centre, r.width + both_sides, r.height + both_sides, r.angle};
}

rectangle rectangle_stretch(rectangle r, double across, double down) {
    /* Its long sides are what must keep to the picture. */
    if (r.height > r.width) r = rectangle_turn(r, 1);
    point way = {cos(r.angle) * across, sin(r.angle) * down};
    double longer = hypot(way.x, way.y);
    return (rectangle){{r.centre.x * across, r.centre.y * down},
                       r.width * longer,
                       r.height * across * down / longer,
                       atan2(way.y, way.x)};
}

void rectangle_corners(rectangle r, point out[4]) {
    static const point unit[] = {{-0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}, {-0.5, 0.5}};
    for (size_t i = 0; i < 4; i++) {
        point p = point_turn((point){unit[i].x * r.width, unit[i].y * r.height}, r.angle);
        out[i] = (point){r.centre.x + p.x, r.centre.y + p.y};
    }
}

point rectangle_reach(rectangle r) {
    double c = fabs(cos(r.angle)), s = fabs(sin(r.angle));
    return (point){(r.width * c + r.height * s) / 2, (r.width * s + r.height * c) / 2};
}

bool rectangle_contains(rectangle r, point p) {
    point own = point_turn((point){p.x - r.centre.x, p.y - r.centre.y}, -r.angle);
    return fabs(own.x) <= r.width / 2 && fabs(own.y) <= r.height / 2;
}

/* The first cell whose middle is not before `edge`. */
static uint32_t cell_from(double edge, uint32_t count) {
    return (uint32_t)fmin(fmax(ceil(edge - 0.5), 0), count);
}

rectangle_rows rectangle_rows_of(rectangle r, uint32_t width, uint32_t height) {
    double reach = rectangle_reach(r).y;
    rectangle_rows rows = {.first = cell_from(r.centre.y - reach, height),
                           .end = cell_from(r.centre.y + reach, height),
                           .width = width};
    rectangle_corners(r, rows.corners);
    return rows;
}

void rectangle_row(const rectangle_rows *rows, uint32_t y, uint32_t *first, uint32_t *end) {
    double middle = y + 0.5, left = INFINITY, right = -INFINITY;
    for (size_t i = 0; i < 4; i++) {
        point a = rows->corners[i], b = rows->corners[(i + 1) % 4];
        if ((a.y <= middle) == (b.y <= middle)) continue;
        double x = a.x + (middle - a.y) * (b.x - a.x) / (b.y - a.y);
        left = MIN(left, x);
        right = MAX(right, x);
    }
    *end = cell_from(right, rows->width);
    *first = MIN(cell_from(left, rows->width), *end);
}
