pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libjpeg libpng lcms2)
# libdeflate has no pkg-config file in Ubuntu 22.04.
find_path(DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)

add_layer(image
    SOURCES colour.c colour_table.c cutout.c decode.c decode_jpeg.c decode_png.c encode_png.c exif.c
            image.c memory.c orientation.c pixels.c resize.c
    USES base PkgConfig::codecs ${DEFLATE_LIBRARY})
target_include_directories(image SYSTEM PRIVATE ${DEFLATE_INCLUDE_DIR})
# At -O2, GCC leaves the loops over rows scalar.
target_compile_options(image PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
