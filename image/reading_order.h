/* The order in which a person reads the lines of a page, however the page is turned. */
#pragma once

#include "image/rectangle.h"

/* The most that ordering allocates. */
enum { READING_ORDER_BYTES_PER_LINE = 192 };

/* The angle that most of the long boxes lie at, from -pi/4 to 3pi/4; 0 if none is long. Each box is
 * at least as wide as high. */
double reading_angle(const rectangle *boxes, size_t count);

/* Gives the places of the lines in `boxes`, first to last. The page reads along `angle`. Rows go
 * from its top, and each from its left; but with `columns`, columns of prose go one after another.
 */
void reading_order(const rectangle *boxes, size_t count, double angle, bool columns, size_t *out);
