#include <lcms2.h>
#include <png.h>

#include "image/colour.h"
#include "pictures.h"

static const cmsCIExyY d65 = {0.3127, 0.3290, 1};
static const cmsCIExyYTRIPLE p3 = {{0.680, 0.320, 1}, {0.265, 0.690, 1}, {0.150, 0.060, 1}};
static const cmsCIExyYTRIPLE pro_photo = {{0.735, 0.265, 1}, {0.16, 0.84, 1}, {0.037, 0.0001, 1}};

static buffer save_and_close(cmsHPROFILE profile) {
    buffer file = {0};
    cmsUInt32Number size = 0;
    assert_true(cmsSaveProfileToMem(profile, NULL, &size));
    assert_true(cmsSaveProfileToMem(profile, buffer_reserve(&file, size), &size));
    file.size = size;
    cmsCloseProfile(profile);
    return file;
}

/* Grey if there are no primaries. */
static buffer gamma_profile(const cmsCIExyYTRIPLE *primaries, double gamma) {
    cmsToneCurve *curve = cmsBuildGamma(NULL, gamma), *curves[] = {curve, curve, curve};
    cmsHPROFILE profile = primaries ? cmsCreateRGBProfile(&d65, primaries, curves)
                                    : cmsCreateGrayProfile(cmsD50_xyY(), curve);
    cmsFreeToneCurve(curve);
    return save_and_close(profile);
}

/* A printer whose black ink is the only one that shows. */
static buffer black_ink_profile(void) {
    cmsUInt16Number lab[16][3];
    for (size_t inks = 0; inks < 16; inks++)
        memcpy(lab[inks], (cmsUInt16Number[]){inks % 2 ? 0 : 0xffff, 0x8080, 0x8080}, 6);
    cmsPipeline *steps = cmsPipelineAlloc(NULL, 4, 3);
    cmsPipelineInsertStage(steps, cmsAT_END, cmsStageAllocToneCurves(NULL, 4, NULL));
    cmsPipelineInsertStage(steps, cmsAT_END, cmsStageAllocCLut16bit(NULL, 2, 4, 3, lab[0]));
    cmsPipelineInsertStage(steps, cmsAT_END, cmsStageAllocToneCurves(NULL, 3, NULL));
    cmsHPROFILE profile = cmsCreateProfilePlaceholder(NULL);
    cmsSetProfileVersion(profile, 4.3);
    cmsSetDeviceClass(profile, cmsSigInputClass);
    cmsSetColorSpace(profile, cmsSigCmykData);
    cmsSetPCS(profile, cmsSigLabData);
    cmsWriteTag(profile, cmsSigAToB0Tag, steps);
    cmsPipelineFree(steps);
    return save_and_close(profile);
}

static void convert_and_free(colour_model model, buffer profile, image *picture) {
    colour_converter *c = colour_converter_create(model, buffer_view(&profile));
    buffer_free(&profile);
    colour_convert(c, picture);
    colour_converter_destroy(c);
}

static void assert_near(const uint8_t *samples, const uint8_t *expected, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (abs(samples[i] - expected[i]) > (i % 4 == 3 ? 0 : 1))
            fail_msg("sample %zu is %d, not %d", i, samples[i], expected[i]);
}

static void assert_like_little_cms(buffer profile) {
    image picture = noise(300, 100, 4), expected = noise(300, 100, 4);
    cmsHPROFILE from = cmsOpenProfileFromMem(profile.data, profile.size);
    cmsHPROFILE to = cmsCreate_sRGBProfile();
    cmsHTRANSFORM exact = cmsCreateTransform(from, TYPE_RGBA_8, to, TYPE_RGBA_8, INTENT_PERCEPTUAL,
                                             cmsFLAGS_NOOPTIMIZE);
    cmsDoTransform(exact, expected.pixels, expected.pixels, image_area(&expected));
    cmsDeleteTransform(exact);
    cmsCloseProfile(from);
    cmsCloseProfile(to);

    convert_and_free(COLOUR_RGB, profile, &picture);
    assert_near(picture.pixels, expected.pixels, image_area(&picture) * 4);
    image_free(&picture);
    image_free(&expected);
}

TEST(the_table_agrees_with_little_cms) {
    assert_like_little_cms(gamma_profile(&p3, 2.2));
    assert_like_little_cms(gamma_profile(&pro_photo, 1.8));
}

static void assert_changes_nothing(buffer profile) {
    image picture = noise(64, 64, 4), before = noise(64, 64, 4);
    convert_and_free(COLOUR_RGB, profile, &picture);
    assert_same_picture(&picture, &before);
    image_free(&picture);
    image_free(&before);
}

TEST(srgb_and_unusable_profiles_change_nothing) {
    assert_changes_nothing(save_and_close(cmsCreate_sRGBProfile()));
    assert_changes_nothing(gamma_profile(NULL, 1));
    assert_changes_nothing(black_ink_profile());
    assert_changes_nothing(read_sample("text.jpg"));
    buffer cut = gamma_profile(&p3, 2.2);
    cut.size /= 2;
    assert_changes_nothing(cut);
}

TEST(a_profile_decides_what_inks_look_like) {
    uint8_t plain[] = {255, 0, 0, 0, 0, 0, 0, 255}, inverted[] = {0, 255, 255, 255, 9, 9, 9, 0};
    static const uint8_t white_then_black[] = {255, 255, 255, 255, 0, 0, 0, 255};
    convert_and_free(COLOUR_CMYK, black_ink_profile(), &(image){2, 1, 4, plain});
    convert_and_free(COLOUR_CMYK_INVERTED, black_ink_profile(), &(image){2, 1, 4, inverted});
    assert_near(plain, white_then_black, 8);
    assert_near(inverted, white_then_black, 8);
}

static void append_output(png_structp png, png_bytep data, size_t size) {
    buffer_append(png_get_io_ptr(png), data, size);
}

/* One grey pixel of 128 with an alpha of 7, declared linear by a profile or else by gAMA. */
static buffer linear_grey_png(bool by_profile) {
    buffer file = {0}, profile = gamma_profile(NULL, 1);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(png, &file, append_output, NULL);
    png_set_IHDR(png, info, 1, 1, 8, PNG_COLOR_TYPE_GRAY_ALPHA, 0, 0, 0);
    if (by_profile)
        png_set_iCCP(png, info, "linear", 0, (png_const_bytep)profile.data, profile.size);
    else
        png_set_gAMA(png, info, 1);
    png_write_info(png, info);
    png_write_row(png, (png_byte[]){128, 7});
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    buffer_free(&profile);
    return file;
}

TEST(a_png_heeds_its_profile_but_not_its_gamma) {
    image converted = decode_and_free(linear_grey_png(true));
    image untouched = decode_and_free(linear_grey_png(false));
    assert_near(converted.pixels, (uint8_t[]){188, 188, 188, 7}, 4);
    assert_memory_equal(untouched.pixels, ((uint8_t[]){128, 128, 128, 7}), 4);
    image_free(&converted);
    image_free(&untouched);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_agrees_with_little_cms),
        cmocka_unit_test(srgb_and_unusable_profiles_change_nothing),
        cmocka_unit_test(a_profile_decides_what_inks_look_like),
        cmocka_unit_test(a_png_heeds_its_profile_but_not_its_gamma),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
