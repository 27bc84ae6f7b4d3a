#include "image/colour.h"

#include <lcms2.h>
#include <stdlib.h>

#include "image/colour_table.h"
#include "image/vector.h"

struct colour_converter {
    colour_model model;
    /* At most one is set, and neither if there is no profile to heed. */
    colour_table *table;
    cmsHTRANSFORM transform;
};

/* NULL unless the profile is sound and describes pixels of this `type`. */
static cmsHTRANSFORM transform_to_srgb(cmsHPROFILE profile, cmsUInt32Number type,
                                       cmsUInt32Number flags) {
    cmsHPROFILE srgb = cmsCreate_sRGBProfile();
    if (!srgb) return NULL;
    cmsHTRANSFORM transform =
        cmsCreateTransform(profile, type, srgb, TYPE_RGBA_8, INTENT_PERCEPTUAL, flags);
    cmsCloseProfile(srgb);
    return transform;
}

/* There are many sRGB profiles, and a name proves nothing, so this tries the profile out. */
static bool changes_colours(cmsHPROFILE profile) {
    static const uint8_t levels[] = {0, 16, 64, 128, 192, 255};
    enum { N = COUNT_OF(levels), PROBES = N * N * N };
    uint8_t before[PROBES][3], after[PROBES][4];
    for (size_t i = 0; i < PROBES; i++)
        memcpy(before[i], (uint8_t[]){levels[i % N], levels[i / N % N], levels[i / N / N]}, 3);

    /* For so few pixels, optimising the transform would take longer than running it. */
    cmsHTRANSFORM transform = transform_to_srgb(profile, TYPE_RGB_8, cmsFLAGS_NOOPTIMIZE);
    if (!transform) return false;
    cmsDoTransform(transform, before, after, PROBES);
    cmsDeleteTransform(transform);

    for (size_t i = 0; i < PROBES; i++)
        for (size_t channel = 0; channel < 3; channel++)
            if (abs(after[i][channel] - before[i][channel]) > 1) return true;
    return false;
}

static void adopt_profile(colour_converter *c, cmsHPROFILE profile) {
    if (c->model == COLOUR_CMYK) {
        c->transform = transform_to_srgb(profile, TYPE_CMYK_8, 0);
    } else if (c->model == COLOUR_CMYK_INVERTED) {
        c->transform = transform_to_srgb(profile, TYPE_CMYK_8_REV, 0);
    } else if (c->model == COLOUR_GREY && cmsGetColorSpace(profile) == cmsSigGrayData) {
        c->table = colour_table_create(profile);
    } else if (changes_colours(profile)) {
        c->table = colour_table_create(profile);
        if (!c->table) c->transform = transform_to_srgb(profile, TYPE_RGBA_8, 0);
    }
}

/* Optimised, it would interpolate in a table, which is far off near the edge of sRGB. */
static cmsHTRANSFORM transform_from_lab(void) {
    cmsHPROFILE lab = cmsCreateLab4Profile(NULL);
    if (!lab) return NULL;
    cmsHTRANSFORM transform = transform_to_srgb(lab, TYPE_Lab_8 | EXTRA_SH(1), cmsFLAGS_NOOPTIMIZE);
    cmsCloseProfile(lab);
    return transform;
}

colour_converter *colour_converter_create(colour_model model, bytes icc_profile) {
    colour_converter *c = xcalloc(1, sizeof *c);
    c->model = model;
    if (model == COLOUR_LAB) c->transform = transform_from_lab();
    if (model == COLOUR_LAB || icc_profile.size == 0) return c;

    cmsHPROFILE profile =
        cmsOpenProfileFromMem(icc_profile.data, (cmsUInt32Number)icc_profile.size);
    if (!profile) return c;
    adopt_profile(c, profile);
    cmsCloseProfile(profile);
    return c;
}

/* Without a profile, each ink takes its share of the light. */
VECTORISED static void mix_inks(uint8_t *pixels, size_t count, bool inverted) {
    uint8_t flip = inverted ? 0 : 255;
    for (uint8_t *p = pixels; p < pixels + count * 4; p += 4)
        for (size_t channel = 0; channel < 3; channel++)
            p[channel] = multiply_bytes(p[channel] ^ flip, p[3] ^ flip);
}

static void convert_row(const colour_converter *c, uint8_t *row, size_t width) {
    bool inks = c->model == COLOUR_CMYK || c->model == COLOUR_CMYK_INVERTED;
    /* None of the three touches a pixel's fourth byte: alpha stays, and so does black ink. */
    if (c->transform)
        cmsDoTransform(c->transform, row, row, (cmsUInt32Number)width);
    else if (c->table)
        colour_table_apply(c->table, row, width);
    else if (inks)
        mix_inks(row, width, c->model == COLOUR_CMYK_INVERTED);

    if (inks)
        for (size_t x = 0; x < width; x++)
            row[x * 4 + 3] = 255;
}

void colour_convert(const colour_converter *c, image *picture) {
    for (size_t y = 0; y < picture->height; y++)
        convert_row(c, image_row(picture, y), picture->width);
}

void colour_converter_destroy(colour_converter *c) {
    if (!c) return;
    if (c->transform) cmsDeleteTransform(c->transform);
    free(c->table);
    free(c);
}

void colour_convert_once(colour_model model, bytes icc_profile, image *picture) {
    colour_converter *c = colour_converter_create(model, icc_profile);
    colour_convert(c, picture);
    colour_converter_destroy(c);
}

void colour_unpremultiply(image *picture) {
    for (uint8_t *p = picture->pixels; p < image_row(picture, picture->height); p += 4)
        for (size_t channel = 0; p[3] < 255 && channel < 3; channel++)
            p[channel] = divide_bytes(p[channel], p[3]);
}
