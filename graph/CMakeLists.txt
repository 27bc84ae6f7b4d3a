generate_protobuf(onnx.proto)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_layer(graph SOURCES ${sources} ${generated}/onnx.pb-c.c USES base PkgConfig::protobuf)
target_include_directories(graph SYSTEM PUBLIC ${generated})

# At -O2, GCC leaves the loops over weights scalar; so it does if arithmetic may trap.
set_source_files_properties(rewrite/convolutions.c rewrite/halves.c rewrite/products.c
    rewrite/weights.c PROPERTIES
    COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>;-fno-trapping-math;-ffp-contract=off")
