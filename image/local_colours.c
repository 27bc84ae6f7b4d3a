#include "image/local_colours.h"

#include <stdlib.h>

#include "image/memory.h"

/* What the surroundings weigh against a cell's own samples. */
#define SURROUNDINGS 2.0F
/* The variance of any sample, from the sensor and from compression. */
#define NOISE 6.0F

static void add_scaled(local_colours *to, const local_colours *from, float scale) {
    for (size_t i = 0; i < COUNT_OF(to->all); i++)
        to->all[i] += scale * from->all[i];
}

static void normalise(local_colours *s) {
    local_colours sums = *s;
    *s = (local_colours){0};
    add_scaled(s, &sums, 1 / sums.weight);
}

static local_colours *cell_at(const colour_grid *grid, size_t x, size_t y) {
    return &grid->cells[y * grid->width + x];
}

/* Of the coarser cells beside the one that holds `at`, the nearer. */
static size_t neighbour(size_t at, size_t coarse_size) {
    return at % 2 ? MIN(at / 2 + 1, coarse_size - 1) : MAX(at / 2, 1) - 1;
}

static void fill_from(const colour_grid *coarse, colour_grid *grid) {
    for (size_t y = 0; y < grid->height; y++) {
        for (size_t x = 0; x < grid->width; x++) {
            size_t beside = neighbour(x, coarse->width), under = neighbour(y, coarse->height);
            local_colours *s = cell_at(grid, x, y);
            add_scaled(s, cell_at(coarse, x / 2, y / 2), SURROUNDINGS * 9 / 16);
            add_scaled(s, cell_at(coarse, beside, y / 2), SURROUNDINGS * 3 / 16);
            add_scaled(s, cell_at(coarse, x / 2, under), SURROUNDINGS * 3 / 16);
            add_scaled(s, cell_at(coarse, beside, under), SURROUNDINGS / 16);
            normalise(s);
        }
    }
}

/* Sums are pulled up a pyramid until one cell has them all, and pushed back down into the gaps. */
bool local_colours_spread(colour_grid *grid, bool *any, error *err) {
    if (grid->width == 1 && grid->height == 1) {
        *any = grid->cells->weight >= 1e-3F;
        if (*any) normalise(grid->cells);
        return true;
    }
    colour_grid coarse = {.width = (grid->width + 1) / 2, .height = (grid->height + 1) / 2};
    coarse.cells = calloc((size_t)coarse.width * coarse.height, sizeof *coarse.cells);
    if (!coarse.cells) return memory_ran_out(err);
    for (size_t y = 0; y < grid->height; y++)
        for (size_t x = 0; x < grid->width; x++)
            add_scaled(cell_at(&coarse, x / 2, y / 2), cell_at(grid, x, y), 1);
    bool ok = local_colours_spread(&coarse, any, err);
    if (ok && *any) fill_from(&coarse, grid);
    free(coarse.cells);
    return ok;
}

/* A symmetric matrix, in the order of `products`. */
typedef struct covariance {
    double rr, gg, bb, rg, rb, gb;
} covariance;

static covariance covariance_of(const local_colours *s) {
    double r = s->sum[0], g = s->sum[1], b = s->sum[2];
    const float *p = s->products;
    return (covariance){p[0] - r * r + NOISE, p[1] - g * g + NOISE, p[2] - b * b + NOISE,
                        p[3] - r * g,         p[4] - r * b,         p[5] - g * b};
}

/* The inverse, times the determinant. */
static covariance adjugate(covariance c) {
    return (covariance){c.gg * c.bb - c.gb * c.gb, c.rr * c.bb - c.rb * c.rb,
                        c.rr * c.gg - c.rg * c.rg, c.rb * c.gb - c.rg * c.bb,
                        c.rg * c.gb - c.rb * c.gg, c.rg * c.rb - c.rr * c.gb};
}

static void multiply(covariance c, const double v[3], double out[3]) {
    out[0] = c.rr * v[0] + c.rg * v[1] + c.rb * v[2];
    out[1] = c.rg * v[0] + c.gg * v[1] + c.gb * v[2];
    out[2] = c.rb * v[0] + c.gb * v[1] + c.bb * v[2];
}

static double quadratic(covariance c, const double v[3]) {
    double product[3];
    multiply(c, v, product);
    return v[0] * product[0] + v[1] * product[1] + v[2] * product[2];
}

/* Fisher's discriminant: the axis along which the sides differ most, for how little each varies. */
contrast local_colours_contrast(const local_colours *front, const local_colours *back) {
    covariance f = covariance_of(front), b = covariance_of(back);
    covariance inverse = adjugate(
        (covariance){f.rr + b.rr, f.gg + b.gg, f.bb + b.bb, f.rg + b.rg, f.rb + b.rb, f.gb + b.gb});
    double apart[3], axis[3];
    for (size_t i = 0; i < 3; i++)
        apart[i] = front->sum[i] - back->sum[i];
    /* Sides of one colour get an axis all the same, and so much doubt that it is ignored. */
    if (apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2] < 0.25) apart[1] = 0.5;
    multiply(inverse, apart, axis);

    contrast c = {.front_spread = (float)(f.rr + f.gg + f.bb),
                  .back_spread = (float)(b.rr + b.gg + b.bb)};
    double length = quadratic(inverse, apart);
    for (size_t i = 0; i < 3; i++) {
        axis[i] /= length;
        c.axis[i] = (float)axis[i];
        c.front[i] = front->sum[i];
        c.back[i] = back->sum[i];
    }
    c.front_doubt = (float)quadratic(f, axis);
    c.back_doubt = (float)quadratic(b, axis);
    return c;
}
