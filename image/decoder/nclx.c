#include "image/decoder/nclx.h"

#include <lcms2.h>
#include <math.h>

enum { PRIMARIES_UNSPECIFIED = 2 };
enum { GAMMA_22 = 4, GAMMA_28 = 5, LINEAR = 8, PERCEPTUAL_QUANTISER = 16, HYBRID_LOG_GAMMA = 18 };

/* High dynamic range goes far beyond white, which is 1. This bends that part down to fit. */
static double roll_off(double light) {
    const double knee = 0.75;
    return light < knee ? light : knee + (1 - knee) * (light - knee) / (light + 1 - 2 * knee);
}

/* ITU-R BT.2100, with white where BT.2408 puts it: at 203 of 10,000 nits, and at a signal of 75%.
 */
static double light_of_pq(double signal) {
    double power = pow(signal, 1 / 78.84375);
    double linear = fmax(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power);
    return roll_off(pow(linear, 1 / 0.1593017578125) * 10000 / 203);
}

static double light_of_hlg(double signal) {
    double scene = signal <= 0.5 ? signal * signal / 3
                                 : (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
    return roll_off(pow(scene / 0.265, 1.2));
}

static double light_of(int transfer, double signal) {
    switch (transfer) {
        case GAMMA_22: return pow(signal, 2.2);
        case GAMMA_28: return pow(signal, 2.8);
        case LINEAR: return signal;
        case PERCEPTUAL_QUANTISER: return light_of_pq(signal);
        case HYBRID_LOG_GAMMA: return light_of_hlg(signal);
        /* Browsers show the curves of ordinary video as sRGB too. */
        default: return signal <= 0.04045 ? signal / 12.92 : pow((signal + 0.055) / 1.055, 2.4);
    }
}

static cmsHPROFILE create_profile(const struct heif_color_profile_nclx *n) {
    cmsCIExyY white = {0.3127, 0.3290, 1};
    cmsCIExyYTRIPLE primaries = {{0.64, 0.33, 1}, {0.30, 0.60, 1}, {0.15, 0.06, 1}};
    /* libheif gives zeros for primaries that it does not know. */
    if ((int)n->color_primaries != PRIMARIES_UNSPECIFIED && n->color_primary_white_y > 0) {
        white = (cmsCIExyY){n->color_primary_white_x, n->color_primary_white_y, 1};
        primaries = (cmsCIExyYTRIPLE){{n->color_primary_red_x, n->color_primary_red_y, 1},
                                      {n->color_primary_green_x, n->color_primary_green_y, 1},
                                      {n->color_primary_blue_x, n->color_primary_blue_y, 1}};
    }
    uint16_t table[256];
    for (size_t i = 0; i < COUNT_OF(table); i++)
        table[i] = (uint16_t)lround(65535 * light_of(n->transfer_characteristics, (double)i / 255));
    cmsToneCurve *curve = cmsBuildTabulatedToneCurve16(NULL, COUNT_OF(table), table);
    if (!curve) return NULL;
    cmsHPROFILE profile =
        cmsCreateRGBProfile(&white, &primaries, (cmsToneCurve *[]){curve, curve, curve});
    cmsFreeToneCurve(curve);
    return profile;
}

buffer nclx_to_icc(const struct heif_color_profile_nclx *nclx) {
    buffer icc = {0};
    cmsHPROFILE profile = create_profile(nclx);
    if (!profile) return icc;
    cmsUInt32Number size = 0;
    if (cmsSaveProfileToMem(profile, NULL, &size) &&
        cmsSaveProfileToMem(profile, buffer_reserve(&icc, size), &size))
        icc.size = size;
    cmsCloseProfile(profile);
    return icc;
}
