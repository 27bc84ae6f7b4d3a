generate_protobuf(onnx.proto)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_layer(graph SOURCES ${sources} ${generated}/onnx.pb-c.c USES base PkgConfig::protobuf)
target_include_directories(graph SYSTEM PUBLIC ${generated})
