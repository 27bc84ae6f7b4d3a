pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

# Generated while configuring, so that clang-tidy finds the header before any build.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS onnx.proto)
if(${CMAKE_CURRENT_SOURCE_DIR}/onnx.proto IS_NEWER_THAN ${generated}/onnx.pb-c.c)
    execute_process(COMMAND ${PROTOC_C} --c_out=${generated} onnx.proto
                    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_layer(graph SOURCES ${sources} ${generated}/onnx.pb-c.c USES base PkgConfig::protobuf)
target_include_directories(graph SYSTEM PUBLIC ${generated})
