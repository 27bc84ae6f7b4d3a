#include "image/colour_table.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "image/vector.h"

/* Linear light in fixed point. Near black, one step of sRGB is five of these. */
enum { FULL_LIGHT = 1 << 14 };

/* Red, green and blue in the primaries of sRGB, which puts some colours below 0 or above full. */
typedef int32_t light __attribute__((vector_size(4 * sizeof(int32_t)), aligned(sizeof(int32_t))));

struct colour_table {
    light added[3][256]; /* by channel and sample */
};

static uint8_t srgb_of_light[FULL_LIGHT + 1];

static void tabulate_srgb(void) {
    for (int i = 0; i <= FULL_LIGHT; i++) {
        double linear = (double)i / FULL_LIGHT;
        double encoded =
            linear <= 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055;
        srgb_of_light[i] = (uint8_t)lround(255 * encoded);
    }
}

static cmsHPROFILE create_linear_srgb(void) {
    static const cmsCIExyY white = {0.3127, 0.3290, 1};
    static const cmsCIExyYTRIPLE primaries = {{0.64, 0.33, 1}, {0.30, 0.60, 1}, {0.15, 0.06, 1}};
    cmsToneCurve *line = cmsBuildGamma(NULL, 1);
    if (!line) return NULL;
    cmsHPROFILE profile =
        cmsCreateRGBProfile(&white, &primaries, (cmsToneCurve *[]){line, line, line});
    cmsFreeToneCurve(line);
    return profile;
}

/* Floats, unlike integers, come out unclipped. */
static cmsHTRANSFORM transform_to_light(cmsHPROFILE profile, cmsUInt32Number type) {
    cmsHPROFILE linear = create_linear_srgb();
    if (!linear) return NULL;
    cmsHTRANSFORM transform = cmsCreateTransform(profile, type, linear, TYPE_RGB_FLT,
                                                 INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE);
    cmsCloseProfile(linear);
    return transform;
}

/* The light of a pixel that is black but for one sample. */
static light measure(cmsHTRANSFORM transform, size_t channel, size_t sample) {
    float pixel[3] = {0}, linear[3];
    pixel[channel] = (float)sample / 255;
    cmsDoTransform(transform, pixel, linear, 1);
    light result = {0};
    /* A damaged profile can yield anything, NaN included, and sums of these must not overflow. */
    for (size_t i = 0; i < 3; i++)
        result[i] = (int32_t)lroundf(fminf(fmaxf(linear[i], -16), 16) * FULL_LIGHT);
    return result;
}

colour_table *colour_table_create(cmsHPROFILE profile) {
    if (!cmsIsMatrixShaper(profile) || cmsIsCLUT(profile, INTENT_PERCEPTUAL, LCMS_USED_AS_INPUT))
        return NULL;
    bool grey = cmsGetColorSpace(profile) == cmsSigGrayData;
    cmsHTRANSFORM transform = transform_to_light(profile, grey ? TYPE_GRAY_FLT : TYPE_RGB_FLT);
    if (!transform) return NULL;

    colour_table *table = xcalloc(1, sizeof *table);
    for (size_t channel = 0; channel < (grey ? 1 : 3); channel++) {
        /* Black may have some light of its own, which must count only once. */
        light counted = channel == 0 ? (light){0} : table->added[0][0];
        for (size_t sample = 0; sample < 256; sample++)
            table->added[channel][sample] = measure(transform, channel, sample) - counted;
    }
    cmsDeleteTransform(transform);

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, tabulate_srgb);
    return table;
}

VECTORISED static void clip(int32_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        int32_t value = MAX(values[i], 0);
        values[i] = MIN(value, FULL_LIGHT);
    }
}

void colour_table_apply(const colour_table *table, uint8_t *pixels, size_t count) {
    light sums[256];
    for (size_t done = 0; done < count; done += COUNT_OF(sums)) {
        uint8_t (*run)[4] = (uint8_t (*)[4])pixels + done;
        size_t size = MIN(count - done, COUNT_OF(sums));
        for (size_t i = 0; i < size; i++)
            sums[i] = table->added[0][run[i][0]] + table->added[1][run[i][1]] +
                      table->added[2][run[i][2]];
        clip((int32_t *)sums, size * 4);
        for (size_t i = 0; i < size; i++)
            for (size_t channel = 0; channel < 3; channel++)
                run[i][channel] = srgb_of_light[sums[i][channel]];
    }
}
