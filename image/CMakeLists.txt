pkg_check_modules(lcms REQUIRED IMPORTED_TARGET lcms2)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libjpeg libpng libwebp libwebpdemux libwebpmux
                  libisal)

# At -O2, GCC leaves the loops over rows scalar; so it does if arithmetic may trap or set errno.
add_compile_options($<$<NOT:$<CONFIG:Debug>>:-O3> -fno-math-errno -fno-trapping-math)
# Fused multiplications would round differently on arm64 than on x86-64.
add_compile_options(-ffp-contract=off)

# The part of this layer that its child, inferd-decoder, is built on.
add_library(image_shared STATIC
    colour.c colour_table.c confine.c exif.c image.c memory.c orientation.c tiff_tags.c)
target_include_directories(image_shared PUBLIC ${PROJECT_BINARY_DIR}/layers/image)
target_link_libraries(image_shared PUBLIC ipc PkgConfig::lcms)
if(INFERD_SANITIZE)
    target_compile_definitions(image_shared PUBLIC SANITIZED)
endif()

add_layer(image
    SOURCES child.c cutout.c decode.c decode_jpeg.c decode_png.c decode_webp.c elements.c
            comment.c deflate.c depth.c encode.c encode_jpeg.c encode_png.c encode_webp.c huffman.c
            local_colours.c mask.c mask_clean.c mosaic.c parallel.c pixels_to_mask.c
            pixels_to_tensor.c placement.c refine.c resize.c resize_axis.c resize_linear.c
            run_lengths.c segment.c segment_scores.c tiff_contents.c tiling.c
            backdrop.c components.c crop.c ink.c reading_order.c rectangle.c
    USES base image_shared PkgConfig::codecs deflate_library)

add_subdirectory(decoder)
add_dependencies(image inferd-decoder)
