pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libjpeg libpng lcms2)

add_layer(image
    SOURCES colour.c colour_table.c cutout.c decode.c decode_jpeg.c decode_png.c encode_png.c exif.c
            image.c memory.c orientation.c pixels.c resize.c
    USES base PkgConfig::codecs deflate_library)
# At -O2, GCC leaves the loops over rows scalar.
target_compile_options(image PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
