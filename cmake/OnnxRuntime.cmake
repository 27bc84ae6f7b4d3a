# Finds ONNX Runtime. Only its header is used at build time; the library's path becomes the default
# of --runtime. Its own CMake package is no help: conda's names the wrong include folder, and
# linking would tie the binary to one exact release.
set(ONNXRUNTIME_ROOT "" CACHE PATH "A folder that holds ONNX Runtime's include/ and lib/")
set(fetched ${PROJECT_SOURCE_DIR}/.deps/onnxruntime-1.32.0)

find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h
          HINTS ${ONNXRUNTIME_ROOT}/include ${fetched}/include
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
find_library(ONNXRUNTIME_LIBRARY onnxruntime HINTS ${ONNXRUNTIME_ROOT}/lib ${fetched}/lib)
if(NOT ONNXRUNTIME_INCLUDE_DIR OR NOT ONNXRUNTIME_LIBRARY)
    message(FATAL_ERROR "ONNX Runtime 1.24 or later was not found. Pass "
                        "-DONNXRUNTIME_ROOT=FOLDER, or fetch it as docs/contributing.md says.")
endif()

file(STRINGS ${ONNXRUNTIME_INCLUDE_DIR}/onnxruntime_c_api.h api REGEX "^#define ORT_API_VERSION ")
string(REGEX MATCH "[0-9]+" api "${api}")
if(api LESS 24)
    message(FATAL_ERROR "${ONNXRUNTIME_INCLUDE_DIR} holds ONNX Runtime 1.${api}; inferd needs 1.24 "
                        "or later. Pass -DONNXRUNTIME_ROOT=FOLDER.")
endif()

add_library(onnxruntime_header INTERFACE)
target_include_directories(onnxruntime_header SYSTEM INTERFACE ${ONNXRUNTIME_INCLUDE_DIR})
